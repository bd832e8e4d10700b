// The slabs are cut into chunks, for the threads. A front moves through each chunk, a band at a time, and
// each stage follows at its lag. A stage also stays that far from the chunk's ends, so chunks share nothing.
// Then the borders between chunks are filled in, stage by stage. No position is computed twice.
//
//   stage 2    ..######....######..
//   stage 1    .########..########.       # first    . afterwards
//   stage 0    ####################
//
// The two ends of the grid count as one border, which is all that a periodic boundary needs.
#include "runtime/region/wavefront.hpp"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/xxhash.h>

#include <deque>

#include "runtime/base/program_state.hpp"
#include "runtime/device/team.hpp"
#include "runtime/proof/stencil_geometry.hpp"
#include "runtime/proof/traffic.hpp"
#include "runtime/region/fused.hpp"
#include "runtime/region/prefetch.hpp"
#include "runtime/schedule/execute.hpp"
#include "runtime/schedule/plan/reason.hpp"
#include "runtime/schedule/prepare.hpp"
#include "runtime/schedule/tune/trial.hpp"

namespace lambdajit::region {
namespace {

constexpr std::int32_t band_kibibytes = 32;
// More chunks than threads let a late thread do less, if the borders stay a small part.
constexpr std::int64_t most_chunks_per_thread = 4;
constexpr std::int64_t lags_per_chunk = 32;

std::optional<FusedCall> fuse_if_needed(const Pass& pass, const Settings& settings) {
  if (!pass.needs_fusing()) return std::nullopt;
  return std::optional<FusedCall>(std::in_place, pass.members(), settings);
}

struct PlannedStage {
  PlannedStage(const Stage& stage, const Settings& settings, ResidentArrays& resident)
      : stage(stage),
        fused(fuse_if_needed(*stage.pass, settings)),
        call(fused ? fused->call : stage.pass->members().front()->as_given(), settings,
             {&resident, fused ? nullptr : &*stage.pass->members().front()->bound, /*is_proven=*/true,
              /*is_stage=*/true}),
        plan(prepare(call)) {}

  bool is_ready() const {
    return plan.version->variant.mode.stable == Stable::all && plan.device != device::cuda;
  }
  StageCall as_call() const { return {stage, call.abi, call.bound->summary, call.bound->evaluation}; }
  HostSteps steps() const { return HostSteps(task_of(call, plan, call.abi.steps)); }

  void run(const HostSteps& steps, std::int64_t from, std::int64_t to) const {
    run_steps(steps, from * stage.slab_steps, to * stage.slab_steps);
  }

  void run_steps(const HostSteps& steps, std::int64_t begin, std::int64_t end) const {
    end = std::min(end, call.abi.steps);
    if (begin >= end) return;
    const std::int64_t head =
        plan.streams()
            ? std::min(steps_to_alignment(call.bound->summary, call.bound->evaluation, begin), end - begin)
            : 0;
    if (head != 0) steps.run(begin, begin + head);
    if (begin + head < end) steps.run(begin + head, end);
  }

  void report(Outcome outcome, llvm::ArrayRef<std::string> notes) const {
    Plan shared = plan;
    if (outcome.threads > 1) shared.placement = Placement::proven;
    outcome.code = plan.version->kind;
    outcome.why = explain_plan(call, shared);
    stage.pass->report(call.settings, outcome, fused ? &fused->fusion : nullptr, notes);
  }

  const Stage& stage;
  std::optional<FusedCall> fused;
  Call call;
  Plan plan;
};

class Wavefront {
 public:
  Wavefront(const Sweep& sweep, std::deque<PlannedStage>& stages, const Tuning& tuning,
            llvm::function_ref<bool(Span)> is_dead)
      : sweep_(sweep),
        stages_(stages),
        band_(std::max<std::int64_t>((tuning.value_or(Knob::band, band_kibibytes) << 10) /
                                         std::max<std::int64_t>(sweep.widest_pitch, 1),
                                     1)) {
    llvm::SmallVector<StageCall> calls;
    for (PlannedStage& stage : stages) {
      calls.push_back(stage.as_call());
      threads_ = std::max(threads_, stage.plan.threads);
    }
    if (sweep.strip_rows == 0) windows_ = find_windows(calls, band_, is_dead);
    prefetchers_ = share_prefetching(sweep, windows_);
    const std::int64_t per_thread =
        sweep.slabs / (threads_ * std::max(lags_per_chunk * sweep.most_lag, band_));
    chunks_ = threads_ == 1 ? 1 : threads_ * std::clamp<std::int64_t>(per_thread, 1, most_chunks_per_thread);
  }

  // Gives the time that it took.
  std::int64_t run() {
    start_ = now();
    const std::int64_t bottom = sweep_.strip_rows != 0 ? sweep_.rows + sweep_.stages.back().row_lag : 0;
    run_pieces(chunks_, threads_, [&](int, std::int64_t chunk) {
      for (std::int64_t top = 0; top == 0 || top < bottom;
           top += std::max<std::int64_t>(sweep_.strip_rows, 1))
        run_chunk(border(chunk), border(chunk + 1), top);
    });
    if (sweep_.most_lag != 0)
      run_pieces(chunks_, threads_, [&](int, std::int64_t chunk) { run_border(border(chunk)); });
    const std::int64_t time = now() - start_;
    for (const PlannedStage& stage : stages_)
      record_time(stage.call, stage.plan, time * threads_ / std::ssize(stages_), stage.call.abi.steps);
    return time;
  }

  void report(const std::string& remark) const {
    for (const auto [k, stage] : llvm::enumerate(stages_)) {
      std::string note = llvm::formatv("fused tile by tile as stage {0} of {1}", k + 1, stages_.size());
      if (sweep_.strip_rows != 0) note += llvm::formatv(", in strips of {0} rows", sweep_.strip_rows);
      const bool slides = std::ranges::find(windows_, k, &Window::stage) != windows_.end();
      stage.report(
          {.device = threads_ > 1 ? device::cpu : stage.plan.device, .start = start_, .threads = threads_},
          {note, slides ? "its output stays in a sliding window" : "", remark});
    }
  }

 private:
  std::int64_t border(std::int64_t chunk) const { return sweep_.slabs * chunk / chunks_; }

  void run_band(PlannedStage& planned, const HostSteps& code, std::int64_t from, std::int64_t to,
                std::int64_t top) const {
    if (sweep_.strip_rows == 0) return planned.run(code, from, to);
    const Stage& stage = planned.stage;
    const auto steps_before = [&](std::int64_t row) {
      return std::clamp<std::int64_t>(row - stage.row_lag, 0, sweep_.rows) * (stage.slab_steps / sweep_.rows);
    };
    for (std::int64_t first = from * stage.slab_steps; from < to; ++from, first += stage.slab_steps)
      planned.run_steps(code, first + steps_before(top), first + steps_before(top + sweep_.strip_rows));
  }

  // With strips, only the one that starts at row `top`.
  void run_chunk(std::int64_t begin, std::int64_t end, std::int64_t top) {
    thread_local AlignedBytes buffer;  // Kept, as fresh pages would cost more than the window saves.
    std::size_t lines = 0;
    for (const Window& window : windows_) lines += window.lines();
    if (buffer.size() < lines) buffer.resize(lines);
    llvm::SmallVector<SlidingWindow, 4> sliding;
    for (const Window& window : windows_)
      sliding.emplace_back(window, &buffer[lines -= window.lines()], begin, end);
    llvm::SmallVector<std::int64_t, 4> shifts(windows_.size());
    llvm::SmallVector<HostSteps, 4> code;
    for (const PlannedStage& stage : stages_) code.push_back(stage.steps());

    for (std::int64_t from = begin; from < end; from += band_) {
      const std::int64_t to = std::min(from + band_, end);
      for (const auto [window, place, shift] : llvm::zip(windows_, sliding, shifts)) {
        shift = place.advance(from, to);
        for (const auto [stage, slot] : window.pointers)
          code[stage].set_slot(slot, stages_[stage].call.bound->evaluation.slots[slot] + shift);
      }
      for (const Prefetcher& prefetcher : prefetchers_) {
        const std::int64_t shift = prefetcher.window != absent ? shifts[prefetcher.window] : 0;
        const std::int64_t output = prefetcher.output.at(from) + shift;
        code[prefetcher.stage].prefetch(prefetcher.streams.front().at(to) - output,
                                        prefetcher.streams.back().at(to) - output);
      }
      for (const auto [planned, own] : llvm::zip(stages_, code)) {
        const std::int64_t lag = planned.stage.lag;
        run_band(planned, own, std::max(from - lag, begin + lag), to - lag, top);
      }
    }
    for (const SlidingWindow& place : sliding) place.finish();
  }

  void run_border(std::int64_t at) {
    const std::int64_t before = at == 0 ? sweep_.slabs : at;
    for (PlannedStage& planned : stages_) {
      const HostSteps steps = planned.steps();
      planned.run(steps, before - planned.stage.lag, before);
      planned.run(steps, at, at + planned.stage.lag);
    }
  }

  const Sweep& sweep_;
  std::deque<PlannedStage>& stages_;
  const std::int64_t band_;
  int threads_ = 1;
  std::int64_t chunks_, start_ = 0;
  llvm::SmallVector<Window, 4> windows_;
  llvm::SmallVector<Prefetcher, 4> prefetchers_;
};

}  // namespace

bool run_sweep(const Sweep& sweep, const Settings& settings, ResidentArrays& resident,
               llvm::function_ref<bool(Span)> is_dead) {
  ProgramState program_state;
  std::deque<PlannedStage> stages;
  std::uint64_t identity = 0;
  for (const Stage& stage : sweep.stages) {
    const PlannedStage& planned = stages.emplace_back(stage, settings, resident);
    if (!planned.is_ready()) return false;
    identity = 31 * identity + llvm::xxh3_64bits(planned.call.abi.kernel->hash);
  }
  // The last stage keeps the sweep's tuner.
  const PlannedStage& last = stages.back();
  tune::Trial trial({last.call, last.plan, last.call.abi.steps, identity | 1}, [] {
    tune::Choices choices;
    choices[Knob::band] = {8, 128, 512};
    return choices;
  });
  Wavefront wavefront(sweep, stages, trial.schedule().tuning, is_dead);
  trial.finish(program_state.lend_to([&] { return wavefront.run(); }), last.call.abi.steps);
  if (settings.reports()) wavefront.report(trial.schedule().remark());
  return true;
}

}  // namespace lambdajit::region
