#pragma once

#include <atomic>
#include <cerrno>
#include <cstdint>

namespace lambdajit {

// Each thread has its own `errno`. This leaves in the caller's what pieces that ran in order would have.
class LastErrno {
 public:
  LastErrno() = default;
  LastErrno(const LastErrno&) = delete;
  LastErrno& operator=(const LastErrno&) = delete;
  ~LastErrno() { errno = last_ != 0 ? int(last_ & value_mask) : before_; }

  template <class Run>
  void watch(std::int64_t piece, Run run) {
    errno = 0;
    run();
    if (errno == 0) return;
    const std::uint64_t own = std::uint64_t(piece) * (value_mask + 1) + (errno & value_mask);
    for (std::uint64_t last = last_; last < own && !last_.compare_exchange_weak(last, own);) {
    }
  }

 private:
  static constexpr std::uint64_t value_mask = 0xffff;

  const int before_ = errno;
  std::atomic<std::uint64_t> last_ = 0;
};

}  // namespace lambdajit
