// Runs a call as the planner decides, and feeds the measured time back. While a decision is provisional the
// call goes forward in slices, so that a long first call moves to JIT code as soon as that is ready.
#include "runtime/dispatch/run_call.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "runtime/cpu/run.hpp"
#include "runtime/cpu/traffic.hpp"
#include "runtime/cpu/whole_call.hpp"
#include "runtime/cuda/run.hpp"
#include "runtime/dispatch/planner.hpp"
#include "runtime/dispatch/successor.hpp"
#include "runtime/proof/whole_call.hpp"
#include "runtime/report/report.hpp"
#include "runtime/resident/keeper.hpp"
#include "runtime/settings/scope.hpp"
#include "runtime/stencil/schedule.hpp"
#include "runtime/support/clock.hpp"
#include "runtime/support/guest.hpp"
#include "runtime/support/process.hpp"
#include "runtime/support/program_state.hpp"
#include "runtime/tune/offers.hpp"
#include "runtime/tune/trial.hpp"
#include "runtime/verify/verify.hpp"

namespace lambdajit {
namespace {

constexpr double slice_time = 300 * microsecond;
constexpr double piece_time = 10 * microsecond;
constexpr std::int64_t most_pieces_per_thread = 32;
constexpr std::int64_t most_pieces = 1 << 16;  // However fine a grain is asked for.
constexpr std::int64_t exact_pieces = 256;
// One call in this many is timed, which adds about 3 ns to each.
constexpr std::int64_t untimed_calls = 32;

std::int64_t round_up(std::int64_t value, std::int64_t unit) { return (value + unit - 1) / unit * unit; }

class Call {
 public:
  Call(const lambdajit_call& call, const Settings& settings, ProgramState& program_state)
      : call_(call),
        settings_(settings),
        program_state_(program_state),
        embedded_(*call.kernel),
        kernel_(&Kernel::of(embedded_)) {
    if (call.skeleton == lambdajit_reduce && settings.math == math_mode::exact) {
      fixed_grain_ = llvm::divideCeilSigned(call.steps, exact_pieces);
    }
  }

  // Gives the message of an error, or null.
  const char* run() {
    const std::int64_t start = settings_.reports() ? now() : 0;
    // Also when an element throws.
    const llvm::scope_exit tell([&] {
      if (!settings_.reports() || last_.gpu.is_required) return;
      report(settings_, call_,
             {last_.device, last_.code == CodeChoice::jit, reason(), start, last_.threads, footprint_});
    });
    while (done_ < call_.steps) {
      std::optional<Planner> plan;
      if (!make_plan(plan)) {
        run_unplanned();
        break;
      }
      Planner& planner = *plan;
      last_ = planner.decision();
      if (last_.is_superseded) continue;
      if (last_.gpu.is_beyond_host) withdraw_inline_calls();
      if (last_.gpu.is_required) {
        return intern(site_of(call_) + ": the call uses GPU memory, but cannot run on the GPU: " +
                      why_not_on_gpu(last_, call_, *kernel_, gpu_failure_));
      }
      if (settings_.trace != nullptr && last_.code == CodeChoice::jit) note_footprint(planner);
      if (keeper_ != nullptr && (last_.device != device::cuda || !last_.gpu.stays)) take_from_region();
      if (settings_.reports() && last_.code == CodeChoice::jit)
        radius_ = stencil::describe_radius(planner.evaluation());
      last_.device == device::cuda ? run_on_gpu(planner) : run_on_cpu(planner);
    }
    // The last slice alone may have had the cheapest elements.
    if (aot_time_ >= 4 * slice_time) kernel_->aot_speed.record(aot_time_, aot_steps_);
    grant_inline_calls();
    return nullptr;
  }

  device ran_on() const { return last_.device; }

 private:
  // False for lack of memory. This may be a later part of an algorithm, which an exception would leave half
  // done.
  bool make_plan(std::optional<Planner>& plan) try {
    call_.kernel = &newest_descriptor(embedded_);
    kernel_ = &Kernel::of(*call_.kernel);
    plan.emplace(
        call_, settings_, *kernel_, done_, !gpu_failure_.empty(),
        keeper_ != nullptr ? Whereabouts{keeper_, keeper_->prepare(call_, settings_)} : Whereabouts{});
    return true;
  } catch (const std::bad_alloc&) {
    if (settings_.device == device::cuda) throw;  // The data may lie where the host cannot reach it.
    return false;
  }

  void run_unplanned() {
    last_ = {.placement = Placement::no_memory, .code = CodeChoice::no_memory};
    if (keeper_ != nullptr) keeper_->settle(all_memory);
    run_steps({}, {1, fixed_grain_}, call_.steps - done_);
  }

  void take_from_region() const {
    keeper_->lend(/*keeps_off_gpu=*/!last_.gpu.can_stay && last_.placement != Placement::too_small);
  }

  // For `lambdajit report`, which weighs it against the time.
  void note_footprint(Planner& planner) {
    if (footprint_ != 0) return;
    const cuda::Survey survey(kernel_->summary, planner.evaluation(), 0, true);
    if (survey.unknown_access != absent) return;
    footprint_ = std::int64_t(double(survey.bytes) * double(call_.steps) / double(call_.steps - done_));
  }

  void run_on_gpu(Planner& planner) {
    GpuDecision& choice = last_.gpu;
    const auto offer = [&] {
      return tune::gpu_choices(*choice.version, choice.gpu->device->multiprocessors,
                               cuda::has_pieces(choice.work.bytes));
    };
    tune::Trial trial({call_, settings_, *kernel_, *choice.version, 1, done_ == 0}, offer);
    schedule_ = trial.schedule();
    choice.version = schedule_.version;
    const std::int64_t start = now();
    const cuda::Task task{.call = call_,
                          .summary = kernel_->summary,
                          .evaluation = planner.evaluation(),
                          .variant = choice.version->variant,
                          .program = *static_cast<const cuda::Program*>(choice.version->entry),
                          .resident = choice.resident,
                          .begin = done_,
                          .in_one_piece = planner.verdict().stable != Stable::all,
                          .is_exact = !choice.version->variant.mode.regroup,
                          .transfer = {settings_.trace, last_.threads},
                          .tuning = schedule_.tuning};
    cuda::Device& device = *choice.gpu->device;
    const cuda::Progress progress = choice.stays
                                        ? keeper_->run(device, task, *kernel_, planner.reach(), settings_)
                                        : cuda::run(device, task);
    gpu_steps_ = progress.done - std::exchange(done_, progress.done);
    gpu_failure_ = progress.failure;
    if (!gpu_failure_.empty()) {
      ++kernel_->gpu_failures;
    } else if (!progress.allocated) {
      const std::int64_t time = now() - start;
      if ((choice.resident == 0 || choice.stays) && schedule_.standing != tune::Standing::challenger)
        kernel_->gpu_cost(choice.stays).record(choice.work, time, choice.gpu->link);
      trial.finish(time);
    }
  }

  // If JIT code gives up, leaves a decision for the ahead-of-time code.
  bool run_whole_in_jit_code(Planner& planner) {
    const std::int64_t start = now();
    void* range = contiguous_range(kernel_->summary, planner.evaluation(), call_);
    const cpu::Input input = cpu::widest_input(kernel_->summary, planner.evaluation());
    const cpu::Ending ending = program_state_.lend_to([&] {
      return cpu::run_whole_call(call_, last_.version->entry, planner.evaluation().slots.data(), range,
                                 last_.threads, input);
    });
    if (ending == cpu::Ending::done) {
      done_ = call_.steps;
      record_jit_time(*last_.version, (now() - start) * last_.threads, call_.steps);
      return true;
    }
    last_.code = ending == cpu::Ending::no_memory ? CodeChoice::no_memory : CodeChoice::found_nan;
    if (last_.placement == Placement::proven) {
      last_.placement = ending == cpu::Ending::no_memory ? Placement::no_memory : Placement::keys_need_jit;
      last_.device = device::serial;
      last_.threads = 1;
    }
    return false;
  }

  void record_jit_time(Version& version, std::int64_t time, std::int64_t steps) const {
    version.speed.record(time, steps);
    note_missed_gain(last_.gpu, *kernel_, time);
  }

  // Gives the time that the threads were busy.
  std::int64_t run_steps(cpu::Code code, cpu::Schedule schedule, std::int64_t steps) {
    const std::int64_t time =
        program_state_.lend_to([&] { return cpu::run(call_, code, schedule, done_, done_ + steps); });
    done_ += steps;
    return time;
  }

  void run_steps_in_jit_code(Planner& planner, std::int64_t steps) {
    Version& estimate = *last_.version;
    const bool grain_is_free =
        fixed_grain_ == 0 && last_.threads > 1 && last_.placement != Placement::may_block;

    const auto offer = [&] {
      tune::Choices choices = tune::cpu_choices(estimate, steps, grain_is_free ? last_.threads : 1);
      stencil::offer_tiles(planner.evaluation(), choices);
      return choices;
    };
    tune::Trial trial({call_, settings_, *kernel_, estimate, last_.threads, steps == call_.steps}, offer);
    schedule_ = trial.schedule();
    const double time_per_step = planner.time_per_step();
    last_.version = schedule_.version;

    cpu::Schedule schedule{last_.threads, grain(steps, time_per_step)};
    if (planner.evaluation().stencil != nullptr) {
      stencil::set_tile(planner.evaluation(), schedule_.tuning);
      if (grain_is_free)
        schedule.grain =
            stencil::grain(stencil::Geometry(call_.arguments), schedule.grain, steps, last_.threads);
    }
    if (grain_is_free && schedule_.tuning[Knob::grain] != 0)
      schedule.grain = std::max<std::int64_t>(schedule_.tuning[Knob::grain], steps / most_pieces);
    // A head would make the grouping of a sum depend on addresses.
    const bool may_have_head = call_.skeleton == lambdajit_map || estimate.variant.mode.regroup;
    // The loop of a piece of a sum begins after the step that starts its total.
    const bool starts_apart = call_.skeleton == lambdajit_reduce && schedule.grain != 0 &&
                              last_.version->remarks.tuning[Knob::vectoriser] == loop_vectoriser;
    if (may_have_head && steps >= 4096 && !planner.verdict().has_effects)
      schedule.head =
          cpu::steps_to_alignment(kernel_->summary, planner.evaluation(), done_ + (starts_apart ? 1 : 0));

    const std::int64_t start = trial.wants_time() && last_.threads > 1 ? now() : 0;
    const std::int64_t time =
        run_steps({last_.version->entry, planner.evaluation().slots.data()}, schedule, steps);
    if (schedule_.standing != tune::Standing::challenger) record_jit_time(estimate, time, steps);
    trial.finish(start != 0 ? now() - start : time);
  }

  void run_on_cpu(Planner& planner) {
    schedule_ = {};
    if (last_.code == CodeChoice::jit && call_.skeleton > lambdajit_reduce && run_whole_in_jit_code(planner))
      return;
    const std::int64_t steps = slice_length(planner.time_per_step());
    if (last_.code == CodeChoice::jit) return run_steps_in_jit_code(planner, steps);

    const std::int64_t time = run_steps({}, {last_.threads, grain(steps, planner.time_per_step())}, steps);
    aot_steps_ += steps;
    aot_time_ += time;
    if (aot_time_ >= inline_time) kernel_->aot_time.fetch_add(time, std::memory_order_relaxed);
    // The first steps of a process are mostly cache misses, so a short sample does not count yet.
    if (done_ == call_.steps || aot_time_ >= 20 * microsecond) kernel_->aot_speed.record(time, steps);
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
    // Under exact maths a scan keeps its blocks on any number of threads.
    if (call_.skeleton == lambdajit_scan && settings_.math == math_mode::exact &&
        call_.policy >= lambdajit_unseq) {
      return lambdajit_scan_block;
    }
    if (fixed_grain_ != 0 || last_.threads == 1) return fixed_grain_;
    const double by_work = time_per_step > 0 && last_.placement != Placement::may_block
                               ? time_per_step * double(steps) / (piece_time * last_.threads)
                               : most_pieces_per_thread;
    const auto per_thread = std::int64_t(std::clamp<double>(by_work, 1, most_pieces_per_thread));
    std::int64_t grain = llvm::divideCeilSigned(steps, per_thread * last_.threads);
    if (last_.code == CodeChoice::jit) grain = round_up(grain, last_.version->remarks.steps_at_once);
    return grain >= 512 ? round_up(grain, 64) : grain;  // Whole vectors, and whole cache lines.
  }

  // Only the runtime can tell GPU memory from the host's.
  void withdraw_inline_calls() const {
    Kernel::of(embedded_).has_met_gpu_memory = true;
    std::atomic_ref(embedded_.state->inline_below).store(1, std::memory_order_relaxed);
  }

  // Lets later calls of this size skip the runtime.
  void grant_inline_calls() const {
    if (Kernel::of(embedded_).has_met_gpu_memory) return;
    const std::atomic_ref below(embedded_.state->inline_below);
    std::int64_t limit = below.load(std::memory_order_relaxed);
    const std::int64_t old_limit = limit;
    if (is_bounded(*call_.kernel)) {
      double time_per_step = estimated_time_per_step(*call_.kernel);
      if (kernel_->aot_speed.is_measured())
        time_per_step = std::min(time_per_step, kernel_->aot_speed.per_step());
      limit = std::max(limit, 1 + std::int64_t(inline_time / time_per_step));
    } else if (aot_steps_ == call_.steps && aot_time_ < inline_time) {
      // No larger than a size that was timed, since a step's loops often grow with the size.
      limit = std::max(limit, call_.steps + 1);
      std::atomic_ref(embedded_.state->credit).store(untimed_calls, std::memory_order_relaxed);
    } else {
      limit = std::min(limit, call_.steps);
    }
    if (limit != old_limit) below.store(limit, std::memory_order_relaxed);
  }

  std::string reason() const {
    std::string reason = reason_for(last_, call_, *kernel_, gpu_failure_);
    const auto elements = [&](std::int64_t steps) {
      return std::to_string(steps * (call_.elements / call_.steps));
    };
    if (last_.code == CodeChoice::jit && aot_steps_ > 0) {
      reason += ", which took over from ahead-of-time code at element " + elements(aot_steps_);
    }
    if (last_.device != device::cuda && gpu_steps_ > 0)
      reason += "; the GPU had finished " + elements(gpu_steps_) + " elements";
    return reason + radius_ + schedule_.remark();
  }

  lambdajit_call call_;  // With the newest descriptor of its kernel.
  const Settings& settings_;
  ProgramState& program_state_;
  // A call that an element makes belongs to no region.
  resident::Keeper* const keeper_ = resident::Keeper::offered;
  const llvm::SaveAndRestore<resident::Keeper*> withdrawn_{resident::Keeper::offered, nullptr};
  const lambdajit_kernel& embedded_;
  Kernel* kernel_;
  std::int64_t fixed_grain_ = 0;  // Under exact maths, the grouping of a reduction depends on its size alone.
  std::int64_t done_ = 0;
  std::int64_t aot_steps_ = 0;
  std::int64_t aot_time_ = 0;
  std::int64_t gpu_steps_ = 0;
  std::int64_t footprint_ = 0;
  std::string gpu_failure_;
  std::string radius_;
  Decision last_;
  tune::Schedule schedule_;
};

// Planning keeps its tables on the stack. Elements that wait for each other need it all the same.
bool has_little_stack(const lambdajit_call& call, const Settings& settings) {
  constexpr std::int64_t for_planning = 96 << 10;
  const auto here = reinterpret_cast<std::int64_t>(__builtin_frame_address(0));
  const Span stack = stack_of_this_thread();
  const bool may_block =
      call.policy == lambdajit_par && (call.kernel->flags & lambdajit_kernel_may_block) != 0;
  return here > stack.low && here - stack.low < for_planning && !may_block && settings.device != device::cuda;
}

[[gnu::noinline]] void run_on_little_stack(const lambdajit_call& call, const Settings& settings,
                                           ProgramState& program_state) {
  const std::int64_t start = now();
  program_state.lend_to([&] {
    if (call.skeleton > lambdajit_reduce) return call.run_whole(call.arguments, call.steps, call.total, 0);
    call.run(call.arguments, 0, call.steps, call.total, false);
  });
  if (settings.reports())
    report(settings, call, {device::serial, false, "the calling thread has little stack left", start});
}

[[gnu::noinline]] const char* run_planned(const lambdajit_call& call, const Settings& settings,
                                          ProgramState& program_state) {
  Call running(call, settings, program_state);
  if (!settings.verify) return running.run();
  return verify::run(call, settings, [&] { return verify::Ran{running.run(), running.ran_on()}; });
}

void run_parts(const lambdajit_call& call, const Settings& settings, ProgramState& program_state) {
  Outcome leading{device::serial, false, "", now()};
  const llvm::scope_exit tell([&] {
    if (leading.reason.empty()) leading.reason = "the call has too little work to share between threads";
    if (settings.reports()) report(settings, call, leading);
  });
  program_state.lend_to([&] { call.run_whole(call.arguments, call.steps, &leading, 0); });
}

// Of a kind that a later release has added.
void run_unknown(const lambdajit_call& call, const Settings& settings, ProgramState& program_state) {
  const Outcome outcome{device::serial, false, "it was built by a later LambdaJIT than this runtime", now()};
  program_state.lend_to([&] {
    if (call.run_whole != nullptr) return call.run_whole(call.arguments, call.steps, call.total, 0);
    if (call.run != nullptr) call.run(call.arguments, 0, call.steps, call.total, false);
  });
  lambdajit_call known = call;
  if (known.policy > lambdajit_par_unseq) known.policy = lambdajit_no_policy;
  if (settings.reports()) report(settings, known, outcome);
}

}  // namespace

void note_missed_gain(const GpuDecision& decision, Kernel& kernel, std::int64_t time) {
  if (decision.missed_share <= 0) return;
  const auto missed = std::int64_t(decision.missed_share * double(time));
  decision.gpu->missed_gain.fetch_add(missed, std::memory_order_relaxed);
  kernel.missed_gpu_gain.fetch_add(missed, std::memory_order_relaxed);
}

const char* run_call(const lambdajit_call& call, const Settings& settings) {
  ProgramState program_state;
  if (settings.error != nullptr) return settings.error;
  if (call.skeleton > lambdajit_parts || call.policy > lambdajit_par_unseq) {
    run_unknown(call, settings, program_state);
    return nullptr;
  }
  if (settings.device == device::cuda) {
    if (const char* error = Gpu::numbered(settings.cuda_index).require()) return error;
  }
  if (call.skeleton != lambdajit_in_order && call.skeleton != lambdajit_parts) {
    if (resident::Keeper::offered != nullptr || !has_little_stack(call, settings))
      return run_planned(call, settings, program_state);
    run_on_little_stack(call, settings, program_state);
    return nullptr;
  }

  std::atomic_ref(call.kernel->state->inline_below).store(1, std::memory_order_relaxed);
  if (call.skeleton == lambdajit_parts) {
    run_parts(call, settings, program_state);
  } else if (settings.reports()) {
    report(settings, call, {device::serial, false, call.why_in_order, now()});
  }
  return nullptr;
}

}  // namespace lambdajit
