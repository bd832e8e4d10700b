#include "runtime/base/log.hpp"

#include <cstdio>
#include <memory>

#include "runtime/base/process.hpp"

namespace lambdajit {
namespace {

struct Handler {
  void (*write)(void* data, int level, const char* line) = nullptr;
  std::shared_ptr<void> data;
};

constinit Handler installed;
constinit thread_local bool is_in_handler = false;

Handler current_handler() {
  const std::scoped_lock lock(runtime_mutex());
  return installed;
}

}  // namespace

void log(log_level level, const std::string& line) {
  if (is_in_handler) return;  // A handler that calls an algorithm would never end.
  if (const Handler handler = current_handler(); handler.write != nullptr) {
    is_in_handler = true;
    handler.write(handler.data.get(), static_cast<int>(level), line.c_str());
    is_in_handler = false;
  } else {
    std::fprintf(stderr, "lambdajit: %s%s\n", level == log_level::warning ? "warning: " : "", line.c_str());
  }
}

}  // namespace lambdajit

void lambdajit_set_log_handler(void (*write)(void*, int, const char*), void (*release)(void*), void* data) {
  lambdajit::Handler handler{write};  // Outlives the lock, since releasing the old one runs user code.
  if (write != nullptr) handler.data.reset(data, release);
  const std::scoped_lock lock(lambdajit::runtime_mutex());
  std::swap(lambdajit::installed, handler);
}
