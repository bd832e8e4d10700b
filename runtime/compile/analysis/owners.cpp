#include "runtime/compile/analysis/owners.hpp"

#include <llvm/IR/Constants.h>

namespace lambdajit {

using format::Ownership;

Ownership ownership_of(const llvm::LoadInst& pointer) {
  const llvm::MDNode* label = pointer.getMetadata(format::owner);
  return label != nullptr
             ? Ownership(llvm::mdconst::extract<llvm::ConstantInt>(label->getOperand(0))->getZExtValue())
             : Ownership::borrowed;
}

std::vector<Owner> find_owners(const Analysis& analysis, Expressions& expressions, NodePool& nodes) {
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
      if (load == nullptr || !reads.contains(load)) return {};
      const Ownership kind = ownership_of(*load);
      auto owner = llvm::find_if(
          owners, [&](const Owner& known) { return known.pointer == reads[load] && known.kind == kind; });
      if (owner == owners.end())
        owner = owners.insert(owner, {reads[load], nodes.leaf(Op::nothing), kind, false});
      owner->is_written = owner->is_written || pointer.writes;
      if (kind < Ownership::unique_ptr) continue;
      const NodeId first = expressions.offset_from(
          origin, pointer.use->get(), llvm::cast<llvm::Instruction>(pointer.use->getUser())->getParent());
      const NodeId last =
          nodes.offset(nodes.binary(Op::add, first, analysis.summary.accesses[pointer.access].size), -1);
      if (nodes.depends_on_data(last)) return {};
      owner->offsets = nodes.binary(Op::either, owner->offsets, nodes.binary(Op::either, first, last));
    }
  }
  return owners;
}

}  // namespace lambdajit
