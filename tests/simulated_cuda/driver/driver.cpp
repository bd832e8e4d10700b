// Settings, error injection, the entry checks and the functions of control.h.
#include "driver/driver.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>

namespace simulated_cuda {
namespace {

// A test that misspells its set-up must not pass by testing something else.
[[noreturn]] void bad_setting(const char* name) {
  std::fprintf(stderr, "simulated CUDA: cannot understand %s=%s\n", name, std::getenv(name));
  std::abort();
}

std::string text_setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

uint64_t parse_number(const std::string& text, const char* setting) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos) bad_setting(setting);
  return std::strtoull(text.c_str(), nullptr, 10);
}

uint64_t number_setting(const char* name, uint64_t otherwise) {
  const std::string text = text_setting(name);
  return text.empty() ? otherwise : parse_number(text, name);
}

std::string take_field(std::string& text, char separator) {
  std::string field = text.substr(0, text.find(separator));
  text.erase(0, field.size() + 1);
  return field;
}

std::string_view unversioned(std::string_view function) {
  if (function.ends_with("_v2")) function.remove_suffix(3);
  return function;
}

Driver* create_driver() {
  // Holding the lock across fork keeps the child from inheriting it from a thread it does not have.
  pthread_atfork([] { driver().mutex.lock(); }, [] { driver().mutex.unlock(); },
                 [] {
                   driver().forked = driver().initialized;
                   driver().mutex.unlock();
                 });
  return new Driver;  // Never destroyed: static destructors may still call in.
}

}  // namespace

Settings Settings::from_environment() {
  return {static_cast<int>(number_setting("SIMULATED_CUDA_DEVICES", 1)),
          static_cast<int>(number_setting("SIMULATED_CUDA_VERSION", 13000)),
          static_cast<int>(number_setting("SIMULATED_CUDA_CAPABILITY", 90)),
          number_setting("SIMULATED_CUDA_MEMORY", uint64_t{2} << 30),
          number_setting("SIMULATED_CUDA_WATCHDOG", 0) != 0,
          static_cast<int>(number_setting("SIMULATED_CUDA_COMPUTE_MODE", 0)),
          text_setting("SIMULATED_CUDA_PTX_DIR")};
}

void Injections::add(std::string_view function, int nth, int code) {
  pending_.push_back(
      {std::string(unversioned(function)), nth == 0 ? 0 : calls(function) + nth, Result{code}});
}

void Injections::add_from_environment() {
  constexpr const char* setting = "SIMULATED_CUDA_FAIL";
  for (std::string list = text_setting(setting); !list.empty();) {
    std::string item = take_field(list, ',');
    const std::string function = take_field(item, ':');
    const std::string nth = take_field(item, ':');
    add(function, nth == "*" ? 0 : parse_number(nth, setting), parse_number(item, setting));
  }
}

Result Injections::count_call(std::string_view function) {
  function = unversioned(function);
  auto counter = calls_.find(function);
  if (counter == calls_.end()) counter = calls_.emplace(function, 0).first;
  const long call = ++counter->second;
  for (const Injection& injection : pending_) {
    if (injection.function == function && (injection.call == 0 || injection.call == call))
      return injection.code;
  }
  return success;
}

long Injections::calls(std::string_view function) const {
  const auto counter = calls_.find(unversioned(function));
  return counter == calls_.end() ? 0 : counter->second;
}

Context& Driver::context_of(CUdevice device) {
  require(static_cast<size_t>(device) < contexts.size(), invalid_device);
  return *contexts[device];
}

Driver& driver() {
  static Driver* const instance = create_driver();
  return *instance;
}

ContextStack& context_stack() {
  static thread_local ContextStack stack;
  return stack;
}

Context& current_context() {
  Context* context = context_stack().top();
  require(context != nullptr, invalid_context);
  require(context->is_active, context_is_destroyed);
  require(context->sticky_error == success, context->sticky_error);
  return *context;
}

void check_entry(std::string_view function, Needs needs) {
  Driver& state = driver();
  if (function == "cuInit" && !state.settings) {
    state.settings = Settings::from_environment();
    state.injections.add_from_environment();
  }
  const Result injected = state.injections.count_call(function);
  require(injected == success, injected);
  if (needs != Needs::nothing) require(state.initialized && !state.forked, not_initialized);
  if (needs == Needs::context) current_context();
}

}  // namespace simulated_cuda

using simulated_cuda::driver;

void simulated_cuda_fail(const char* function, int nth, int code) {
  const std::lock_guard lock(driver().mutex);
  driver().injections.add(function, nth, code);
}

void simulated_cuda_reset() {
  const std::lock_guard lock(driver().mutex);
  driver().injections.clear();
  for (const auto& context : driver().contexts) {
    if (context->sticky_error != simulated_cuda::success) context->drain();
    context->sticky_error = simulated_cuda::success;
  }
}

long simulated_cuda_calls(const char* function) {
  const std::lock_guard lock(driver().mutex);
  return driver().injections.calls(function);
}

void simulated_cuda_count(const char* kernel, simulated_cuda_counts* counts) {
  const std::lock_guard lock(driver().mutex);
  driver().counts = counts;
  driver().counted_kernel = kernel != nullptr ? kernel : "";
}

void simulated_cuda_set_memory(size_t bytes) {
  const std::lock_guard lock(driver().mutex);
  driver().memory_override = bytes;
}
