// The settings in force, parsed from the text of their variables.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "lambdajit/options.hpp"
#include "runtime/base/disk_cache.hpp"
#include "runtime/base/machine.hpp"

namespace lambdajit {

class Trace;
namespace tune {
struct Bounds;
}

// A variable's name to its value.
using SettingTexts = std::map<std::string, std::string>;

struct Settings {
  lambdajit::device device = device::automatic;
  int cuda_index = -1;  // Negative: the caller's current device, or else by this process's MPI rank.
  jit_mode jit = jit_mode::automatic;
  math_mode math = math_mode::automatic;
  log_mode log = log_mode::off;
  int threads = 0;  // Zero: as many as are available.
  bool record = false;
  bool verify = false;
  bool defer = true;
  debug_mode debug = debug_mode::automatic;
  int compile_limit = 10'000;  // Milliseconds.
  std::uint64_t code_limit = 256 << 20;
  tune_mode tune = tune_mode::automatic;
  std::shared_ptr<const tune::Bounds> schedule;  // Null if every knob is free.
  DiskCache cache;
  std::string trace_path;
  std::string dump_folder;
  Trace* trace = nullptr;       // Opened by `resolve`.
  const char* error = nullptr;  // Every call fails with this.

  int most_threads() const { return threads > 0 ? threads : available_threads(); }
  bool forces_device() const { return device == device::cpu || device == device::cuda; }
  bool reports() const { return trace != nullptr || log != log_mode::off || record || forces_device(); }
  // Whether even the smallest call has to come to the runtime.
  bool watches_every_call() const {
    return reports() || error != nullptr || jit == jit_mode::always || math == math_mode::exact;
  }
};

SettingTexts texts_from_environment();

bool is_path_setting(const std::string& name);

// Touches no file.
Settings parse_settings(const SettingTexts& texts);

}  // namespace lambdajit
