// Lets a program see, from code, where its calls ran and why.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "options.hpp"

extern "C" {

// Its texts last until the thread's next call.
struct lambdajit_decision {
  const char* site;
  const char* lambda;
  const char* reason;
  std::int64_t elements;
  std::int64_t nanoseconds;
  int device;
  int threads;
  bool jit;
  bool built;
  const char* details;
};

// Gives null, or the message of an error.
LAMBDAJIT_API const char* lambdajit_last_decision(const lambdajit_decision** result);
// `release` is called once `data` has been replaced and no thread is using it.
LAMBDAJIT_API void lambdajit_set_log_handler(void (*write)(void* data, int level, const char* line),
                                             void (*release)(void* data), void* data);

}  // extern "C"

namespace lambdajit {

struct decision {
  std::string site;       // "file:line" of the call...
  std::string lambda;     // ...and of its callable.
  std::int64_t elements;  // -1 when unknown.
  lambdajit::device device;
  int threads;
  bool jit;
  std::chrono::nanoseconds time;
  std::string reason;
  bool built = false;     // It ran the code that the plugin had built.
  std::string details{};  // What else there is to say, parted by semicolons.
};

// Of the last call that this thread finished while `options::record` was on. An error if that is off now.
inline std::optional<decision> last_decision() {
  const lambdajit_decision* last = nullptr;
  detail::fail_on(lambdajit_last_decision(&last));
  if (last == nullptr) return std::nullopt;
  return decision{last->site,
                  last->lambda,
                  last->elements,
                  static_cast<device>(last->device),
                  last->threads,
                  last->jit,
                  std::chrono::nanoseconds(last->nanoseconds),
                  last->reason,
                  last->built,
                  last->details};
}

enum class log_level { info, warning };
using log_handler = std::function<void(log_level, std::string_view line)>;

// Takes the lines that would go to stderr, except the table at exit. An empty handler restores stderr.
// Several threads may call the handler at once, and it must not throw.
inline void set_log_handler(log_handler handler) {
  if (!handler) return lambdajit_set_log_handler(nullptr, nullptr, nullptr);
  lambdajit_set_log_handler(
      [](void* data, int level, const char* line) noexcept {
        (*static_cast<log_handler*>(data))(static_cast<log_level>(level), line);
      },
      [](void* data) { delete static_cast<log_handler*>(data); }, new log_handler(std::move(handler)));
}

}  // namespace lambdajit
