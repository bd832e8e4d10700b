// Sleeping until a word changes. Unlike a condition variable it has no state that a fork could leave locked.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <ctime>
#include <limits>

#include "runtime/base/clock.hpp"

namespace lambdajit {

// May also return early.
inline void sleep_while(const std::atomic<int>& word, int value, std::int64_t deadline = never) {
  const int saved = errno;
  const timespec until{deadline / (1000 * millisecond), deadline % (1000 * millisecond)};
  syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, value, deadline == never ? nullptr : &until, nullptr,
          FUTEX_BITSET_MATCH_ANY);
  errno = saved;
}

inline void wake_all(const std::atomic<int>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, std::numeric_limits<int>::max());
}

}  // namespace lambdajit
