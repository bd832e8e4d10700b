// Runs a call as the planner decides, and feeds the measured time back. While a decision is provisional the
// call goes forward in slices, so that a long first call moves to JIT code as soon as that is ready.
#include "runtime/dispatch/run_call.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/MathExtras.h>

#include "runtime/cpu/run.hpp"
#include "runtime/dispatch/planner.hpp"
#include "runtime/report/report.hpp"
#include "runtime/settings/scope.hpp"
#include "runtime/support/clock.hpp"

namespace lambdajit {
namespace {

constexpr double slice_time = 300 * microsecond;
constexpr double piece_time = 10 * microsecond;
constexpr std::int64_t most_pieces_per_thread = 32;
constexpr std::int64_t exact_pieces = 256;
// One call in this many is timed, which adds about 3 ns to each.
constexpr std::int64_t untimed_calls = 32;

std::int64_t round_up(std::int64_t value, std::int64_t unit) { return (value + unit - 1) / unit * unit; }

class Call {
 public:
  Call(const lambdajit_call& call, const Settings& settings)
      : call_(call), settings_(settings), kernel_(Kernel::of(*call.kernel)) {
    if (call.skeleton == lambdajit_reduce && settings.math == math_mode::exact) {
      fixed_grain_ = llvm::divideCeilSigned(call.steps, exact_pieces);
    }
  }

  void run() {
    const std::int64_t start = settings_.reports() ? now() : 0;
    // Also when an element throws.
    const llvm::scope_exit tell([&] {
      if (settings_.reports())
        report(settings_, call_, {last_.device, last_.code == CodeChoice::jit, reason(), start});
    });
    while (done_ < call_.steps) run_slice();
    grant_inline_calls();
  }

 private:
  void run_slice() {
    Planner planner(call_, settings_, kernel_, done_);
    last_ = planner.decision();
    const bool is_jit = last_.code == CodeChoice::jit;
    const std::int64_t steps = slice_length(planner.time_per_step());
    cpu::Code code;
    if (is_jit)
      code = {reinterpret_cast<cpu::Entry>(last_.version->entry), planner.evaluation().slots.data()};

    const std::int64_t time =
        call_.skeleton > lambdajit_reduce
            ? run_whole()
            : cpu::run(call_, code, {last_.threads, grain(steps, planner.time_per_step())}, done_,
                       done_ + steps);
    done_ += steps;
    if (is_jit) return last_.version->speed.record(time, steps);

    aot_steps_ += steps;
    aot_time_ += time;
    if (aot_time_ >= inline_time) kernel_.aot_time.fetch_add(time, std::memory_order_relaxed);
    // The first steps of a process are mostly cache misses, so a short sample does not count yet.
    if (done_ == call_.steps || aot_time_ >= 20 * microsecond) kernel_.aot_speed.record(time, steps);
  }

  std::int64_t run_whole() const {
    const std::int64_t start = now();
    call_.run_whole(call_.arguments, call_.steps, call_.total, last_.threads > 1 ? last_.threads : 0);
    return (now() - start) * last_.threads;
  }

  std::int64_t slice_length(double time_per_step) const {
    const std::int64_t remaining = call_.steps - done_;
    if (!last_.provisional) return remaining;
    const double wanted = time_per_step == 0 ? double(1 + 7 * done_)
                                             : last_.threads * std::max(slice_time / time_per_step, 4.0);
    if (1.5 * wanted >= double(remaining)) return remaining;
    return std::min(round_up(std::int64_t(wanted), std::max<std::int64_t>(fixed_grain_, 1)), remaining);
  }

  std::int64_t grain(std::int64_t steps, double time_per_step) const {
    if (fixed_grain_ != 0 || last_.threads == 1) return fixed_grain_;
    const double by_work = time_per_step > 0 && last_.placement != Placement::may_block
                               ? time_per_step * double(steps) / (piece_time * last_.threads)
                               : most_pieces_per_thread;
    const auto per_thread = std::int64_t(std::clamp<double>(by_work, 1, most_pieces_per_thread));
    const std::int64_t grain = llvm::divideCeilSigned(steps, per_thread * last_.threads);
    return grain >= 512 ? round_up(grain, 64) : grain;  // Whole vectors, and whole cache lines.
  }

  // Lets later calls of this size skip the runtime.
  void grant_inline_calls() const {
    const std::atomic_ref below(call_.kernel->state->inline_below);
    std::int64_t limit = below.load(std::memory_order_relaxed);
    const std::int64_t old_limit = limit;
    if (is_bounded(*call_.kernel)) {
      double time_per_step = estimated_time_per_step(*call_.kernel);
      if (kernel_.aot_speed.is_measured())
        time_per_step = std::min(time_per_step, kernel_.aot_speed.per_step());
      limit = std::max(limit, 1 + std::int64_t(inline_time / time_per_step));
    } else if (aot_steps_ == call_.steps && aot_time_ < inline_time) {
      // No larger than a size that was timed, since a step's loops often grow with the size.
      limit = std::max(limit, call_.steps + 1);
      std::atomic_ref(call_.kernel->state->credit).store(untimed_calls, std::memory_order_relaxed);
    } else {
      limit = std::min(limit, call_.steps);
    }
    if (limit != old_limit) below.store(limit, std::memory_order_relaxed);
  }

  std::string reason() const {
    const std::string reason = reason_for(last_, call_, kernel_);
    if (last_.code != CodeChoice::jit || aot_steps_ == 0) return reason;
    return reason + ", which took over from ahead-of-time code at element " +
           std::to_string(aot_steps_ * (call_.elements / call_.steps));
  }

  const lambdajit_call& call_;
  const Settings& settings_;
  Kernel& kernel_;
  std::int64_t fixed_grain_ = 0;  // Under exact maths, the grouping of a reduction depends on its size alone.
  std::int64_t done_ = 0;
  std::int64_t aot_steps_ = 0;
  std::int64_t aot_time_ = 0;
  Decision last_;
};

}  // namespace

const char* run_call(const lambdajit_call& call) {
  const Settings& settings = current_settings();
  if (settings.error != nullptr) return settings.error;
  if (settings.device == device::cuda) return "LAMBDAJIT_DEVICE=cuda: this build has no GPU back end";

  if (call.skeleton == lambdajit_in_order) {
    std::atomic_ref(call.kernel->state->inline_below).store(1, std::memory_order_relaxed);
    if (settings.reports()) report(settings, call, {device::serial, false, call.why_in_order, now()});
  } else if (call.skeleton == lambdajit_parts) {
    std::atomic_ref(call.kernel->state->inline_below).store(1, std::memory_order_relaxed);
    Outcome leading{device::serial, false, "", now()};
    const llvm::scope_exit tell([&] {
      if (leading.reason.empty()) leading.reason = "the call has too little work to share between threads";
      if (settings.reports()) report(settings, call, leading);
    });
    call.run_whole(call.arguments, call.steps, &leading, 0);
  } else if (call.skeleton < lambdajit_parts) {
    Call(call, settings).run();
  } else {
    return "this program was built with a later LambdaJIT than the installed runtime";
  }
  return nullptr;
}

}  // namespace lambdajit
