// A sliceable call's code with the words that it reads, ready to run any steps on the calling thread.
#pragma once

#include "runtime/device/device.hpp"

namespace lambdajit {

class HostSteps {
 public:
  explicit HostSteps(const Task& task);

  // A reduction folds the steps into `total`, or constructs it if `fresh`.
  void run(std::int64_t begin, std::int64_t end, void* total = nullptr, bool fresh = false) const;

  void set_arguments(void* copy) { arguments_ = copy; }
  void resize(std::size_t words) { words_.resize(words); }
  void set_slot(std::size_t slot, std::uint64_t value) { words_[slot] = value; }
  // Has a stencil prefetch the memory that lies this far from each line of its output.
  void prefetch(std::int64_t first, std::int64_t second);

 private:
  decltype(lambdajit_call::run) own_;
  void* entry_;
  void* arguments_;
  bool streams_;
  llvm::SmallVector<std::uint64_t, 64> words_;
};

}  // namespace lambdajit
