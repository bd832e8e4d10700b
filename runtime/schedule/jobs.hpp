// What the compiler thread does. Each job tries the disk cache before it loads the compiler.
#pragma once

#include <llvm/Support/JSON.h>

#include "runtime/compile/compiler.hpp"
#include "runtime/schedule/kernel.hpp"

namespace lambdajit {

// These start a job unless it has been started.
void ask_for_summary(Kernel& kernel, const lambdajit_call& call, const Settings& settings);
// Without `may_compile`, only looks in the disk cache.
void ask_for_code(Kernel& kernel, Version& version, bool may_compile, const lambdajit_call& call,
                  const Settings& settings);

// Comes before asking for a job that the caller cannot do without.
void prepare_to_wait();
// Asks and waits. Null if the kernel has no bitcode, or its analysis fails.
const Summary* await_summary(const lambdajit_call& call, const Settings& settings);

// One use of the compiler, by a job.
struct Order {
  using Make = llvm::function_ref<llvm::Expected<std::string>(Compiler&, const Compiler::Options&)>;

  // Gives what the cache has under `key`, or else what `make` gives.
  llvm::Expected<std::string> fill(const char* category, const std::string& key, Make make,
                                   llvm::json::Object facts = {}) const;

  Settings settings;
  std::string site;
};

// As long as a descriptor's hash.
std::string hash_of(llvm::StringRef bytes);

}  // namespace lambdajit
