// The settings of the environment, from code. A scope wins over `configure`, and that over the environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "abi.hpp"
#include "error.hpp"

namespace lambdajit {

enum class device { automatic, serial, cpu, cuda };
enum class jit_mode { automatic, always, off };
enum class math_mode { automatic, exact, relaxed };
enum class log_mode { off, summary, calls };
enum class debug_mode { automatic, off, gdb, perf };
enum class tune_mode { automatic, full, off };

// A member without a value leaves that setting as it is. An empty path means the default.
struct options {
  std::optional<lambdajit::device> device = {};
  std::optional<int> cuda_index = {};  // Which GPU, when `device` is `cuda`.
  std::optional<jit_mode> jit = {};
  std::optional<int> threads = {};
  std::optional<math_mode> math = {};
  std::optional<std::string> cache_dir = {};
  std::optional<std::uint64_t> cache_size = {};
  std::optional<log_mode> log = {};
  std::optional<std::string> trace = {};
  std::optional<std::string> dump = {};
  std::optional<bool> record = {};  // Keeps each thread's last decision.
  std::optional<bool> verify = {};
  std::optional<debug_mode> debug = {};          // Which tool is told about JIT code.
  std::optional<int> compile_limit = {};         // Milliseconds of processor time for one compilation.
  std::optional<std::uint64_t> code_limit = {};  // Bytes of JIT code in the process.
  std::optional<tune_mode> tune = {};
  std::optional<std::string> schedule = {};  // Pins or bounds knobs, as in "width=256 unroll=1..4".
  std::optional<bool> defer = {};            // Whether calls may wait outside a region, under `--stdpar`.
};

namespace detail {

// Options cross the C boundary as the text of their variables, so that one parser checks both.
inline void send(const options& given, const char* (*receiver)(const lambdajit_setting*, std::size_t)) {
  std::vector<std::pair<const char*, std::string>> texts;
  const auto word = [&](const char* name, const auto& value, std::initializer_list<const char*> words) {
    if (value) texts.emplace_back(name, words.begin()[static_cast<int>(*value)]);
  };
  word("LAMBDAJIT_DEVICE", given.device, {"auto", "serial", "cpu", "cuda"});
  if (given.device == device::cuda && given.cuda_index) {
    texts.back().second += ":" + std::to_string(*given.cuda_index);
  }
  word("LAMBDAJIT_JIT", given.jit, {"auto", "always", "off"});
  word("LAMBDAJIT_MATH", given.math, {"auto", "exact", "relaxed"});
  word("LAMBDAJIT_LOG", given.log, {"off", "summary", "calls"});
  word("LAMBDAJIT_RECORD", given.record, {"0", "1"});
  word("LAMBDAJIT_VERIFY", given.verify, {"0", "1"});
  word("LAMBDAJIT_DEBUG", given.debug, {"auto", "off", "gdb", "perf"});
  if (given.compile_limit)
    texts.emplace_back("LAMBDAJIT_COMPILE_LIMIT", std::to_string(*given.compile_limit));
  if (given.code_limit) texts.emplace_back("LAMBDAJIT_CODE_LIMIT", std::to_string(*given.code_limit));
  word("LAMBDAJIT_TUNE", given.tune, {"auto", "full", "off"});
  word("LAMBDAJIT_DEFER", given.defer, {"off", "auto"});
  if (given.schedule) texts.emplace_back("LAMBDAJIT_SCHEDULE", *given.schedule);
  if (given.threads) texts.emplace_back("LAMBDAJIT_THREADS", std::to_string(*given.threads));
  if (given.cache_size) texts.emplace_back("LAMBDAJIT_CACHE_SIZE", std::to_string(*given.cache_size));
  if (given.cache_dir) texts.emplace_back("LAMBDAJIT_CACHE_DIR", *given.cache_dir);
  if (given.trace) texts.emplace_back("LAMBDAJIT_TRACE", *given.trace);
  if (given.dump) texts.emplace_back("LAMBDAJIT_DUMP", *given.dump);

  std::vector<lambdajit_setting> settings;
  settings.reserve(texts.size());
  for (const auto& text : texts) settings.push_back({text.first, text.second.c_str()});
  fail_on(receiver(settings.data(), settings.size()));
}

}  // namespace detail

// Sets options for the whole process, on top of earlier calls.
inline void configure(const options& given) { detail::send(given, lambdajit_configure); }

// Sets options for this thread, and for calls nested in its calls, while it lives.
class scope {
 public:
  explicit scope(const options& given) { detail::send(given, lambdajit_enter_scope); }
  ~scope() { lambdajit_leave_scope(); }
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
};

}  // namespace lambdajit
