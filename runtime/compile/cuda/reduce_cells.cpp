#include "runtime/compile/cuda/lower.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cuda {

void reduce_cells(llvm::Module& kernel, llvm::ArrayRef<Cell> cells) {
  llvm::Function* step = kernel.getFunction(format::step);
  llvm::Function* start = add_element_function(kernel, format::start);
  llvm::Function* combine = add_element_function(kernel, format::combine);
  llvm::IRBuilder<> in_start(start->getEntryBlock().getTerminator());
  llvm::IRBuilder<> in_combine(combine->getEntryBlock().getTerminator());

  for (const auto [k, cell] : llvm::enumerate(cells)) {
    const auto word = [k](llvm::IRBuilder<>& builder, llvm::Value* cells) {
      return builder.CreateConstInBoundsGEP1_64(builder.getInt64Ty(), cells, k);
    };
    in_start.CreateStore(identity_of(cell), word(in_start, start->getArg(total_parameter)));
    llvm::Value* total = word(in_combine, combine->getArg(total_parameter));
    llvm::Value* part = word(in_combine, combine->getArg(part_parameter));
    in_combine.CreateStore(apply_cell_op(in_combine, cell, in_combine.CreateLoad(cell.type, total),
                                         in_combine.CreateLoad(cell.type, part)),
                           total);
  }
  in_start.CreateCall(step, llvm::to_vector_of<llvm::Value*>(llvm::make_pointer_range(start->args())));
}

}  // namespace lambdajit::cuda
