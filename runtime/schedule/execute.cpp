// A call goes forward in legs, each with a plan of its own, and feeds the measured time back. Mostly one leg
// does it all. But while a plan is provisional its legs are short, so that a long first call moves to better
// code as soon as that is ready, and the tuner may cut out a leg to time a rival on.
#include "runtime/schedule/execute.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/MathExtras.h>

#include "runtime/base/guest.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/program_state.hpp"
#include "runtime/schedule/detours.hpp"
#include "runtime/schedule/inline_calls.hpp"
#include "runtime/schedule/narrator.hpp"
#include "runtime/schedule/plan/reason.hpp"
#include "runtime/schedule/prepare.hpp"
#include "runtime/schedule/report.hpp"
#include "runtime/schedule/resident/arrays.hpp"
#include "runtime/schedule/tune/trial.hpp"

namespace lambdajit {
namespace {

constexpr double slice_time = 300 * microsecond;
// Workers that have started stand idle until the slice ends.
constexpr double slice_time_alone = 50 * microsecond;
constexpr std::int64_t rows_in_slice = 32;
constexpr double gain_beyond_noise = 1.25;

class Execution {
 public:
  Execution(const lambdajit_call& given, const Settings& settings, const Surroundings& surroundings,
            ProgramState& program_state)
      : call_(given, settings, surroundings), program_state_(program_state) {
    if (settings.reports()) narrator_.emplace(call_);
  }

  Ran run() {
    const lambdajit_call& abi = call_.abi;
    bool is_refused = false;
    // Also when an element throws.
    const llvm::scope_exit tell([&] {
      if (narrator_ && !is_refused) narrator_->report(device_, detours_.remedied_steps);
    });
    while (call_.done < abi.steps) {
      Plan plan = next_plan();
      if (call_.bound != nullptr && call_.bound->residence.is_beyond_host) withdraw_inline_calls(call_);
      is_refused = plan.gpu.is_required;
      if (is_refused) {
        return {intern(site_of(abi) + ": the call uses GPU memory, but cannot run on the GPU: " +
                       why_not_on_gpu(call_, plan))};
      }
      run_leg(plan);
    }
    // The last leg alone may have had the cheapest elements.
    if (legs_ > 1 && first_code_ != nullptr && first_code_steps_ == abi.steps)
      first_code_->speed.record(busy_, abi.steps);
    if (abi.steps != 0) detours_.after_call(call_);
    if (abi.steps != 0) allow_inline_calls(call_, is_own_and_alone_ ? busy_ : never);
    return {nullptr, device_};
  }

 private:
  // This may be a later part of an algorithm, which an exception would leave half done.
  Plan next_plan() try { return prepare(call_); } catch (const std::bad_alloc&) {
    // On a GPU, the data may lie where the host cannot reach it.
    if (call_.forced_gpu != nullptr || call_.kernel == nullptr) throw;
    call_.bound = nullptr;
    if (ResidentArrays* resident = call_.surroundings.resident) resident->settle(all_memory);
    return {.version = &call_.kernel->own, .placement = Placement::no_memory, .code = CodeChoice::no_memory};
  }

  std::int64_t longest_leg(const Plan& plan) const {
    const std::int64_t left = call_.steps_left();
    if (call_.detour != 0) return std::min(call_.detour, left);
    if (!plan.is_provisional) return left;
    // It may be a long time until the next look, with only a few long steps to share.
    const bool awaits_workers = plan.placement == Placement::awaits_workers;
    const double fewest_steps = awaits_workers ? 1 : 4;
    const double time = awaits_workers ? slice_time_alone : slice_time;
    const double per_step = call_.time_per_step(*plan.version);
    double wanted =
        per_step == 0 ? double(1 + 7 * call_.done) : plan.threads * std::max(time / per_step, fewest_steps);
    if (call_.has_remedy() && plan.version->kind != Code::own)
      wanted = std::max(wanted, double(4 * steps_for_an_entry * call_.remedy.table_entries));
    // The first rows of a triangle say little about those far ahead.
    const bool may_grow = !is_bounded(*call_.abi.kernel);
    if (may_grow && per_step != 0 && call_.done != 0 && !call_.has_remedy())
      wanted = std::min(wanted, std::max(3 * double(call_.done), plan.threads * fewest_steps));
    if (call_.bound != nullptr && per_step != 0 && !may_grow &&
        !call_.bound->evaluation.grid_prints.empty())  // Rows enough for tiles.
      wanted = std::max(wanted, std::min(8 * wanted, double(plan.threads * rows_in_slice *
                                                            call_.bound->evaluation.grid_extents[0])));
    if (1.5 * wanted >= double(left)) return left;
    const std::int64_t unit =
        call_.fixed_grain() != 0 ? call_.fixed_grain() : plan.version->remarks.steps_at_once * plan.threads;
    return std::min<std::int64_t>(llvm::alignTo(std::uint64_t(wanted), unit), left);
  }

  void run_leg(Plan& plan) {
    ResidentArrays* resident = call_.surroundings.resident;
    const bool stays = plan.device == device::cuda && plan.gpu.stays;
    if (resident != nullptr && !stays)
      resident->lend(/*keeps_off_gpu=*/!plan.gpu.can_stay && plan.placement != Placement::too_small);

    const auto offer = [&] {
      return plan.version->kind == Code::jit
                 ? plan.version->device.offer(task_of(call_, plan, call_.steps_left()))
                 : tune::Choices();
    };
    Version& estimate = *plan.version;
    if (call_.done == 0) call_.stands_for *= calls_that_it_stands_for(call_);
    tune::Trial trial({call_, plan, longest_leg(plan)}, offer);
    const tune::Schedule& schedule = trial.schedule();
    reschedule(call_, plan, *schedule.version, schedule.tuning, schedule.standing == tune::Standing::pinned);
    // Its buffers come from the program's `operator new`, which oneTBB calls as it starts.
    if (plan.version->kind == Code::own && !call_.skeleton.is_sliceable && call_.abi.policy < lambdajit_par)
      call_.worker_start.finish();
    const bool is_aside = call_.detour != 0 && 2 * detours_.remedied_steps > call_.done + trial.steps();
    if (narrator_ && !is_aside) narrator_->describe(plan, schedule);
    if ((!trial.is_rival() || call_.done == 0) && !is_aside) device_ = plan.device;

    const Task task = task_of(call_, plan, trial.steps());
    const std::int64_t start =
        plan.device == device::cuda || (plan.threads > 1 && trial.wants_time()) ? now() : 0;
    const Progress progress =
        stays ? resident->run(*plan.gpu.gpu->device, task, call_, plan.gpu.in_region->reach)
        : plan.device == device::cuda
            ? plan.version->device.run(task)
            : program_state_.lend_to([&] { return plan.version->device.run(task); });
    const std::int64_t time = start != 0 ? now() - start : progress.busy;
    const std::int64_t steps = progress.done - std::exchange(call_.done, progress.done);
    if (narrator_) narrator_->count(plan, estimate.kind, trial.is_rival(), progress, steps);
    if (plan.device == device::cuda) return learn_from_gpu(plan, progress, steps, time, trial);

    call_.trouble = progress.trouble;
    call_.detour = detours_.after_leg(call_, task, progress);
    if (progress.trouble != Progress::none) {
      is_own_and_alone_ = is_own_and_alone_ && steps == 0;
      if (steps != 0) record_time(call_, plan, progress.busy, steps >= 8 * progress.detour ? steps : 0);
      return;
    }
    // A search has only gone as far as its match.
    const std::int64_t worked = call_.skeleton.ends_early
                                    ? std::min(*static_cast<const std::int64_t*>(call_.abi.total) + 1, steps)
                                    : steps;
    const bool could_be_inline = plan.version->kind == Code::own && plan.threads == 1;
    const bool needs_no_proof = could_be_inline || (plan.version->kind == Code::own && call_.is_vouched());
    const double planning = call_.kernel->proof_rest.planning.per_step();
    trial.finish(time, worked, could_be_inline ? 0 : cost::dispatch + (needs_no_proof ? 0 : planning));
    is_own_and_alone_ = is_own_and_alone_ && could_be_inline && !trial.is_duelling();
    // The next call may be independent, so one that is not must have been dear to prove.
    const bool is_settled = plan.code == CodeChoice::measured || is_vouched_without_rival(plan) ||
                            (plan.placement == Placement::dependent && 4 * planning > double(time));
    if (needs_no_proof && is_settled && call_.bound != nullptr && steps == call_.abi.steps &&
        !trial.is_duelling() && call_.is_left_to_choose())
      call_.kernel->proof_rest.begin(steps, time, {plan.code, std::uint8_t(plan.tuning[Knob::threads])});
    busy_ += progress.busy;
    if (legs_++ == 0) first_code_ = plan.version;
    if (plan.version == first_code_) first_code_steps_ += steps;
    // The first steps of a process are mostly cache misses, so a short sample does not count yet.
    const bool is_sample = call_.done == call_.abi.steps || progress.busy >= 20 * microsecond;
    // The estimate's speed stands for that of its tuned versions.
    if (plan.version->kind == estimate.kind) plan.version = &estimate;
    record_time(call_, plan, progress.busy,
                is_sample && !(trial.is_rival() && plan.version == &estimate) ? worked : 0);
  }

  bool is_vouched_without_rival(const Plan& plan) const {
    return call_.is_vouched() && plan.built == nullptr && !plan.is_provisional &&
           (plan.code == CodeChoice::not_worth_it || plan.code == CodeChoice::gained_nothing);
  }

  void learn_from_gpu(const Plan& plan, const Progress& progress, std::int64_t steps, std::int64_t time,
                      tune::Trial& trial) {
    is_own_and_alone_ = false;
    call_.gpu_failure = progress.message;
    if (progress.trouble != Progress::none) {
      ++call_.kernel->gpu_failures;
    } else if (!progress.is_cold) {
      if ((plan.gpu.resident == 0 || plan.gpu.stays) && !trial.is_rival())
        call_.kernel->gpu_cost(plan.gpu.stays).record(plan.gpu.work, time, plan.gpu.gpu->link);
      trial.finish(time, steps);
      call_.kernel->memory.add_time(time, call_.settings);
    }
  }

  Call call_;
  ProgramState& program_state_;
  std::optional<Narrator> narrator_;
  device device_ = device::serial;
  Detours detours_;
  int legs_ = 0;
  std::int64_t busy_ = 0;
  Version* first_code_ = nullptr;
  std::int64_t first_code_steps_ = 0;
  bool is_own_and_alone_ = true;
};

[[gnu::noinline]] Ran run_planned(const lambdajit_call& call, const Settings& settings,
                                  const Surroundings& surroundings, ProgramState& program_state) {
  return Execution(call, settings, surroundings, program_state).run();
}

// Planning keeps its tables on the stack. Elements that wait for each other need it all the same.
bool has_little_stack(const lambdajit_call& call, const Settings& settings) {
  constexpr std::int64_t for_planning = 96 << 10;
  const bool may_block =
      call.policy == lambdajit_par && (call.kernel->flags & lambdajit_kernel_may_block) != 0;
  return stack_left().value_or(for_planning) < for_planning && !may_block && settings.device != device::cuda;
}

[[gnu::noinline]] void run_on_little_stack(const lambdajit_call& call, const Settings& settings,
                                           ProgramState& program_state) {
  const std::int64_t start = now();
  program_state.lend_to([&] {
    if (!skeleton_of(call).is_sliceable) return call.run_whole(call.arguments, call.steps, call.total, 0);
    call.run(call.arguments, 0, call.steps, call.total, false);
  });
  if (settings.reports()) report(settings, call, in_order("the calling thread has little stack left", start));
}

void run_parts(const lambdajit_call& call, const Settings& settings, ProgramState& program_state) {
  Outcome leading{.start = now()};
  const llvm::scope_exit tell([&] {
    if (leading.why.empty()) leading.why = too_small();
    if (settings.reports()) report(settings, call, leading);
  });
  program_state.lend_to([&] { call.run_whole(call.arguments, call.steps, &leading, 0); });
}

}  // namespace

Task task_of(const Call& call, const Plan& plan, std::int64_t steps) {
  Task task{.call = call.abi,
            .code = *plan.version,
            .bound = plan.version->kind != Code::own ? call.bound : nullptr,
            .begin = call.done,
            .end = call.done + steps,
            .threads = plan.threads,
            .tuning = plan.tuning,
            .time_per_step = call.time_per_step(*plan.version),
            .fixed_grain = call.fixed_grain(),
            .may_block = plan.placement == Placement::may_block,
            .streams = plan.version->kind == Code::built && plan.built_streams,
            .remedy = call.has_remedy() && plan.version->kind != Code::own ? &call.remedy : nullptr,
            .trace = call.settings.trace,
            .resident = plan.gpu.resident};
  if (task.bound == nullptr) return task;
  task.slots = task.bound->evaluation.slots;
  task.radius = task.bound->evaluation.radius;
  return task;
}

// With no steps, the time counts but says nothing about the speed.
void record_time(const Call& call, const Plan& plan, std::int64_t busy, std::int64_t steps) {
  Kernel& kernel = *call.kernel;
  if (steps != 0) plan.version->speed.record(busy, steps);
  if (steps != 0 && plan.threads == 1) plan.version->speed_alone.record(busy, steps);
  if (busy < cost::inline_time) return;
  const std::int64_t calls = calls_that_it_stands_for(call);
  kernel.memory.add_time(busy * calls, call.settings);
  const int own_threads =
      call.abi.policy >= lambdajit_par ? 1 : plan.threads;  // What the library would leave idle.
  const double own_time =
      plan.version->kind != Code::own && kernel.own.speed.is_measured() &&
              kernel.own.speed.per_step() > gain_beyond_noise * plan.version->speed.per_step()
          ? kernel.own.speed.per_step() * double(steps)
          : double(busy);
  cost::note_call(double(busy * calls), own_time * own_threads - double(busy));
  if ((plan.can_share || plan.threads > 1) && busy >= 10 * microsecond) cost::note_demand_for_threads();
  if (plan.gpu.missed_share <= 0) return;
  const auto missed = std::int64_t(plan.gpu.missed_share * double(busy));
  plan.gpu.gpu->missed_gain.fetch_add(missed, std::memory_order_relaxed);
  kernel.missed_gpu_gain.fetch_add(missed, std::memory_order_relaxed);
}

Ran run_call(const lambdajit_call& call, const Settings& settings, const Surroundings& surroundings) {
  ProgramState program_state;
  if (settings.error != nullptr) return {settings.error};
  if (settings.device == device::cuda) {
    if (const char* error = KnownGpu::numbered(settings.cuda_index).require()) return {error};
  }
  if (skeleton_of(call).has_steps) {
    if (surroundings.resident != nullptr || !has_little_stack(call, settings))
      return run_planned(call, settings, surroundings, program_state);
    run_on_little_stack(call, settings, program_state);
    return {};
  }

  std::atomic_ref(call.kernel->state->inline_below).store(1, std::memory_order_relaxed);
  if (call.skeleton == lambdajit_parts) {
    run_parts(call, settings, program_state);
  } else if (settings.reports() && call.total != nullptr) {
    *static_cast<std::int64_t*>(call.total) = now();
  } else if (settings.reports()) {
    report(settings, call, in_order(call.why_in_order, now()));
  }
  return {};
}

void end_in_order(const lambdajit_call& call, const Settings& settings) {
  const ProgramState program_state;
  if (settings.reports())
    report(settings, call, in_order(call.why_in_order, *static_cast<const std::int64_t*>(call.total)));
}

}  // namespace lambdajit
