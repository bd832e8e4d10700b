#include "runtime/compile/jit/limits.hpp"

#include <llvm/IR/LLVMContext.h>

#include <ctime>
#include <set>

#include "runtime/base/clock.hpp"
#include "runtime/compile/jit/survive.hpp"

namespace lambdajit {
namespace {

constexpr std::size_t most_bitcode = 1 << 20;
// Every call evaluates the summary, and compares each write with each access.
constexpr std::size_t most_nodes = 20'000;
constexpr std::size_t most_accesses = 2'000;

std::set<std::pair<std::string, int>>& abandoned() {
  static std::set<std::pair<std::string, int>> kernels_and_limits;
  return kernels_and_limits;
}

// Not the wall clock, so that a busy machine or a stopped process changes no decision.
std::int64_t time_of_this_thread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

llvm::Error check_bitcode_size(llvm::StringRef bitcode) {
  if (bitcode.size() <= most_bitcode) return llvm::Error::success();
  return llvm::createStringError("the lambda's bitcode takes %zu KiB, and the limit is %zu KiB",
                                 bitcode.size() >> 10, most_bitcode >> 10);
}

llvm::Error check_summary_size(const Summary& summary) {
  if (summary.nodes.size() <= most_nodes && summary.accesses.size() <= most_accesses)
    return llvm::Error::success();
  return llvm::createStringError("the lambda has too many different memory accesses");
}

TimeLimit::TimeLimit(int milliseconds, llvm::StringRef kernel_hash)
    : milliseconds_(milliseconds), kernel_hash_(kernel_hash), start_(time_of_this_thread()) {}

llvm::Error TimeLimit::check() const {
  if (!abandoned().contains({kernel_hash_, milliseconds_})) return llvm::Error::success();
  return llvm::createStringError(llvm::Twine(message()));
}

void TimeLimit::watch(llvm::LLVMContext& context) {
  context.setYieldCallback(
      [](llvm::LLVMContext*, void* self) {
        TimeLimit& limit = *static_cast<TimeLimit*>(self);
        if (!limit.has_passed()) return;
        abandoned().insert({limit.kernel_hash_, limit.milliseconds_});
        abandon(limit.message());
      },
      this);
}

// The wall clock takes no system call, and never runs slower than the thread's.
bool TimeLimit::has_passed() {
  if (now() < not_before_) return false;
  const std::int64_t left = start_ + std::int64_t(milliseconds_ * millisecond) - time_of_this_thread();
  not_before_ = now() + left;
  return left <= 0;
}

std::string TimeLimit::message() const {
  return "it took more than the " + std::to_string(milliseconds_) + " ms that LAMBDAJIT_COMPILE_LIMIT allows";
}

}  // namespace lambdajit
