// What one kernel may cost the process. Past a limit, its calls run ahead-of-time code and say why.
#pragma once

#include <llvm/Support/Error.h>

#include "runtime/proof/summary.hpp"
#include "runtime/settings/settings.hpp"

namespace llvm {
class LLVMContext;
}

namespace lambdajit {

// These run on the compiler thread.
llvm::Error check_bitcode_size(llvm::StringRef bitcode);
llvm::Error check_summary_size(const Summary& summary);
// Code is never unloaded, since another thread may be running it.
llvm::Error check_room_for_code(const Settings& settings);
void count_loaded_code(llvm::StringRef code);

// Abandons the work in a context between two passes, once it has had its share of processor time.
class TimeLimit {
 public:
  TimeLimit(const Settings& settings, llvm::StringRef kernel_hash);
  // An error if this kernel has been abandoned before.
  llvm::Error check() const;
  void watch(llvm::LLVMContext& context);

 private:
  bool has_passed();
  std::string message() const;

  const int milliseconds_;
  const std::string kernel_hash_;
  const std::int64_t start_;
  std::int64_t not_before_ = 0;
};

}  // namespace lambdajit
