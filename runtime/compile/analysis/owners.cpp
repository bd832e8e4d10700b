#include "runtime/compile/analysis/owners.hpp"

#include <llvm/IR/Constants.h>

#include "runtime/compile/analysis/fields.hpp"

namespace lambdajit {

std::vector<Owner> find_owners(const Analysis& analysis) {
  llvm::DenseMap<const llvm::Value*, std::uint32_t> reads;
  for (const PointerUse& pointer : analysis.pointers) {
    if (pointer.bases.size() == 1 && !pointer.may_be_private && pointer.bases.front().second != absent)
      reads[pointer.use->getUser()] = pointer.access;
  }
  std::vector<Owner> owners;
  for (const PointerUse& pointer : analysis.pointers) {
    for (const auto [origin, base] : pointer.bases) {
      if (base != absent) continue;
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(origin);
      const llvm::MDNode* label = load != nullptr ? load->getMetadata(format::owner) : nullptr;
      if (label == nullptr || !reads.contains(load)) return {};
      const auto kind =
          format::Ownership(llvm::mdconst::extract<llvm::ConstantInt>(label->getOperand(0))->getZExtValue());
      auto owner = llvm::find_if(
          owners, [&](const Owner& known) { return known.pointer == reads[load] && known.kind == kind; });
      if (owner == owners.end()) owner = owners.insert(owner, {reads[load], 0, kind, false});
      owner->is_written = owner->is_written || pointer.writes;
      if (kind != format::Ownership::unique_ptr) continue;
      const Field field = field_of(*pointer.use, origin);
      if (field.size == 0 || field.stride != 0 || field.offset < 0) return {};
      owner->extent = std::max<std::uint32_t>(owner->extent, field.offset + field.size);
    }
  }
  return owners;
}

}  // namespace lambdajit
