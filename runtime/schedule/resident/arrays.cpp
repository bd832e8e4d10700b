#include "runtime/schedule/resident/arrays.hpp"

#include "runtime/base/clock.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/trace.hpp"
#include "runtime/schedule/callees/successor.hpp"
#include "runtime/schedule/jobs.hpp"

namespace lambdajit {
namespace {

constexpr std::size_t most_columns = 256;

// Small calls must not run inline while the host's memory is out of date.
void watch_calls(int change) {
  std::atomic_ref(lambdajit_watchers).fetch_add(change, std::memory_order_relaxed);
}

}  // namespace

std::optional<Reach> ResidentArrays::refresh_variables(const lambdajit_call& given, const Settings& settings,
                                                       std::int64_t begin, std::int64_t end) {
  if (!holds_data() || begin == end) return std::nullopt;
  lambdajit_call call = given;
  call.kernel = &newest_descriptor(*given.kernel);
  const Summary* summary = await_summary(call, settings);
  // A variable that is out of date may have led to the wrong ones, so look again after each fetch.
  while (holds_data() && summary != nullptr) {
    const BoundCall bound(*summary, call, begin, end, nullptr,
                          [this](const Column& column) { return scan(column); });
    if (!holds_data()) break;
    const SpanSet stale = bound.variables() & mirror_->dirty;
    if (stale.is_empty()) return Reach(bound, call);
    recover(give(stale, {}));
  }
  return std::nullopt;
}

std::int64_t ResidentArrays::prepare(const lambdajit_call& call, const Settings& settings) {
  const std::optional<Reach> reach = refresh_variables(call, settings, 0, call.steps);
  const bool is_known = reach && reach->is_known;
  touched_ = is_known && !reach->may_call_out ? reach->touched : all_memory;
  written_ = is_known && !reach->may_call_out ? reach->written : all_memory;
  if (!is_known && holds_data()) lend(true);
  return holds_data() ? (touched_ & mirror_->dirty).size() + (written_ & mirror_->valid).size() : 0;
}

Range ResidentArrays::scan(const Column& column) {
  const auto known = llvm::find_if(extremes_, [&](const auto& entry) { return entry.first == column; });
  if (known != extremes_.end()) return known->second;
  if (holds_data()) recover(give(column.bytes, {}));
  const Range values = scan_column(column);
  // What the GPU has cannot change unseen.
  if (holds_data() && extremes_.size() < most_columns && (SpanSet(column.bytes) - mirror_->valid).is_empty())
    extremes_.emplace_back(column, values);
  return values;
}

void ResidentArrays::forget_extremes(const SpanSet& bytes) {
  std::erase_if(extremes_, [&](const auto& entry) { return !(bytes & entry.first.bytes).is_empty(); });
}

void ResidentArrays::lend(bool keeps_off_gpu) {
  if (keeps_off_gpu) account.lend(touched_);
  if (holds_data()) recover(give(touched_, written_));
}

void ResidentArrays::lend_rest(const lambdajit_call& call, const Settings& settings) {
  const std::optional<Reach> reach = refresh_variables(call, settings, call.steps, call.steps + 1);
  if (!holds_data()) return;
  // The summary is that of a whole group, in which reads may cancel out, as in `x ^ x`. Writes cannot.
  recover(give(all_memory, reach && reach->is_known && !reach->may_call_out ? reach->written : all_memory));
}

void ResidentArrays::settle(Span span) {
  span.contains(all_memory) ? account.close() : account.lend(span);
  if (holds_data()) recover(give(span, span));
}

void ResidentArrays::settle_where(llvm::function_ref<bool(Span)> test) {
  for (const Span span : holds_data() ? mirror_->valid : SpanSet()) {
    if (test(span)) settle(span);
  }
}

void ResidentArrays::show(Span span) {
  account.lend(span);
  if (holds_data()) recover(give(span, {}));
}

void ResidentArrays::discard(Span span) {
  if (holds_data()) mirror_->dirty -= span;
}

std::int64_t ResidentArrays::bytes_to_run_there(const Reach& reach) const {
  if (!holds_data()) return reach.needed.size() + reach.array_writes.size();
  return (reach.needed - mirror_->valid).size() + (reach.array_writes - mirror_->dirty).size();
}

Progress ResidentArrays::run(Gpu& gpu, Task task, const Call& call, const Reach& reach) {
  const auto failed = [&](std::string failure) {
    return Progress{task.begin, Progress::failure, std::move(failure)};
  };
  if (holds_data() && gpu_ != &gpu) settle(all_memory);  // The program has changed its device.
  if (holds_data()) {
    llvm::Error error = drop_changed(reach);
    if (!error && holds_data()) error = give({}, reach.variable_writes);
    if (error) return failed(recover(std::move(error)));
  }
  if (!holds_data()) {
    settings_ = &call.settings;
    gpu_ = &gpu;
    mirror_ = gpu.make_mirror(task.trace, task.threads);
    watch_calls(1);
  }
  for (const Span hull : reach.hulls) {
    if (hull.is_empty() || !llvm::errorToBool(mirror_->place(hull))) continue;
    has_failed_ = true;  // The arrays do not fit, but each call can still go through in pieces.
    settle(all_memory);
    return {.done = task.begin, .is_cold = true};
  }
  const bool sends = !(reach.needed - mirror_->valid).is_empty();
  if (llvm::Error error = stage(reach)) return failed(recover(std::move(error)));

  llvm::SmallVector<std::int64_t, 16> shifts;
  for (const Span hull : reach.hulls) shifts.push_back(hull.is_empty() ? 0 : mirror_->shift_at(hull.low));
  task.shifts = shifts;
  std::optional<ReplayLog::Entry> logged;
  if (!reach.array_writes.is_empty()) logged.emplace(task, *call.kernel, reach);

  Progress progress = gpu.run(task);
  if (progress.trouble != Progress::none) return failed(recover(llvm::createStringError(progress.message)));
  progress.is_cold = progress.is_cold || sends;
  SpanSet touched;
  for (const Reach::Use& use : reach.uses) {
    if (use.overwrites) mirror_->valid |= use.span;
    if (!use.is_variable) touched |= use.span;
  }
  mirror_->dirty |= reach.array_writes & mirror_->valid;
  forget_extremes(reach.written);
  if (logged) log_.add(std::move(*logged), touched & mirror_->valid);
  if (!log_.has_room_for(0)) recover(write_back());
  return progress;
}

llvm::Error ResidentArrays::drop_changed(const Reach& reach) {
  for (const Reach::Use& use : reach.uses) {
    if (!holds_data()) break;
    SpanSet unchecked = (mirror_->valid & use.span) - mirror_->sure;
    const auto claim = claims_.find(use.pointer);
    if (claim != claims_.end() && !use.is_variable) unchecked -= claim->second;
    if (!mirror_->has_host_changed(readable_parts(unchecked))) continue;
    if (!(unchecked & mirror_->dirty).is_empty()) {
      if (llvm::Error error = write_back()) return error;
    }
    forget(unchecked);
  }
  return llvm::Error::success();
}

llvm::Error ResidentArrays::stage(const Reach& reach) {
  for (const Reach::Use& use : reach.uses) {
    if (use.is_sure) {
      mirror_->sure |= use.span;
    } else if (!use.is_variable) {
      claims_[use.pointer] |= use.span;
    }
  }
  const SpanSet missing = reach.needed - mirror_->valid;
  const SpanSet sent = (missing & mirror_->sure) | readable_parts(missing - mirror_->sure);
  log_.note_sent(sent);
  return mirror_->send(sent);
}

llvm::Error ResidentArrays::give(const SpanSet& read, const SpanSet& written) {
  const SpanSet lent = (read & mirror_->dirty) | (written & mirror_->valid);
  if (!can_replay_after_lending(lent | written)) {
    if (llvm::Error error = write_back()) return error;
  }
  log_.note_lent(lent);
  if (llvm::Error error = mirror_->fetch(lent & mirror_->dirty)) return error;
  forget(written);
  return llvm::Error::success();
}

// The log keeps what lent bytes held, so they must be known to be there.
bool ResidentArrays::can_replay_after_lending(const SpanSet& bytes) const {
  const SpanSet held = bytes & log_.touched() & mirror_->valid;
  return held.is_empty() || ((held - mirror_->sure).is_empty() && log_.has_room_for(held.size()));
}

llvm::Error ResidentArrays::write_back() {
  if (llvm::Error error = mirror_->fetch(SpanSet(mirror_->dirty))) return error;
  log_ = {};
  return llvm::Error::success();
}

void ResidentArrays::forget(const SpanSet& bytes) {
  if (bytes.is_empty()) return;
  mirror_->forget(bytes);
  forget_extremes(bytes);
  for (auto& claim : claims_) claim.second -= bytes;
  std::erase_if(claims_, [](const auto& claim) { return claim.second.is_empty(); });
  if (!mirror_->valid.is_empty()) return;
  mirror_.reset();
  log_ = {};
  watch_calls(-1);
}

std::string ResidentArrays::recover(llvm::Error error) {
  if (!error) return {};
  const std::int64_t start = now();
  std::string failure = llvm::toString(std::move(error));
  const int calls = log_.calls();
  has_failed_ = true;
  if (llvm::Error second = log_.replay(*settings_, *mirror_)) {
    error_ =
        intern("the GPU failed (" + failure + "), and the region's calls cannot be repeated on the CPU: " +
               llvm::toString(std::move(second)));
  }
  forget(all_memory);
  if (calls == 0) return failure;
  if (settings_->trace != nullptr) {
    settings_->trace->add("replay", "replay", start, llvm::json::Object{{"n", calls}, {"reason", failure}});
  }
  return failure + "; the CPU repeated the region's last " + std::to_string(calls) + " calls";
}

}  // namespace lambdajit
