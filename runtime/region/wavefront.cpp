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

#include <deque>

#include "runtime/cpu/backend.hpp"
#include "runtime/cpu/traffic.hpp"
#include "runtime/dispatch/planner.hpp"
#include "runtime/dispatch/run_call.hpp"
#include "runtime/region/fused.hpp"
#include "runtime/region/prefetch.hpp"
#include "runtime/resident/keeper.hpp"
#include "runtime/stencil/schedule.hpp"
#include "runtime/support/clock.hpp"
#include "runtime/support/program_state.hpp"
#include "runtime/support/team.hpp"

namespace lambdajit::region {
namespace {

constexpr std::int64_t band_bytes = 32 << 10;
// More chunks than threads let a late thread do less, if the borders stay a small part.
constexpr std::int64_t most_chunks_per_thread = 4;
constexpr std::int64_t lags_per_chunk = 32;

using Slots = llvm::SmallVector<std::uint64_t, 64>;

class PlannedStage {
 public:
  PlannedStage(const Stage& given, const Settings& settings) : stage(given) {
    if (stage.pass->needs_fusing()) fused_.emplace(stage.pass->members(), settings);
    kernel_ = &Kernel::of(*call().kernel);
    const Recorded& first = *stage.pass->members().front();
    const Proof proof{*first.evaluation, first.verdict};
    planner_.emplace(call(), settings, *kernel_, 0, false, Whereabouts{resident::Keeper::offered, 0, true},
                     fused_ ? nullptr : &proof);
  }

  const Decision& decision() const { return planner_->decision(); }
  bool is_ready() const {
    return decision().code == CodeChoice::jit && decision().device != device::cuda &&
           !decision().is_superseded && planner_->verdict().stable == Stable::all;
  }
  StageCall as_call() { return {stage, call(), kernel_->summary, planner_->evaluation()}; }
  const Slots& slots() { return planner_->evaluation().slots; }

  void run(const Slots& slots, std::int64_t from, std::int64_t to) {
    run_steps(slots, from * stage.slab_steps, to * stage.slab_steps);
  }

  void run_steps(const Slots& slots, std::int64_t begin, std::int64_t end) {
    end = std::min(end, call().steps);
    if (begin >= end) return;
    const auto entry = reinterpret_cast<cpu::Entry>(decision().version->entry);
    const std::int64_t head =
        decision().version->variant.streams()
            ? std::min(cpu::steps_to_alignment(kernel_->summary, planner_->evaluation(), begin), end - begin)
            : 0;
    if (head != 0) entry(slots.data(), call().arguments, begin, begin + head, nullptr, false);
    if (begin + head < end) entry(slots.data(), call().arguments, begin + head, end, nullptr, false);
  }

  void record(std::int64_t time) {
    decision().version->speed.record(time, call().steps);
    note_missed_gain(decision().gpu, *kernel_, time);
  }

  void report(const Settings& settings, Outcome outcome, const std::string& note) {
    Decision shared = decision();
    if (outcome.threads > 1)
      shared.placement =
          std::max(shared.placement, call().policy >= lambdajit_par ? Placement::vouched : Placement::proven);
    outcome.reason =
        reason_for(shared, call(), *kernel_, "") + stencil::describe_radius(planner_->evaluation());
    stage.pass->report(settings, outcome, fused_ ? &fused_->plan : nullptr, note);
  }

  const Stage& stage;

 private:
  const lambdajit_call& call() const { return fused_ ? fused_->call : stage.pass->members().front()->call; }

  std::optional<FusedCall> fused_;
  Kernel* kernel_;
  std::optional<Planner> planner_;
};

class Wavefront {
 public:
  Wavefront(const Sweep& sweep, std::deque<PlannedStage>& stages, llvm::function_ref<bool(Span)> is_dead)
      : sweep_(sweep),
        stages_(stages),
        band_(std::max<std::int64_t>(band_bytes / std::max<std::int64_t>(sweep.widest_pitch, 1), 1)) {
    llvm::SmallVector<StageCall> calls;
    for (PlannedStage& stage : stages) {
      calls.push_back(stage.as_call());
      threads_ = std::max(threads_, stage.decision().threads);
    }
    if (sweep.strip_rows == 0) windows_ = find_windows(calls, band_, is_dead);
    prefetchers_ = share_prefetching(sweep, windows_);
    const std::int64_t per_thread =
        sweep.slabs / (threads_ * std::max(lags_per_chunk * sweep.most_lag, band_));
    chunks_ = threads_ == 1 ? 1 : threads_ * std::clamp<std::int64_t>(per_thread, 1, most_chunks_per_thread);
  }

  void run(const Settings& settings) {
    const std::int64_t start = now();
    const std::int64_t bottom = sweep_.strip_rows != 0 ? sweep_.rows + sweep_.stages.back().row_lag : 0;
    run_pieces(chunks_, threads_, [&](int, std::int64_t chunk) {
      for (std::int64_t top = 0; top == 0 || top < bottom;
           top += std::max<std::int64_t>(sweep_.strip_rows, 1))
        run_chunk(border(chunk), border(chunk + 1), top);
    });
    if (sweep_.most_lag != 0)
      run_pieces(chunks_, threads_, [&](int, std::int64_t chunk) { run_border(border(chunk)); });
    const std::int64_t share = (now() - start) * threads_ / std::ssize(stages_);
    for (PlannedStage& stage : stages_) stage.record(share);
    if (settings.reports()) report(settings, start);
  }

 private:
  std::int64_t border(std::int64_t chunk) const { return sweep_.slabs * chunk / chunks_; }

  void run_band(PlannedStage& planned, const Slots& slots, std::int64_t from, std::int64_t to,
                std::int64_t top) const {
    if (sweep_.strip_rows == 0) return planned.run(slots, from, to);
    const Stage& stage = planned.stage;
    const auto steps_before = [&](std::int64_t row) {
      return std::clamp<std::int64_t>(row - stage.row_lag, 0, sweep_.rows) * (stage.slab_steps / sweep_.rows);
    };
    for (std::int64_t first = from * stage.slab_steps; from < to; ++from, first += stage.slab_steps)
      planned.run_steps(slots, first + steps_before(top), first + steps_before(top + sweep_.strip_rows));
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
    std::vector<Slots> slots;
    for (PlannedStage& stage : stages_) slots.push_back(stage.slots());

    for (std::int64_t from = begin; from < end; from += band_) {
      const std::int64_t to = std::min(from + band_, end);
      for (const auto [window, place, shift] : llvm::zip(windows_, sliding, shifts)) {
        shift = place.advance(from, to);
        for (const auto [stage, slot] : window.pointers)
          slots[stage][slot] = stages_[stage].slots()[slot] + shift;
      }
      for (const Prefetcher& prefetcher : prefetchers_) {
        const std::int64_t shift = prefetcher.window != absent ? shifts[prefetcher.window] : 0;
        const std::int64_t output = prefetcher.output.at(from) + shift;
        stencil::set_prefetches(slots[prefetcher.stage], prefetcher.streams.front().at(to) - output,
                                prefetcher.streams.back().at(to) - output);
      }
      for (const auto [planned, own] : llvm::zip(stages_, slots)) {
        const std::int64_t lag = planned.stage.lag;
        run_band(planned, own, std::max(from - lag, begin + lag), to - lag, top);
      }
    }
    for (const SlidingWindow& place : sliding) place.finish();
  }

  void run_border(std::int64_t at) {
    const std::int64_t before = at == 0 ? sweep_.slabs : at;
    for (PlannedStage& planned : stages_) {
      planned.run(planned.slots(), before - planned.stage.lag, before);
      planned.run(planned.slots(), at, at + planned.stage.lag);
    }
  }

  void report(const Settings& settings, std::int64_t start) {
    for (const auto [k, stage] : llvm::enumerate(stages_)) {
      std::string note = llvm::formatv("fused tile by tile as stage {0} of {1}", k + 1, stages_.size());
      if (sweep_.strip_rows != 0) note += llvm::formatv(", in strips of {0} rows", sweep_.strip_rows);
      if (std::ranges::find(windows_, k, &Window::stage) != windows_.end())
        note += "; its output stays in a sliding window";
      stage.report(settings,
                   {threads_ > 1 ? device::cpu : stage.decision().device, true, "", start, threads_}, note);
    }
  }

  const Sweep& sweep_;
  std::deque<PlannedStage>& stages_;
  const std::int64_t band_;
  int threads_ = 1;
  std::int64_t chunks_;
  llvm::SmallVector<Window, 4> windows_;
  llvm::SmallVector<Prefetcher, 4> prefetchers_;
};

}  // namespace

bool run_sweep(const Sweep& sweep, const Settings& settings, llvm::function_ref<bool(Span)> is_dead) {
  const ProgramState program_state;
  std::deque<PlannedStage> stages;
  for (const Stage& stage : sweep.stages) {
    if (!stages.emplace_back(stage, settings).is_ready()) return false;
  }
  Wavefront(sweep, stages, is_dead).run(settings);
  return true;
}

}  // namespace lambdajit::region
