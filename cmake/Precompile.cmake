# Parsing LLVM's headers and instantiating their templates takes several times as long as compiling a file.
set(common_headers
  algorithm array atomic chrono functional map memory mutex optional set string vector
  llvm/ADT/STLExtras.h llvm/ADT/StringExtras.h llvm/Support/Error.h llvm/Support/JSON.h)
set(ir_headers ${common_headers}
  llvm/Analysis/LoopInfo.h llvm/Analysis/ScalarEvolutionExpressions.h llvm/Analysis/ValueTracking.h
  llvm/IR/IRBuilder.h llvm/IR/InstIterator.h llvm/IR/IntrinsicInst.h llvm/IR/PatternMatch.h
  llvm/Passes/PassBuilder.h llvm/Target/TargetMachine.h llvm/Transforms/Utils/BasicBlockUtils.h
  llvm/Transforms/Utils/Cloning.h llvm/Transforms/Utils/Local.h)

function(lambdajit_precompile target)
  list(TRANSFORM ARGN REPLACE ".+" "<\\0>")
  target_precompile_headers(${target} PRIVATE ${ARGN})
endfunction()
