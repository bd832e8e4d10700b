#include "libc_calls.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>

namespace {

std::atomic<bool> counting;
std::atomic<long> allocations, locks;

void count(std::atomic<long>& counter) {
  if (counting.load(std::memory_order_relaxed)) ++counter;
}

// One instantiation, and so one look-up, for each function that is stood in for.
template <auto StandIn>
auto counted(std::atomic<long>& counter, const char* name, auto... arguments) {
  static const auto original = reinterpret_cast<decltype(StandIn)>(dlsym(RTLD_NEXT, name));
  count(counter);
  return original(arguments...);
}

}  // namespace

LibcCalls count_libc_calls(const std::function<void()>& code) {
  allocations = locks = 0;
  counting = true;
  code();
  counting = false;
  return {allocations, locks};
}

extern "C" {

void* malloc(size_t size) noexcept { return counted<malloc>(allocations, __func__, size); }
void* calloc(size_t count, size_t size) noexcept {
  return counted<calloc>(allocations, __func__, count, size);
}
void* realloc(void* old, size_t size) noexcept { return counted<realloc>(allocations, __func__, old, size); }
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return counted<aligned_alloc>(allocations, __func__, alignment, size);
}
int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
  return counted<posix_memalign>(allocations, __func__, result, alignment, size);
}

int pthread_mutex_lock(pthread_mutex_t* lock) noexcept {
  return counted<pthread_mutex_lock>(locks, __func__, lock);
}
int pthread_mutex_trylock(pthread_mutex_t* lock) noexcept {
  return counted<pthread_mutex_trylock>(locks, __func__, lock);
}
int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return counted<pthread_rwlock_rdlock>(locks, __func__, lock);
}
int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  return counted<pthread_rwlock_wrlock>(locks, __func__, lock);
}

}  // extern "C"
