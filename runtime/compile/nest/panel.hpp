// What every row of a nest reads alike is copied once, in the order in which it is read, and from there the
// rows read it again. So it lies side by side whatever its addresses were, as in a transposed operand.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include "runtime/compile/nest/jam.hpp"

namespace lambdajit::nest {

class Panel {
 public:
  // Finds the loads. The point must have common branches.
  Panel(llvm::Function& point, const Jam& jam);

  std::size_t load_count() const { return loads_.size(); }

  // Each gives a copy of the point, for a panel of this many lanes at its scratch.
  llvm::Function* make_packer(unsigned lanes) const { return rewrite(packs, lanes); }
  llvm::Function* make_reader(unsigned lanes) const { return rewrite(reads, lanes); }
  // This one only stores there how many bytes the panel needs.
  llvm::Function* make_measurer(unsigned lanes) const { return rewrite(measures, lanes); }

 private:
  enum Job : std::uint8_t { packs, reads, measures };
  llvm::Function* rewrite(Job job, unsigned lanes) const;

  llvm::Function& point_;
  llvm::SmallVector<llvm::Instruction*> loads_;
};

}  // namespace lambdajit::nest
