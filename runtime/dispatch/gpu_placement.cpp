// Whether a call runs on the GPU. As with compiling, CUDA is started only once calls have lost, or are about
// to lose, as much time without it as starting takes.
#include "runtime/cpu/threads.hpp"
#include "runtime/dispatch/planner.hpp"
#include "runtime/resident/keeper.hpp"
#include "runtime/stencil/schedule.hpp"
#include "runtime/support/clock.hpp"

namespace lambdajit {
namespace {

constexpr double start_time = 400 * millisecond;
constexpr double compile_time = 80 * millisecond;
// Before anything is measured, only a clear gain counts.
constexpr double clear_gain = 0.7;
constexpr int most_failures = 3;

// It strikes after two seconds or more, and ends CUDA for the whole process. So this takes the GPU for a
// small one, whose threads are each far slower than a core.
bool may_meet_watchdog(double core_time, double step_time) {
  return core_time / 2 + 100 * step_time > 1000 * millisecond;
}

}  // namespace

std::optional<GpuChoice> Planner::why_not_gpu() {
  if (gpu_has_failed_) return GpuChoice::run_failed;
  if (why_in_order(may_use_jit_)) return GpuChoice::in_order;
  if (!may_use_jit_) return GpuChoice::no_jit_code;
  if (verdict_->against_footprints.kind != Obstacle::none) decision_.obstacle = verdict_->against_footprints;
  if (!verdict_->footprints_hold) return GpuChoice::obstacle;

  const Summary& summary = kernel_.summary;
  const Mode wanted = mode();
  if (wanted.no_folding) return GpuChoice::rounding_mode;
  if (summary.bases.size() > cuda::most_bases) return GpuChoice::too_many_arrays;
  if (residence_.on_another_device) return GpuChoice::other_device;
  if (residence_.is_beyond_host && (call_.flags & lambdajit_call_has_rest) != 0)
    return GpuChoice::rest_on_host;
  if (!settings_.forces_device()) {
    if (evaluation_->reached_effect != absent) return GpuChoice::atomics;
    const bool groups = call_.skeleton == lambdajit_reduce || call_.skeleton == lambdajit_scan;
    if (groups && is_vouched() && !wanted.regroup) return GpuChoice::exact_grouping;
  }
  survey_.emplace(summary, *evaluation_, residence_.bases, verdict_->independent());
  decision_.gpu.access = survey_->unknown_access;
  if (survey_->unknown_access != absent) return GpuChoice::unknown_footprint;
  decision_.gpu.work = {call_.steps - begin_, survey_->bytes};
  if (data_.keeper != nullptr && !data_.keeper->has_failed() && residence_.bases == 0) {
    reach_ = std::make_unique<resident::Reach>(summary, *evaluation_, *verdict_, call_);
    decision_.gpu.can_stay = reach_->is_known && reach_->can_stay;
  }
  return std::nullopt;
}

void Planner::keep_arrays_there() {
  GpuDecision& gpu = decision_.gpu;
  gpu.stays = true;
  gpu.resident = reach_->arrays;
  gpu.work.bytes = 0;
  survey_.emplace(kernel_.summary, *evaluation_, gpu.resident, verdict_->independent());
}

// With the copies that this call has to answer for. Also settles whether its arrays would stay.
double Planner::time_on_gpu(double cpu_time) {
  GpuDecision& choice = decision_.gpu;
  const auto estimate = [&](bool arrays_stay) {
    static const GpuCost unknown;
    const GpuCost* known = kernel_.gpu_cost_if_any(arrays_stay);
    GpuWork work = choice.work;
    if (arrays_stay) work.bytes = 0;
    return known != nullptr ? known->estimate(work, choice.gpu->link)
                            : unknown.estimate(work, choice.gpu->link) / clear_gain;
  };
  const double per_byte = GpuCost::time_per_byte(choice.gpu->link);
  if (!choice.can_stay) return estimate(false) + per_byte * double(data_.bytes_there);

  resident::Account& account = data_.keeper->account;
  const double time = estimate(true);
  if (begin_ == 0)
    account.add(kernel_.led_gainful_region, cpu_time - time, reach_->needed, reach_->array_writes, per_byte);
  if (!account.pays() && data_.bytes_there == 0) return estimate(false);
  keep_arrays_there();
  return time + (account.pays() ? 0 : per_byte * double(data_.keeper->bytes_to_run_there(*reach_)));
}

GpuChoice Planner::choose_gpu_version(bool pays) {
  GpuDecision& gpu = decision_.gpu;
  Mode wanted = mode();
  wanted.stable = Stable::all;  // Also with atomics, as the device has a copy of its own.
  wanted.marked = survey_->marked;
  if (call_.skeleton == lambdajit_select)
    wanted.sources = cuda::same_as_source(kernel_.summary, *evaluation_, gpu.resident);
  wanted.stencil = stencil::mode_of(*evaluation_, /*on_gpu=*/true);
  wanted.may_reserve = settings_.forces_device();
  wanted.own_maths = wanted.own_maths || settings_.forces_device();
  gpu.version = as_pinned(kernel_.version_for(
      *gpu.gpu->device->backend, {kernel_.summary, *evaluation_, *verdict_, wanted, survey_->aligned}));
  if (gpu.version == nullptr) return GpuChoice::too_many_versions;
  const bool was_asked = gpu.version->state == State::working;
  const State state =
      ask_for(*gpu.version, settings_.forces_device() || settings_.jit == jit_mode::always, pays);
  if (state == State::working && !was_asked) gpu.gpu->await_at_exit(*gpu.version);
  switch (state) {
    case State::ready: break;
    case State::failed: return GpuChoice::compiler_failed;
    case State::working: return GpuChoice::being_prepared;
    default: return GpuChoice::not_worth_it;
  }
  decision_.device = device::cuda;
  decision_.code = CodeChoice::jit;
  decision_.placement = is_vouched() ? Placement::vouched : Placement::proven;
  decision_.threads =
      settings_.threads > 0 ? settings_.threads : cpu::available_threads();  // They stage copies.
  decision_.provisional = false;
  return settings_.forces_device() ? GpuChoice::forced : GpuChoice::faster;
}

void Planner::force_gpu() {
  GpuDecision& gpu = decision_.gpu;
  const std::optional<GpuChoice> refusal = why_not_gpu();
  gpu.resident = residence_.bases;
  gpu.is_beyond_host = residence_.is_beyond_host;
  if (gpu.can_stay) keep_arrays_there();
  gpu.choice = refusal ? *refusal : choose_gpu_version(true);
  if (decision_.device == device::cuda) return;
  const bool knows_all = verdict_ && verdict_->footprints_hold;
  const cuda::CurrentContext current(*gpu.gpu->device);
  // A kernel that failed may have changed managed memory already.
  gpu.is_required = gpu.is_beyond_host || (gpu_has_failed_ && residence_.bases != 0) ||
                    (!knows_all && cuda::mentions_device_memory(call_));
  if (gpu.is_required) decision_.placement = why_in_order(true).value_or(Placement::vouched);
}

void Planner::consider_gpu() {
  const double core_time = time_per_step() * double(call_.steps - begin_);
  const double cpu_time = core_time / decision_.threads;
  const bool follows_data = data_.bytes_there > 0;
  if (cpu_time < GpuCost::least_time && !follows_data) return;
  GpuDecision& choice = decision_.gpu;
  Gpu& gpu = *(choice.gpu = &Gpu::numbered(settings_.cuda_index));
  const auto choose = [&] {
    if (gpu.state == State::failed || gpu.belongs_to_parent()) return GpuChoice::unavailable;
    if (gpu.state == State::not_cached) return GpuChoice::exclusive;
    if (const std::optional<GpuChoice> refusal = why_not_gpu()) return *refusal;
    if (gpu.state == State::ready && gpu.device->has_watchdog &&
        may_meet_watchdog(core_time, time_per_step()))
      return GpuChoice::watchdog;
    if (kernel_.gpu_failures >= most_failures) return GpuChoice::keeps_failing;

    choice.work.core_time = core_time;
    const double fetch_time =
        follows_data ? GpuCost::least_time + GpuCost::time_per_byte(gpu.link) * double(data_.bytes_there) : 0;
    const double gain = cpu_time + fetch_time - time_on_gpu(cpu_time);
    if (gain <= 0) return GpuChoice::slower;
    if (follows_data) return choose_gpu_version(true);
    if (!decision_.version->speed.is_measured()) {  // The gain is over ahead-of-time code, so far.
      decision_.provisional = gain >= compile_time;
      return GpuChoice::not_worth_it;
    }

    choice.missed_share = gain / core_time;
    if (gpu.state == State::unasked && double(gpu.missed_gain) + gain >= start_time) gpu.ask_to_start(false);
    const State state = gpu.state;
    if (state != State::ready)
      return state == State::working ? GpuChoice::being_prepared : GpuChoice::not_worth_it;
    return choose_gpu_version(double(kernel_.missed_gpu_gain) + gain >= compile_time);
  };
  choice.choice = choose();
  if (choice.choice == GpuChoice::being_prepared) decision_.provisional = true;
}

}  // namespace lambdajit
