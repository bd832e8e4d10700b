#include <llvm/IR/InstIterator.h>

#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/compile/specialise/twins.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {

void relocate_accesses(llvm::Module& kernel, Analysis& analysis, const Mode& mode) {
  Summary& summary = analysis.summary;
  const std::size_t first_word = summary.slots.size();
  llvm::SmallPtrSet<const llvm::User*, 8> in_cells;
  for (const Cell& cell : analysis.cells) {
    if (mode.independent) in_cells.insert_range(cell.instructions);
  }
  Twins twins;
  for (const PointerUse& pointer : analysis.pointers) {
    auto* access = llvm::cast<llvm::Instruction>(pointer.use->getUser());
    if (in_cells.contains(access)) continue;
    pointer.use->set(twins.of(pointer.use->get(), *access->getFunction(), [&](llvm::Value* origin) {
      const auto* found = llvm::find_if(pointer.bases, [&](auto& base) { return base.first == origin; });
      if (found == pointer.bases.end() || found->second == absent ||
          summary.bases[found->second].is_arguments)
        return origin;
      return load_slot(*access->getFunction(), first_word + found->second, origin->getType());
    }));
  }
  // A stencil's skeleton stores by itself, through the pointer that `shape` gives it.
  if (llvm::Function* shape = kernel.getFunction(format::shape)) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(*shape))) {
      if (!llvm::isa<llvm::StoreInst>(instruction) || !instruction.getAccessType()->isPointerTy()) continue;
      instruction.setOperand(0, twins.of(instruction.getOperand(0), *shape, [&](llvm::Value* origin) {
        const auto base =
            std::ranges::find(summary.bases, summary.slots[marked_slot(*origin)].node, &Base::node);
        return load_slot(*shape, first_word + (base - summary.bases.begin()), origin->getType());
      }));
    }
  }
  summary.slots.resize(first_word + summary.bases.size());
}

}  // namespace lambdajit
