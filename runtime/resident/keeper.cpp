#include "runtime/resident/keeper.hpp"

#include "runtime/dispatch/decision.hpp"
#include "runtime/report/trace.hpp"
#include "runtime/support/clock.hpp"
#include "runtime/support/process.hpp"

namespace lambdajit::resident {
namespace {

// Small calls must not run inline while the host's memory is out of date.
void watch_calls(int change) {
  std::atomic_ref(lambdajit_watchers).fetch_add(change, std::memory_order_relaxed);
}

SpanSet readable(const SpanSet& bytes) {
  SpanSet found;
  for (const Span span : bytes) found |= cuda::readable_parts(span);
  return found;
}

}  // namespace

constinit thread_local Keeper* Keeper::offered = nullptr;

std::optional<Reach> Keeper::refresh_variables(const lambdajit_call& call, const Settings& settings,
                                               std::int64_t begin, std::int64_t end) {
  if (!holds_data() || begin == end || why_no_bitcode(*call.kernel) != nullptr) return std::nullopt;
  Kernel& kernel = Kernel::of(*call.kernel);
  kernel.ask_for_summary(call, settings);
  wait_for(kernel.analysis);
  // A variable that is out of date may have led to the wrong ones, so look again after each fetch.
  while (holds_data() && kernel.analysis.state == State::ready) {
    Evaluation evaluation(kernel.summary, call, begin, end);
    const SpanSet stale = variables_of(kernel.summary, evaluation) & mirror_->dirty;
    if (stale.is_empty())
      return Reach(kernel.summary, evaluation, prove(kernel.summary, evaluation, call), call);
    recover(give(stale, {}));
  }
  return std::nullopt;
}

std::int64_t Keeper::prepare(const lambdajit_call& call, const Settings& settings) {
  const std::optional<Reach> reach = refresh_variables(call, settings, 0, call.steps);
  const bool is_known = reach && reach->is_known;
  touched_ = is_known ? reach->touched : all_memory;
  written_ = is_known ? reach->written : all_memory;
  if (!is_known && holds_data()) lend(true);
  return holds_data() ? (touched_ & mirror_->dirty).size() + (written_ & mirror_->valid).size() : 0;
}

void Keeper::lend(bool keeps_off_gpu) {
  if (keeps_off_gpu) account.lend(touched_);
  if (holds_data()) recover(give(touched_, written_));
}

void Keeper::lend_rest(const lambdajit_call& call, const Settings& settings) {
  const std::optional<Reach> reach = refresh_variables(call, settings, call.steps, call.steps + 1);
  if (!holds_data()) return;
  // The summary is that of a whole group, in which reads may cancel out, as in `x ^ x`. Writes cannot.
  recover(give(all_memory, reach && reach->is_known ? reach->written : all_memory));
}

void Keeper::settle(Span span) {
  span.contains(all_memory) ? account.close() : account.lend(span);
  if (holds_data()) recover(give(span, span));
}

void Keeper::discard(Span span) {
  if (holds_data()) mirror_->dirty -= span;
}

std::int64_t Keeper::bytes_to_run_there(const Reach& reach) const {
  if (!holds_data()) return reach.needed.size() + reach.array_writes.size();
  return (reach.needed - mirror_->valid).size() + (reach.array_writes - mirror_->dirty).size();
}

cuda::Progress Keeper::run(cuda::Device& device, cuda::Task task, Kernel& kernel, const Reach& reach,
                           const Settings& settings) {
  if (holds_data() && !mirror_->is_on(device)) settle(all_memory);  // The program has changed its device.
  if (holds_data()) {
    const std::string failure = recover(cuda::in_turn(
        [&] { return drop_changed(reach); },
        [&] { return holds_data() ? give({}, reach.variable_writes) : llvm::Error::success(); }));
    if (!failure.empty()) return {task.begin, failure, true};
  }
  if (!holds_data()) {
    settings_ = &settings;
    mirror_.emplace(device, task.transfer);
    watch_calls(1);
  }
  for (const Span hull : reach.hulls) {
    if (hull.is_empty() || !llvm::errorToBool(mirror_->place(hull))) continue;
    has_failed_ = true;  // The arrays do not fit, but each call can still go through in pieces.
    settle(all_memory);
    return {task.begin, {}, true};
  }
  const bool sends = !(reach.needed - mirror_->valid).is_empty();
  if (llvm::Error error = stage(reach)) return {task.begin, recover(std::move(error)), true};

  llvm::SmallVector<std::int64_t, 16> shifts;
  for (const Span hull : reach.hulls) shifts.push_back(hull.is_empty() ? 0 : mirror_->shift_at(hull.low));
  task.shifts = shifts;
  task.in_one_piece = true;
  std::optional<ReplayLog::Call> logged;
  if (!reach.array_writes.is_empty()) logged.emplace(task, kernel);

  cuda::Progress progress = cuda::run(device, task);
  if (!progress.failure.empty())
    return {task.begin, recover(llvm::createStringError(progress.failure)), true};
  progress.allocated = progress.allocated || sends;
  SpanSet touched;
  for (const Reach::Use& use : reach.uses) {
    if (use.overwrites) mirror_->valid |= use.span;
    if (!use.is_variable) touched |= use.span;
  }
  mirror_->dirty |= reach.array_writes & mirror_->valid;
  if (logged) log_.add(std::move(*logged), touched & mirror_->valid);
  if (!log_.has_room_for(0)) recover(write_back());
  return progress;
}

llvm::Error Keeper::drop_changed(const Reach& reach) {
  for (const Reach::Use& use : reach.uses) {
    if (!holds_data()) break;
    SpanSet unchecked = (mirror_->valid & use.span) - mirror_->sure;
    const auto claim = claims_.find(use.pointer);
    if (claim != claims_.end() && !use.is_variable) unchecked -= claim->second;
    if (!mirror_->has_host_changed(readable(unchecked))) continue;
    if (!(unchecked & mirror_->dirty).is_empty()) {
      if (llvm::Error error = write_back()) return error;
    }
    forget(unchecked);
  }
  return llvm::Error::success();
}

llvm::Error Keeper::stage(const Reach& reach) {
  for (const Reach::Use& use : reach.uses) {
    if (use.is_sure) {
      mirror_->sure |= use.span;
      note_array(use.span);
    } else if (!use.is_variable) {
      claims_[use.pointer] |= use.span;
    }
  }
  const SpanSet missing = reach.needed - mirror_->valid;
  const SpanSet sent = (missing & mirror_->sure) | readable(missing - mirror_->sure);
  log_.note_sent(sent);
  return mirror_->send(sent);
}

void Keeper::note_array(Span span) {
  Span whole = span;
  std::erase_if(arrays_, [&](Span known) {
    if (known.overlaps(span)) whole.include(known);
    return known.overlaps(span);
  });
  arrays_.push_back(whole);
}

llvm::Error Keeper::give(const SpanSet& read, const SpanSet& written) {
  const SpanSet lent = (read & mirror_->dirty) | (written & mirror_->valid);
  if (!can_replay_after_lending(lent | written)) {
    if (llvm::Error error = write_back()) return error;
  }
  log_.note_lent(lent);
  if (llvm::Error error = mirror_->fetch(lent & mirror_->dirty)) return error;
  forget(written);
  return llvm::Error::success();
}

// A replay writes to what has been lent, so that must be part of an array that cannot be freed meanwhile.
bool Keeper::can_replay_after_lending(const SpanSet& bytes) const {
  const SpanSet logged = bytes & log_.touched();
  const SpanSet held = logged & mirror_->valid;
  if (logged.is_empty()) return true;
  if (!(held - mirror_->sure).is_empty() || !log_.has_room_for(held.size())) return false;
  const SpanSet remaining = mirror_->sure - bytes;
  return llvm::all_of(arrays_, [&](Span array) {
    return !bytes.overlaps(array) || !log_.touched().overlaps(array) || remaining.overlaps(array);
  });
}

llvm::Error Keeper::write_back() {
  if (llvm::Error error = mirror_->fetch(SpanSet(mirror_->dirty))) return error;
  log_ = {};
  return llvm::Error::success();
}

void Keeper::forget(const SpanSet& bytes) {
  if (bytes.is_empty()) return;
  mirror_->forget(bytes);
  std::erase_if(arrays_, [&](Span array) { return !mirror_->sure.overlaps(array); });
  for (auto& claim : claims_) claim.second -= bytes;
  std::erase_if(claims_, [](const auto& claim) { return claim.second.is_empty(); });
  if (!mirror_->valid.is_empty()) return;
  mirror_.reset();
  log_ = {};
  watch_calls(-1);
}

std::string Keeper::recover(llvm::Error error) {
  if (!error) return {};
  const std::int64_t start = now();
  std::string failure = llvm::toString(std::move(error));
  const int calls = log_.calls();
  has_failed_ = true;
  if (llvm::Error second = log_.replay(*settings_, mirror_->valid)) {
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

}  // namespace lambdajit::resident
