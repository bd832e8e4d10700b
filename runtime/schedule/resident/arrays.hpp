// Keeps a region's arrays on the GPU, and gives the host the parts that it needs.
#pragma once

#include <map>

#include "runtime/proof/reach.hpp"
#include "runtime/schedule/resident/account.hpp"
#include "runtime/schedule/resident/replay_log.hpp"

namespace lambdajit {

class ResidentArrays {
 public:
  bool holds_data() const { return mirror_ != nullptr; }
  bool holds(Span span) const { return holds_data() && !(mirror_->valid & span).is_empty(); }
  bool has_failed() const { return has_failed_; }

  // Brings back what the runtime will read to plan the call. Gives the bytes that the call would have to
  // fetch, or later send again, to run on the CPU.
  std::int64_t prepare(const lambdajit_call& call, const Settings& settings);
  // Brings back the variables that these steps read. Gives what they touch, if that is known and matters.
  std::optional<Reach> refresh_variables(const lambdajit_call& call, const Settings& settings,
                                         std::int64_t begin, std::int64_t end);
  // As `scan_column`, of the present values.
  Range scan(const Column& column);
  // After a call whose last few elements the program folds itself.
  void lend_rest(const lambdajit_call& call, const Settings& settings);
  // Before the prepared call runs in any other way than through `run`.
  void lend(bool keeps_off_gpu);
  // After a failure no step of the task has taken effect, and the host has everything.
  Progress run(Gpu& gpu, Task task, const Call& call, const Reach& reach);

  // The bytes that the call would have to copy there and, in the end, back.
  std::int64_t bytes_to_run_there(const Reach& reach) const;

  // Host code may now read and write these bytes.
  void settle(Span span);
  void settle_where(llvm::function_ref<bool(Span)> test);
  // It may now read them.
  void show(Span span);
  void discard(Span span);

  // The message of an error, or null.
  const char* take_error() { return std::exchange(error_, nullptr); }

  Account account;

 private:
  llvm::Error stage(const Reach& reach);
  llvm::Error drop_changed(const Reach& reach);
  // The host gets the present values of `read`, and may change `written`.
  llvm::Error give(const SpanSet& read, const SpanSet& written);
  bool can_replay_after_lending(const SpanSet& bytes) const;
  llvm::Error write_back();
  void forget(const SpanSet& bytes);
  void forget_extremes(const SpanSet& bytes);
  // Repeats the log on the CPU if there is an error, and gives its message.
  std::string recover(llvm::Error error);

  const Settings* settings_ = nullptr;
  const Gpu* gpu_ = nullptr;
  std::unique_ptr<Mirror> mirror_;
  SpanSet touched_, written_;  // By the prepared call.
  ReplayLog log_;
  // For each pointer, the bytes beyond the sure ones that it has reached. Those of them that a call really
  // touches through it are in its array, so the host has left them alone.
  std::map<std::uint64_t, SpanSet> claims_;
  std::vector<std::pair<Column, Range>> extremes_;
  bool has_failed_ = false;
  const char* error_ = nullptr;
};

}  // namespace lambdajit
