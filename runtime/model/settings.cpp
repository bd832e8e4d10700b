#include "runtime/model/settings.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include "runtime/base/machine.hpp"
#include "runtime/base/process.hpp"
#include "runtime/model/bounds.hpp"

namespace lambdajit {
namespace {

using llvm::StringRef;

template <class Value>
bool choose(Value& into, StringRef text, std::initializer_list<std::pair<StringRef, Value>> words) {
  for (const auto& [word, value] : words) {
    if (!text.equals_insensitive(word)) continue;
    into = value;
    return true;
  }
  return false;
}

bool parse_device(Settings& settings, StringRef text) {
  const auto [name, index] = text.split(':');
  const bool known = choose(settings.device, name.trim(),
                            {{"auto", device::automatic},
                             {"serial", device::serial},
                             {"cpu", device::cpu},
                             {"tbb", device::cpu},
                             {"cuda", device::cuda},
                             {"gpu", device::cuda}});
  if (!known || !text.contains(':')) return known;
  return settings.device == device::cuda && llvm::to_integer(index.trim(), settings.cuda_index, 10) &&
         settings.cuda_index >= 0;
}

bool parse_size(std::uint64_t& into, StringRef text) {
  unsigned shift = 0;
  if (text.consumeInteger(10, into)) return false;
  return choose(shift, text.trim(), {{"", 0U}, {"K", 10U}, {"M", 20U}, {"G", 30U}}) &&
         !__builtin_mul_overflow(into, std::uint64_t{1} << shift, &into);
}

template <std::string Settings::* Member>
bool parse_path(Settings& settings, StringRef text) {
  settings.*Member = text.str();
  return true;
}

struct Variable {
  const char* name;
  const char* valid;
  bool (*parse)(Settings&, StringRef);
};

constexpr char any_path[] = "any path";

constexpr Variable variables[] = {
    {"LAMBDAJIT_DEVICE", "auto, serial, cpu (or tbb), cuda or cuda:N (or gpu)", parse_device},
    {"LAMBDAJIT_JIT", "auto, always or off",
     [](Settings& s, StringRef text) {
       return choose(s.jit, text,
                     {{"auto", jit_mode::automatic}, {"always", jit_mode::always}, {"off", jit_mode::off}});
     }},
    {"LAMBDAJIT_MATH", "auto, exact or relaxed",
     [](Settings& s, StringRef text) {
       return choose(
           s.math, text,
           {{"auto", math_mode::automatic}, {"exact", math_mode::exact}, {"relaxed", math_mode::relaxed}});
     }},
    {"LAMBDAJIT_ISA", "auto, avx512 (or v4), avx2 (or v3) or sse2",
     [](Settings&, StringRef text) { return parse_vector_level(text) != 0; }},
    {"LAMBDAJIT_DEFER", "auto (or on) or off",
     [](Settings& s, StringRef text) {
       return choose(s.defer, text,
                     {{"auto", true}, {"on", true}, {"1", true}, {"off", false}, {"0", false}});
     }},
    {"LAMBDAJIT_LOG", "summary, calls or off",
     [](Settings& s, StringRef text) {
       return choose(s.log, text,
                     {{"off", log_mode::off}, {"summary", log_mode::summary}, {"calls", log_mode::calls}});
     }},
    {"LAMBDAJIT_RECORD", "0 or 1",
     [](Settings& s, StringRef text) { return choose(s.record, text, {{"0", false}, {"1", true}}); }},
    {"LAMBDAJIT_TUNE", "auto, full or off",
     [](Settings& s, StringRef text) {
       return choose(s.tune, text,
                     {{"auto", tune_mode::automatic}, {"full", tune_mode::full}, {"off", tune_mode::off}});
     }},
    {"LAMBDAJIT_SCHEDULE", tune::valid_schedules,
     [](Settings& s, StringRef text) {
       std::optional<tune::Bounds> bounds = tune::parse_bounds(text);
       if (bounds) s.schedule = std::make_shared<tune::Bounds>(std::move(*bounds));
       return bounds.has_value();
     }},
    {"LAMBDAJIT_THREADS", "a whole number from 1 up",
     [](Settings& s, StringRef text) { return llvm::to_integer(text, s.threads, 10) && s.threads > 0; }},
    {"LAMBDAJIT_CACHE_SIZE",
     "a whole number of bytes, with K, M or G after it if you like, or 0 for no cache",
     [](Settings& s, StringRef text) { return parse_size(s.cache.size_limit, text); }},
    {"LAMBDAJIT_VERIFY", "0 or 1",
     [](Settings& s, StringRef text) { return choose(s.verify, text, {{"0", false}, {"1", true}}); }},
    {"LAMBDAJIT_DEBUG", "auto, gdb, perf or off",
     [](Settings& s, StringRef text) {
       return choose(s.debug, text,
                     {{"auto", debug_mode::automatic},
                      {"gdb", debug_mode::gdb},
                      {"perf", debug_mode::perf},
                      {"off", debug_mode::off}});
     }},
    {"LAMBDAJIT_COMPILE_LIMIT", "a whole number of milliseconds from 1 up",
     [](Settings& s, StringRef text) {
       return llvm::to_integer(text, s.compile_limit, 10) && s.compile_limit > 0;
     }},
    {"LAMBDAJIT_CODE_LIMIT", "a whole number of bytes, with K, M or G after it if you like",
     [](Settings& s, StringRef text) { return parse_size(s.code_limit, text); }},
    {"LAMBDAJIT_CACHE_DIR", any_path,
     [](Settings& s, StringRef text) {
       s.cache.folder = text.str();
       return true;
     }},
    {"LAMBDAJIT_TRACE", any_path, parse_path<&Settings::trace_path>},
    {"LAMBDAJIT_DUMP", any_path, parse_path<&Settings::dump_folder>},
};

DiskCache default_cache() {
  static const std::string folder = [] {
    const char* given = std::getenv("XDG_CACHE_HOME");
    llvm::SmallString<128> home;
    if (given != nullptr && llvm::sys::path::is_absolute(given)) return std::string(given) + "/lambdajit";
    return llvm::sys::path::home_directory(home) ? (home + "/.cache/lambdajit").str() : std::string();
  }();
  return {folder, std::uint64_t{512} << 20};
}

}  // namespace

SettingTexts texts_from_environment() {
  SettingTexts texts;
  for (const Variable& variable : variables) {
    if (const char* value = std::getenv(variable.name)) texts[variable.name] = value;
  }
  return texts;
}

bool is_path_setting(const std::string& name) {
  return std::ranges::any_of(variables,
                             [&](const Variable& v) { return name == v.name && v.valid == any_path; });
}

Settings parse_settings(const SettingTexts& texts) {
  Settings settings{.cache = default_cache()};
  for (const auto& [name, given] : texts) {
    const StringRef text = StringRef(given).trim();
    const Variable* variable =
        std::ranges::find_if(variables, [&](const Variable& v) { return name == v.name; });
    if (variable == std::end(variables)) {
      settings.error = intern(name + " is not a setting of this version of LambdaJIT");
    } else if (!text.empty() && !variable->parse(settings, text)) {
      settings.error = intern(name + "=\"" + given + "\" is not understood; it can be " + variable->valid);
    }
  }
  if (settings.verify) settings.math = math_mode::exact;
  return settings;
}

}  // namespace lambdajit
