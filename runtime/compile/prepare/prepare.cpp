#include "runtime/compile/prepare/prepare.hpp"

#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {

llvm::Error prepare(llvm::Module& kernel, llvm::OptimizationLevel level, bool orders_errno) {
  // What the program's own optimiser would do to the maths is part of the reference; nothing after is.
  if (level != llvm::OptimizationLevel::O0) simplify(kernel, level);
  // A call that the program itself would still make goes wherever the dynamic linker sends it.
  for (llvm::Function& function : kernel) {
    if (function.hasFnAttribute(format::preemptible)) function.deleteBody();
  }
  if (const llvm::Function* errno_place = kernel.getFunction("__errno_location");
      errno_place != nullptr && !errno_place->use_empty())
    return llvm::createStringError("it uses `errno`, and JIT code may reorder the calls that set it");
  freeze_maths(kernel, orders_errno);
  if (llvm::Error declined = flatten(kernel)) return declined;
  restore_pointers(kernel);
  split_choices(kernel);
  forward_best_values(kernel);
  return llvm::Error::success();
}

}  // namespace lambdajit
