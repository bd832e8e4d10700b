// The stages that make extracted code fit for a JIT. They need no AST, so the JIT runs them too, on the
// callees that it inlines. A stage that gives an error declines the code; the message is the user's reason.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Passes/OptimizationLevel.h>
#include <llvm/Support/Error.h>

namespace lambdajit {

// Runs the stages below on the external functions of `kernel`. `level` is the program's own.
llvm::Error prepare(llvm::Module& kernel, llvm::OptimizationLevel level, bool orders_errno);

// Runs the first half of the compiler's own pipeline.
void simplify(llvm::Module& kernel, llvm::OptimizationLevel level);

void remove_unused(llvm::Module& kernel);

// A function of the C library that computes a number from numbers.
bool is_maths_library_function(const llvm::Function& function);

// Hides maths from the optimiser, so that later knowledge cannot change its bits.
void freeze_maths(llvm::Module& kernel, bool orders_errno);

// Inlines everything into the external functions, and leaves only what a JIT can compile.
llvm::Error flatten(llvm::Module& kernel);

// Where a call's target follows from a choice among known objects or functions, makes a call for each.
// Gives whether there was one.
bool split_calls(llvm::Module& kernel);

// Where a step loads a pointer from one of several fixed places, loads it from each under its condition.
void split_choices(llvm::Module& kernel);

// An iterator that was copied as bytes may have left its pointer an integer.
void restore_pointers(llvm::Module& kernel);

// Where a loop has kept the best value beside its place, a later read of that place takes the value.
void forward_best_values(llvm::Module& kernel);

// Puts on the stack what a step allocates and frees again. If that is too much, the step makes an unknown
// call and cannot go on, so the code may run only where no step reaches an effect. Gives whether there was
// any.
bool put_scratch_on_stack(llvm::Function& step);

}  // namespace lambdajit
