// The state of the driver, and the gate that every entry point passes: one lock, call counting,
// injected errors, and the checks for cuInit, fork, a current context and a sticky error.
#pragma once

#include <mutex>
#include <optional>
#include <string_view>

#include "control.h"
#include "driver/context.hpp"

namespace simulated_cuda {

struct Settings {
  int devices;
  int version;
  int capability;
  uint64_t memory;
  bool has_watchdog;
  int compute_mode;
  std::string ptx_directory;

  static Settings from_environment();
};

class Injections {
 public:
  void add(std::string_view function, int nth, int code);
  void add_from_environment();
  void clear() { pending_.clear(); }
  // Counts a call and returns the error it has to fail with, if any.
  Result count_call(std::string_view function);
  long calls(std::string_view function) const;

 private:
  struct Injection {
    std::string function;
    long call;  // 0 for every one.
    Result code;
  };

  std::vector<Injection> pending_;
  std::map<std::string, long, std::less<>> calls_;
};

// Handles are serial numbers, so one that was destroyed or is of another kind is always recognised.
class Handles {
 public:
  template <typename Handle, typename Object>
  void add(Handle* handle, std::shared_ptr<Object> object, Context& owner) {
    require(handle != nullptr);
    *handle = reinterpret_cast<Handle>(next_ += 16);
    entries_[*handle] = {std::move(object), &kind<Handle>, &owner};
  }

  template <typename Object, typename Handle>
  std::shared_ptr<Object> get(Handle handle) const {
    return std::static_pointer_cast<Object>(entry(handle).object);
  }

  template <typename Handle>
  Context& owner(Handle handle) const {
    return *entry(handle).owner;
  }

  template <typename Handle>
  void remove(Handle handle) {
    entry(handle);
    entries_.erase(handle);
  }

  void remove_all(const Context& owner) {
    std::erase_if(entries_, [&](const auto& item) { return item.second.owner == &owner; });
  }

 private:
  struct Entry {
    std::shared_ptr<void> object;
    const void* kind;
    Context* owner;
  };

  template <typename Handle>
  static inline char kind = 0;

  template <typename Handle>
  const Entry& entry(Handle handle) const {
    const auto found = entries_.find(handle);
    require(found != entries_.end() && found->second.kind == &kind<Handle>, invalid_handle);
    return found->second;
  }

  std::map<const void*, Entry> entries_;
  uintptr_t next_ = 0x1000;
};

struct Driver {
  Context& context_of(CUdevice device);
  uint64_t memory() const { return memory_override.value_or(settings->memory); }

  std::mutex mutex;
  std::optional<Settings> settings;  // Read by the first cuInit.
  std::optional<uint64_t> memory_override;
  bool initialized = false;
  bool forked = false;
  Injections injections;
  simulated_cuda_counts* counts = nullptr;
  std::string counted_kernel;  // Empty for all.
  Handles handles;
  std::vector<std::unique_ptr<Context>> contexts;
};

Driver& driver();

// Has no destructor, so it outlasts the static and thread-local objects of the caller.
struct ContextStack {
  Context* top() const { return depth == 0 ? nullptr : contexts[depth - 1]; }

  Context* contexts[64];
  size_t depth;
};

ContextStack& context_stack();
Context& current_context();

enum class Needs { nothing, init, context };

void check_entry(std::string_view function, Needs needs);

template <typename Body>
CUresult enter(std::string_view function, Needs needs, Body body) {
  const std::lock_guard lock(driver().mutex);
  try {
    check_entry(function, needs);
    body();
    return success;
  } catch (const Error& error) {
    return error.code;
  } catch (const std::bad_alloc&) {
    return out_of_memory;
  }
}

// Writes through an output argument of the API.
template <typename Target, typename Value>
void put(Target* target, Value value) {
  require(target != nullptr);
  *target = static_cast<Target>(value);
}

}  // namespace simulated_cuda
