// What one kernel may cost the process. Past a limit, its calls run ahead-of-time code and say why.
#pragma once

#include <llvm/Support/Error.h>

#include "runtime/model/summary.hpp"

namespace llvm {
class LLVMContext;
}

namespace lambdajit {

llvm::Error check_bitcode_size(llvm::StringRef bitcode);
llvm::Error check_summary_size(const Summary& summary);

// Abandons the work in a context between two passes, once it has had its share of processor time.
class TimeLimit {
 public:
  TimeLimit(int milliseconds, llvm::StringRef kernel_hash);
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
