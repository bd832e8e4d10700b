// All that the rest of the runtime sees of the compiler, which is a library of its own and is loaded when it
// is first wanted. Only the compiler thread calls it. What it makes holds no address, and can be cached.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include "runtime/model/code.hpp"
#include "runtime/model/fusion.hpp"
#include "runtime/model/inlining.hpp"

namespace lambdajit {

// Where LAMBDAJIT_DUMP's files go: takes the end of a file's name, and its text. Null when nothing is dumped.
using Dump = llvm::function_ref<void(const std::string&, llvm::StringRef)>;

class Compiler {
 public:
  struct Options {
    int time_limit;  // In milliseconds of processor time.
    std::string site;
    debug_mode tool = debug_mode::off;  // That is to see the code.
    Dump dump;
  };
  // Not `llvm::Expected`, as each library has an LLVM of its own.
  template <class Value>
  struct Result {
    Value value{};
    std::string failure;
  };
  using Bytes = Result<std::string>;

  // Gives a serialised `Summary`.
  virtual Bytes summarise(const Source& kernel, const Options& options) = 0;
  // Gives `Remarks` and then the device's code. It fails unless it finds the same `summary`.
  virtual Bytes compile(const Source& kernel, llvm::StringRef summary, const Variant& variant,
                        const Target& target, const Options& options) = 0;
  // Gives an `Inlined`.
  virtual Bytes inline_callees(const Source& kernel, const Inlining& inlining, const Options& options) = 0;
  // Gives bitcode, whose address table is those of the kernels one after the other.
  virtual Bytes fuse(llvm::ArrayRef<const Source*> kernels, const Fusion& fusion, const Options& options) = 0;

  // Links the CPU's code into this process, and gives its entry.
  virtual Result<void*> link(llvm::StringRef code, llvm::ArrayRef<const void*> addresses,
                             debug_mode tool) = 0;
  // At exit, once perf has been told of some code.
  virtual void close_perf_file() = 0;

 protected:
  ~Compiler() = default;
};

// The library's one symbol. Gives null unless `identity` is its own `build_identity`.
extern "C" LAMBDAJIT_API Compiler* lambdajit_compiler(const char* identity);

}  // namespace lambdajit
