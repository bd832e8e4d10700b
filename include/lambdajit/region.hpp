// Regions: stretches of a thread in which calls may be deferred and fused, and data may stay on the GPU.
#pragma once

#include <exception>
#include <iterator>
#include <memory>
#include <utility>

#include "abi.hpp"
#include "detail/algorithm.hpp"
#include "error.hpp"

namespace lambdajit {
namespace detail {

class region_guard {
 public:
  explicit region_guard(const char* file) { fail_on(lambdajit_enter_region(file)); }
  // NOLINTNEXTLINE(performance-noexcept-destructor): the last calls run here, and may meet an error.
  ~region_guard() noexcept(false) {
    const char* error = lambdajit_leave_region();
    if (std::uncaught_exceptions() == exceptions_) fail_on(error);
  }
  region_guard(const region_guard&) = delete;
  region_guard& operator=(const region_guard&) = delete;

 private:
  int exceptions_ = std::uncaught_exceptions();
};

// A function object on a contiguous range, given whole or as two pointers.
template <class Action>
struct on_bytes {
  template <class Range>
  auto operator()(Range&& range) const -> decltype(void(std::data(range) + std::size(range))) {
    Action::run(std::data(range), std::data(range) + std::size(range));
  }
  template <class T>
  void operator()(const T* first, const T* last) const {
    Action::run(first, last);
  }
};

struct fence_object : on_bytes<fence_object> {
  using on_bytes::operator();
  void operator()() const { fail_on(lambdajit_fence_all()); }
  static void run(const void* first, const void* last) { fail_on(lambdajit_fence(first, last)); }
};

struct discard_object : on_bytes<discard_object> {
  static void run(const void* first, const void* last) { lambdajit_discard(first, last); }
};

}  // namespace detail

// Host code may now read and write this range, or with no argument everything.
inline constexpr detail::fence_object fence{};

// Nobody will read this range's present contents, so they need not be stored.
inline constexpr detail::discard_object discard{};

// Runs `body` and gives its value. By then every call in it has taken effect, also if it throws.
template <class Body>
decltype(auto) region(Body&& body, detail::site where = detail::site::here()) {
  const detail::region_guard guard(where.file);
  return std::forward<Body>(body)();
}

// While it lives, this thread's calls run at once, as they do outside a region.
class eager {
 public:
  eager() : guard_(nullptr) {}

 private:
  detail::region_guard guard_;
};

}  // namespace lambdajit
