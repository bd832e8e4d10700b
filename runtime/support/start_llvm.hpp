#pragma once

namespace lambdajit {

// Runs LLVM's static constructors, which take milliseconds that a program with no work for the compiler
// should not pay. Until then only LLVM's Support library may be used. For the compiler thread.
void start_llvm();

}  // namespace lambdajit
