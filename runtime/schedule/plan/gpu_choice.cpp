// Whether a call runs on the GPU. Its driver is started only once calls have lost, or are about to lose, as
// much time without it as starting takes.
#include "runtime/proof/copies.hpp"
#include "runtime/proof/stencil_geometry.hpp"
#include "runtime/schedule/plan/choices.hpp"
#include "runtime/schedule/resident/arrays.hpp"

namespace lambdajit {
namespace {

// Before anything is measured, only a clear gain counts.
constexpr double clear_gain = 0.7;
constexpr int most_failures = 3;

// It strikes after two seconds or more, and ends CUDA for the whole process. So this takes the GPU for a
// small one, whose threads are each far slower than a core.
bool may_meet_watchdog(double core_time, double step_time) {
  return core_time / 2 + 100 * step_time > 1000 * millisecond;
}

class GpuChooser {
 public:
  GpuChooser(const Call& call, Plan& plan) : call_(call), plan_(plan), gpu_(plan.gpu) {}

  void force(bool may_use_jit) {
    gpu_.gpu = call_.forced_gpu;
    const Residence residence = call_.bound != nullptr ? call_.bound->residence : Residence();
    const std::optional<GpuChoice> refusal = why_not(may_use_jit);
    gpu_.resident = residence.bases;
    if (gpu_.can_stay) keep_arrays_there();
    gpu_.choice = refusal ? *refusal : choose_version(true);
    if (plan_.device == device::cuda || plan_.need) return;
    const bool knows_all = call_.bound != nullptr && call_.verdict().footprints_hold;
    // A kernel that failed may have changed managed memory already.
    gpu_.is_required = residence.is_beyond_host || (!call_.gpu_failure.empty() && residence.bases != 0) ||
                       (!knows_all && gpu_.gpu->device->is_named_by(call_.abi));
    if (gpu_.is_required) plan_.placement = why_in_order(call_, plan_, true).value_or(Placement::vouched);
  }

  GpuChoice consider(double core_time) {
    KnownGpu& gpu = *(gpu_.gpu = &KnownGpu::numbered(call_.settings.cuda_index));
    const Job::State state = gpu.state;
    if (state == Job::failed || gpu.belongs_to_parent()) return GpuChoice::unavailable;
    if (state == Job::put_off) return GpuChoice::exclusive;
    if (const std::optional<GpuChoice> refusal = why_not(true)) return *refusal;
    if (state == Job::ready && gpu.device->has_watchdog &&
        may_meet_watchdog(core_time, call_.time_per_step(*plan_.version)))
      return GpuChoice::watchdog;
    if (call_.kernel->gpu_failures >= most_failures) return GpuChoice::keeps_failing;

    gpu_.work.core_time = core_time;
    const bool follows_data = call_.bytes_on_gpu > 0;
    const double cpu_time = core_time / plan_.threads;
    const double fetch_time =
        follows_data ? GpuCost::least_time + GpuCost::time_per_byte(gpu.link) * double(call_.bytes_on_gpu)
                     : 0;
    const double gain = cpu_time + fetch_time - time_there(cpu_time);
    std::atomic<bool>& has_gained = call_.kernel->memory.gains_on_gpu;
    if (state == Job::ready && !follows_data && plan_.version->speed.is_measured() && !gpu_.can_stay)
      has_gained = gain > 0;
    // Then the calls of an earlier run count as sure to come.
    const bool is_known_to_pay = has_gained || (gpu_.can_stay && call_.kernel->memory.led_gainful_region);
    if (gain <= 0) return GpuChoice::slower;
    if (follows_data) return choose_version(true);
    const double price = cost::compiling(*call_.abi.kernel) + GpuCost::assembling;
    if (!plan_.version->speed.is_measured()) {  // The gain is over slower code, so far.
      plan_.is_provisional = plan_.is_provisional || gain >= price;
      return GpuChoice::not_worth_it;
    }

    gpu_.missed_share = gain / core_time;
    const double coming =
        is_known_to_pay ? gpu_.missed_share * double(call_.kernel->memory.longest_run()) : gain;
    if (state == Job::unasked &&
        cost::pays(cost::starting_gpu, 1, double(gpu.missed_gain), std::max(gain, coming)))
      plan_.need = {Need::gpu};
    if (state != Job::ready)
      return state == Job::working ? GpuChoice::being_prepared : GpuChoice::not_worth_it;
    return choose_version(
        cost::pays(price, 1, double(call_.kernel->missed_gpu_gain), std::max(gain, coming)));
  }

 private:
  std::optional<GpuChoice> why_not(bool may_use_jit) {
    if (!call_.gpu_failure.empty()) return GpuChoice::run_failed;
    if (why_in_order(call_, plan_, may_use_jit)) return GpuChoice::in_order;
    if (!may_use_jit) return GpuChoice::no_jit_code;
    BoundCall& bound = *call_.bound;
    if (bound.verdict.against_footprints.kind != Obstacle::none)
      plan_.obstacle = bound.verdict.against_footprints;
    // What a step has written to the program's own GPU memory could not be taken back.
    const bool stops = bound.verdict.stops_at_effects && bound.residence.bases == 0;
    if ((call_.abi.flags & lambdajit_call_owning) != 0) return GpuChoice::owning_values;
    if (!bound.verdict.footprints_hold && !stops) return GpuChoice::obstacle;

    const Mode mode = mode_of(call_);
    if (mode.no_folding) return GpuChoice::rounding_mode;
    if (bound.summary.bases.size() > most_bases) return GpuChoice::too_many_arrays;
    if (bound.residence.on_another_device) return GpuChoice::other_device;
    if (bound.residence.is_beyond_host && (call_.abi.flags & lambdajit_call_has_rest) != 0)
      return GpuChoice::rest_on_host;
    if (!call_.settings.forces_device()) {
      if (bound.evaluation.reached_effect != absent && !stops) return GpuChoice::atomics;
      if (call_.skeleton.sums && call_.abi.policy >= lambdajit_par && !mode.regroup)
        return GpuChoice::exact_grouping;
    }
    copies_.emplace(bound.summary, bound.evaluation, bound.residence.bases, bound.verdict.independent());
    gpu_.access = copies_->unknown_access;
    if (gpu_.access != absent) return GpuChoice::unknown_footprint;
    gpu_.work = {call_.steps_left(), copies_->bytes};
    const ResidentArrays* resident = call_.surroundings.resident;
    if (resident != nullptr && !resident->has_failed() && bound.residence.bases == 0 && !call_.has_remedy()) {
      gpu_.in_region = std::make_shared<GpuPlan::InRegion>(Reach(bound, call_.abi), resident->account);
      gpu_.can_stay = gpu_.in_region->reach.is_known && gpu_.in_region->reach.can_stay;
    }
    return std::nullopt;
  }

  void keep_arrays_there() {
    gpu_.stays = true;
    gpu_.resident = gpu_.in_region->reach.arrays;
    gpu_.work.bytes = 0;
    copies_.emplace(call_.bound->summary, call_.bound->evaluation, gpu_.resident,
                    call_.verdict().independent());
  }

  // With the copies that this call has to answer for. Also settles whether its arrays would stay.
  double time_there(double cpu_time) {
    const Speed& link = gpu_.gpu->link;
    const auto estimate = [&](bool arrays_stay) {
      static const GpuCost unknown;
      const GpuCost* known = call_.kernel->gpu_cost_if_any(arrays_stay);
      GpuWork work = gpu_.work;
      if (arrays_stay) work.bytes = 0;
      return known != nullptr ? known->estimate(work, link) : unknown.estimate(work, link) / clear_gain;
    };
    const double per_byte = GpuCost::time_per_byte(link);
    if (!gpu_.can_stay) return estimate(false) + per_byte * double(call_.bytes_on_gpu);

    auto& [reach, account] = *gpu_.in_region;
    const double time = estimate(true);
    if (call_.done == 0)
      account.add(call_.kernel->memory.led_gainful_region, cpu_time - time, reach.needed, reach.array_writes,
                  per_byte);
    if (!account.pays() && call_.bytes_on_gpu == 0) return estimate(false);
    keep_arrays_there();
    return time +
           (account.pays() ? 0 : per_byte * double(call_.surroundings.resident->bytes_to_run_there(reach)));
  }

  GpuChoice choose_version(bool pays) {
    const bool is_forced = call_.settings.forces_device();
    const BoundCall& bound = *call_.bound;
    Mode mode = mode_of(call_);
    mode.stable = Stable::all;  // Also with atomics, as the device has a copy of its own.
    mode.keeps_effects = bound.verdict.stops_at_effects;
    mode.marked = copies_->marked;
    if (call_.abi.skeleton == lambdajit_select)
      mode.sources = same_as_source(bound.summary, bound.evaluation, gpu_.resident);
    mode.stencil = stencil::mode_of(bound.evaluation, /*on_gpu=*/true);
    mode.may_reserve = is_forced;
    mode.own_maths = mode.own_maths || is_forced;
    gpu_.version = find_version(call_, plan_, *gpu_.gpu->device, {&bound, mode, copies_->aligned});
    if (gpu_.version == nullptr) return GpuChoice::too_many_versions;
    if (gpu_.version->state != Job::ready) {
      const bool waits = is_forced || call_.settings.jit == jit_mode::always;
      ask_for(call_, plan_, *gpu_.version, waits ? Need::required : Need::no_hurry, waits || pays, true);
      const Job::State state = gpu_.version->state;
      return state == Job::failed    ? GpuChoice::compiler_failed
             : state == Job::put_off ? GpuChoice::not_worth_it
                                     : GpuChoice::being_prepared;
    }
    plan_.version = gpu_.version;
    plan_.device = device::cuda;
    plan_.code = CodeChoice::jit;
    plan_.placement = call_.has_remedy() ? Placement::remedied_on_gpu
                      : call_.abi.policy >= lambdajit_par && !call_.surroundings.is_proven
                          ? Placement::vouched
                          : Placement::proven;
    plan_.threads = call_.settings.most_threads();
    plan_.can_share = plan_.is_provisional = false;
    return is_forced ? GpuChoice::forced : GpuChoice::faster;
  }

  const Call& call_;
  Plan& plan_;
  GpuPlan& gpu_;
  std::optional<Copies> copies_;
};

}  // namespace

void force_gpu(const Call& call, Plan& plan, bool may_use_jit) { GpuChooser(call, plan).force(may_use_jit); }

void consider_gpu(const Call& call, Plan& plan) {
  const double core_time = call.time_per_step(*plan.version) * double(call.steps_left());
  if (core_time / plan.threads < GpuCost::least_time && call.bytes_on_gpu == 0) return;
  plan.gpu.choice = GpuChooser(call, plan).consider(core_time);
  if (plan.gpu.choice == GpuChoice::being_prepared) plan.is_provisional = true;
}

}  // namespace lambdajit
