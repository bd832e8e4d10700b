// ThreadSanitizer cannot see how oneTBB or the runtime order their threads, so it is told. Otherwise it
// would report races in a right program.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's names.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_release(void* token);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_acquire(void* token);
// NOLINTEND(bugprone-reserved-identifier)

namespace lambdajit {

// All that a thread did before this happens before all that another does after `happens_after(token)`.
inline void happens_before(void* token) {
  if (__tsan_release != nullptr) __tsan_release(token);
}

inline void happens_after(void* token) {
  if (__tsan_acquire != nullptr) __tsan_acquire(token);
}

}  // namespace lambdajit
