#include "runtime/compile/cpu/index_ranges.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

#include "runtime/compile/vectorise/shape.hpp"

namespace lambdajit::cpu {
namespace {

// One read alone is more likely a look-up in a table.
bool is_used_as_index(llvm::LoadInst& element) {
  llvm::SmallSetVector<llvm::Value*, 16> computed;
  computed.insert(&element);
  int reads = 0;
  for (std::size_t k = 0; k < computed.size(); ++k) {
    for (llvm::User* user : computed[k]->users()) {
      if (llvm::getLoadStorePointerOperand(user) == computed[k]) {
        if (llvm::isa<llvm::StoreInst>(user) || ++reads > 1) return true;
      } else if (llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::GetElementPtrInst, llvm::PHINode>(
                     user)) {
        computed.insert(user);
      }
    }
  }
  return false;
}

}  // namespace

void mark_index_ranges(const Analysis& analysis, std::uint64_t shuffled) {
  for (const PointerUse& pointer : analysis.pointers) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(pointer.use->getUser());
    const std::uint32_t base = pointer.bases.front().second;
    if (load == nullptr || base == absent || !analysis.summary.bases[base].is_range) continue;
    if (base < 64 && (shuffled >> base & 1) != 0) continue;
    if ((load->getType()->isIntegerTy(32) || load->getType()->isIntegerTy(64)) && is_used_as_index(*load))
      vectorise::guess_that_it_counts(*load);
  }
}

}  // namespace lambdajit::cpu
