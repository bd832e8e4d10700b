// A loop that tests its bound first, and whose count is known on entry, taken apart as a kernel needs it.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/PassManager.h>
#include <llvm/Support/Error.h>

#include "lambdajit/abi.hpp"

namespace llvm {
class IRBuilderBase;
class Loop;
}  // namespace llvm

namespace lambdajit::plugin {

// A variable that goes from one iteration to the next.
struct Carried {
  enum Kind : std::uint8_t {
    counter,  // It moves by `stride`.
    last,     // No iteration reads it, and each one sets it.
    sum,      // A field of a reduction's total.
    cell,     // It lies in memory, and the proof decides.
  };

  llvm::PHINode* phi;
  Kind kind;
  llvm::Value* start;
  llvm::Value* stride = nullptr;
  bool never_wraps = false;
  llvm::SmallVector<llvm::Instruction*> links = {};  // All that an iteration computes from it.
};

struct CountedLoop {
  // The error can follow "because". Adds what computes the count to the preheader.
  static llvm::Expected<CountedLoop> of(const llvm::Loop& loop, bool is_vouched,
                                        llvm::FunctionAnalysisManager& analyses);

  // Then the program's own loop runs the last iteration.
  bool has_last_values() const;

  llvm::BasicBlock *preheader, *header, *latch;
  llvm::BasicBlock* body;  // Where the header goes on if there is another iteration.
  llvm::SmallSetVector<llvm::BasicBlock*, 16> blocks;
  llvm::SmallSetVector<llvm::BasicBlock*, 4> dead_ends;  // They throw or abort, and belong to the step.
  llvm::SmallVector<Carried> carried;
  llvm::Value* count;  // 64 bits, unsigned.
  std::int64_t most_steps;
  // The count has taken these for constant, though the loop might write there.
  llvm::SmallVector<llvm::LoadInst*> bound_reads;
  lambdajit_skeleton skeleton = lambdajit_map;
  lambdajit_policy policy = lambdajit_no_policy;
};

// Its value after so many steps.
llvm::Value* advance(llvm::IRBuilderBase& builder, const Carried& counter, llvm::Value* start,
                     llvm::Value* stride, llvm::Value* steps);

}  // namespace lambdajit::plugin
