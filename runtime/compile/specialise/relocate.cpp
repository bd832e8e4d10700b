#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/compile/specialise/twins.hpp"

namespace lambdajit {

void relocate_accesses(Analysis& analysis, const Mode& mode) {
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
  summary.slots.resize(first_word + summary.bases.size());
}

}  // namespace lambdajit
