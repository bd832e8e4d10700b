// Makes JIT code show in gdb and perf by the user's file and line.
//
// Under -g the embedded instructions keep their places in the source, but the functions have none, so no
// pass of ours has to keep debug information consistent. At the end, each function gets a frame, and the
// places become frames inlined into that.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class Module;
}

namespace lambdajit {

// On a freshly read kernel: one of these.
void drop_lines(llvm::Module& kernel);
void keep_lines(llvm::Module& kernel, llvm::StringRef site);

// Just before code is emitted. Does nothing unless the lines were kept.
void add_frames(llvm::Module& kernel, llvm::StringRef entry);

}  // namespace lambdajit
