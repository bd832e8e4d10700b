// What host code must tell the runtime, while calls wait, before each thing that it does.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "lambdajit/abi.hpp"

namespace llvm {
class Loop;
class ScalarEvolution;
}  // namespace llvm

namespace lambdajit::plugin {

// The arguments of `lambdajit_meet`. Null stands for zero.
struct Meeting {
  lambdajit_meeting kind = lambdajit_meet_anything;
  llvm::Value* place = nullptr;
  llvm::Value* size = nullptr;
  llvm::Value* library = nullptr;
};
using Meetings = llvm::SmallVector<Meeting, 2>;

Meetings meetings_of(llvm::Instruction& instruction);

// For all the iterations together. Computes their ranges at the end of the preheader.
Meetings meetings_of(const llvm::Loop& loop, llvm::ScalarEvolution& evolution);

// Whether calls may wait afterwards that did not before. A name proves nothing: any function may end in a
// jump to another.
bool may_leave_calls(const llvm::Instruction& instruction);

llvm::CallInst* emit(llvm::IRBuilder<>& builder, const Meeting& meeting);

}  // namespace lambdajit::plugin
