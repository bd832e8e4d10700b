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
  if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES ccache AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # A precompiled header holds its own path. This file stands for it, so build folders share the cache.
    file(CONFIGURE OUTPUT CMakeFiles/${target}.dir/cmake_pch.hxx.pch.sum CONTENT "${LLVM_VERSION};${ARGN}")
    target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
    set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER
      "env;CCACHE_SLOPPINESS=pch_defines,time_macros;CCACHE_PCH_EXTSUM=1;${CMAKE_CXX_COMPILER_LAUNCHER}")
  endif()
endfunction()
