// What the dispatcher asks of a device's compiler. Back ends know nothing of each other.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/Error.h>

#include <string>

#include "runtime/tune/knobs.hpp"

namespace llvm {
class Module;
}

namespace lambdajit {

struct Analysis;
struct Variant;

// Where LAMBDAJIT_DUMP's files go: takes an extension and the text. Null when nothing is dumped.
using Dump = llvm::function_ref<void(llvm::StringRef, llvm::StringRef)>;

// Every function runs on the compiler thread.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual const char* device_name() const = 0;
  // All that affects the code besides the kernel and the variant; part of the cache key.
  virtual std::string identity() const = 0;
  // Gives bytes that hold no address of this process.
  virtual llvm::Expected<std::string> compile(llvm::Module& kernel, Analysis& analysis,
                                              const Variant& variant, Dump dump) const = 0;
  virtual llvm::Expected<void*> load(llvm::StringRef code, llvm::ArrayRef<const void*> addresses) const = 0;
  virtual Remarks remarks(llvm::StringRef /*code*/) const { return {}; }
};

}  // namespace lambdajit
