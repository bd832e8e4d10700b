// Which code a call runs, and whether better code is worth making.
#include <xmmintrin.h>

#include <cfenv>
#include <cmath>
#include <limits>

#include "runtime/proof/stencil_geometry.hpp"
#include "runtime/proof/traffic.hpp"
#include "runtime/schedule/callees/successor.hpp"
#include "runtime/schedule/plan/choices.hpp"

namespace lambdajit {
namespace {

// On Zen 4, a scan whose data just fills the cache takes 1.0 ms with streaming stores and 1.4 ms without.
constexpr double cache_for_a_scan = 0.9;
constexpr double cache_for_a_map = 1.5;

bool has_default_rounding() {
  constexpr unsigned denormals_are_zero = 0x40;
  return (_mm_getcsr() & (_MM_ROUND_MASK | _MM_FLUSH_ZERO_MASK | denormals_are_zero)) == 0;
}

bool has_unmasked_trap() { return (~_mm_getcsr() & _MM_MASK_MASK) != 0 || fegetexcept() != 0; }

// The time that the steps left are sure to take in this code.
double coming_time(const Call& call, const Version& version) {
  return call.skeleton.ends_early ? 0 : call.time_per_step(version) * double(call.steps_left());
}

// Whether a run of the program is long enough to be worth this price each time.
bool run_pays(const Call& call, const Plan& plan, double price, double share = cost::likely_gain) {
  return cost::pays(price, share, double(call.kernel->memory.longest_run()),
                    coming_time(call, *plan.version));
}

// A call that runs as a whole cannot move to better code on its way, so a long one waits for that.
Need::Urgency urgency_for(const Call& call, const Plan& plan, double price) {
  if (call.settings.jit == jit_mode::always) return Need::required;
  return !call.skeleton.is_sliceable && coming_time(call, *plan.version) >= 10 * price ? Need::worth_waiting
                                                                                       : Need::no_hurry;
}

bool must_wait(const Call& call, const Job& job, Need::Urgency urgency) {
  return job.state == Job::working && urgency != Need::no_hurry && !call.is_out_of_patience;
}

bool is_too_small(const Call& call) {
  const Settings& settings = call.settings;
  if (settings.jit == jit_mode::always || settings.forces_device() || call.may_block() ||
      call.bytes_on_gpu > 0)
    return false;
  const double time = call.time_per_step(call.kernel->own) * double(call.steps_left());
  return time > 0 && (time < cost::inline_time || time + double(cost::time_in_calls()) < cost::first_plan);
}

Need need_for_memory(const Call& call, const Plan& plan) {
  const Settings& settings = call.settings;
  const SiteMemory& memory = call.kernel->memory;
  const bool searches = settings.tune == tune_mode::full;
  if (memory.state >= Job::ready || settings.cache.size_limit == 0 || call.abi.kernel->bitcode_size == 0 ||
      call.abi.kernel->version != lambdajit_abi_version || (settings.jit == jit_mode::always && !searches)) {
    return {};
  }
  const Need::Urgency urgency =
      searches ? Need::required : urgency_for(call, plan, 10 * cost::reading_site_memory);
  const bool is_due = memory.state == Job::unasked &&
                      (searches || run_pays(call, plan, cost::reading_site_memory, cost::likely_gain / 2));
  return {is_due || must_wait(call, memory, urgency) ? Need::memory : Need::nothing, urgency};
}

Need need_for_proof(const Call& call, const Plan& plan) {
  const Job& analysis = call.kernel->analysis;
  if (analysis.state == Job::ready) return {call.bound == nullptr ? Need::binding : Need::nothing};
  if (analysis.state == Job::unasked && has_built(*call.abi.kernel)) return {Need::summary};
  const bool is_required =
      call.forced_gpu != nullptr || (call.settings.forces_device() && call.needs_proof());
  if (call.settings.jit == jit_mode::off && !call.needs_proof() && !is_required) return {};
  const Need::Urgency urgency = is_required ? Need::required : urgency_for(call, plan, cost::analysing());
  const bool is_due = analysis.state == Job::unasked &&
                      (urgency != Need::no_hurry || run_pays(call, plan, cost::analysing()));
  return {is_due || must_wait(call, analysis, urgency) ? Need::summary : Need::nothing, urgency};
}

// Gives `jit` if this kernel is as good as it will get.
CodeChoice consider_callees(const Call& call, Plan& plan) {
  const Kernel::Callees& callees = call.kernel->callees;
  const Evaluation& evaluation = call.bound->evaluation;
  const Job::State state = callees.state;
  if (evaluation.reached_sites == 0 || state == Job::failed ||
      (callees.made_as != nullptr && callees.made_as->generation == Successor::most_generations)) {
    return CodeChoice::jit;
  }
  const double price = cost::compiling(*call.abi.kernel);
  const Need::Urgency urgency = call.forced_gpu != nullptr ? Need::required : urgency_for(call, plan, price);
  if (state != Job::unasked) {
    if (state == Job::ready || must_wait(call, callees, urgency)) plan.need = {Need::callees, urgency};
    return CodeChoice::being_prepared;
  }
  const bool is_hopeless = fingerprint_of_sites(call.kernel->summary, evaluation) == callees.hopeless;
  if (call.has_seen_callees || (is_hopeless && !has_targets_in_data(call.kernel->summary, evaluation)))
    return CodeChoice::jit;
  if (!is_hopeless && urgency == Need::no_hurry && !run_pays(call, plan, price))
    return CodeChoice::not_worth_it;
  plan.need = {Need::callees, urgency};
  return CodeChoice::jit;
}

// What rules out our code of any kind, on any device, or else `jit`.
CodeChoice why_own_code(const Call& call) {
  const Verdict& verdict = call.verdict();
  const Summary& summary = call.kernel->summary;
  const lambdajit_call& abi = call.abi;
  if (call.trouble == Progress::no_memory) return CodeChoice::no_memory;
  if (call.trouble == Progress::not_a_number) return CodeChoice::found_nan;
  if (call.trouble == Progress::ties) return CodeChoice::found_ties;
  if (call.trouble == Progress::full || call.trouble == Progress::stopped) return CodeChoice::detour;
  if (call.is_resting() && !verdict.independent() && !call.is_vouched()) return CodeChoice::resting;
  if (call.has_remedy() && call.skeleton.is_sliceable) return CodeChoice::jit;  // It will meet no effect.
  if (verdict.obstacle.kind == Obstacle::mapped_twice) return CodeChoice::mapped_twice;
  if (verdict.obstacle.kind == Obstacle::guarded_file) return CodeChoice::guarded_file;
  if ((abi.kernel->flags & lambdajit_kernel_has_scratch) != 0 && verdict.stable != Stable::all &&
      !verdict.survives_effects)
    return CodeChoice::allocates;
  const std::uint32_t effect = call.bound->evaluation.reached_effect;
  if ((abi.kernel->flags & lambdajit_kernel_sets_errno) != 0 && effect != absent &&
      !summary.effects[effect].is_atomic && !verdict.survives_effects)
    return CodeChoice::errno_may_be_read;
  const bool is_in_any_order =
      abi.policy >= lambdajit_unseq || call.surroundings.is_proven || call.has_remedy();
  if (!call.skeleton.is_sliceable && !is_in_any_order && !verdict.independent())
    return CodeChoice::keeps_order;
  // Where denormals count as zero, values that tie can differ.
  const auto is_floating = [&](std::uint32_t cell) { return summary.accesses[cell].is_floating; };
  const bool compares_floating = call.skeleton.is_sliceable ? llvm::any_of(summary.cells, is_floating)
                                                            : call.proof_needs_compiled_code();
  if (compares_floating && !has_default_rounding() && !summary.ignores_rounding)
    return CodeChoice::rounding_mode;
  if (abi.policy == lambdajit_no_policy && !call.surroundings.is_proven && verdict.has_effects)
    return CodeChoice::may_throw;
  if (call.is_vouched() && !verdict.independent()) {
    const bool changes_unseen = (abi.flags & lambdajit_call_changes_itself) != 0 &&
                                ((abi.flags & lambdajit_call_bitwise) == 0 || summary.arguments_escape);
    if (verdict.writes_arguments || changes_unseen) return CodeChoice::needs_own_copies;
  }
  return CodeChoice::jit;
}

bool has_outputs_beyond_cache(const Call& call) {
  const Skeleton& skeleton = call.skeleton;
  if ((call.abi.flags & lambdajit_call_stays_cached) != 0 || !(skeleton.is_sliceable || skeleton.sums) ||
      call.has_remedy())
    return false;
  // By the whole call, or its later slices would have another version compiled for them.
  const double share_left = double(call.steps_left()) / double(call.abi.steps);
  return exceeds_cache(call.kernel->summary, call.bound->evaluation,
                       skeleton.is_sliceable ? cache_for_a_map * share_left : cache_for_a_scan);
}

// An output that is also read is in the cache already.
bool would_stream(const Call& call, const Version& built) {
  const std::uint64_t outputs = built.remarks.streamable;
  if (outputs == 0 || (outputs & ~call.verdict().isolated) != 0) return false;
  const tune::Bounds* pins = call.settings.schedule.get();
  const std::int32_t pinned = pins != nullptr ? pins->first[Knob::streaming] : 0;
  return pinned != 0 ? pinned == streaming_on : has_outputs_beyond_cache(call);
}

// Gives `jit` if nothing speaks against it so far.
CodeChoice consider_jit(const Call& call, Plan& plan) {
  if (why_no_bitcode(*call.abi.kernel) != nullptr) return CodeChoice::no_bitcode;
  if (has_unmasked_trap()) return CodeChoice::traps;
  plan.need = need_for_proof(call, plan);
  if (call.bound == nullptr) {
    const Job::State state = call.kernel->analysis.state;
    return call.settings.jit == jit_mode::off ? CodeChoice::jit_off
           : state == Job::failed             ? CodeChoice::analysis_failed
           : state == Job::unasked            ? CodeChoice::not_worth_it
                                              : CodeChoice::being_prepared;
  }
  plan.obstacle = call.verdict().obstacle;
  plan.built = built_code_for(call);
  if (plan.built != nullptr) {
    plan.version = plan.built;
    plan.built_streams = would_stream(call, *plan.built);
  }
  if (call.settings.jit == jit_mode::off) return CodeChoice::jit_off;
  const CodeChoice callees = consider_callees(call, plan);
  return callees != CodeChoice::jit ? callees : why_own_code(call);
}

std::uint32_t steps_for_a_thread(const Call& call, std::uint32_t most) {
  return std::uint32_t(std::clamp<std::int64_t>(call.abi.steps / call.settings.most_threads(), 1, most));
}

Demands demands_on_cpu(const Call& call) {
  Demands demands{call.bound, mode_of(call)};
  demands.looks_at_ranges =
      call.skeleton.is_sliceable && !call.surroundings.is_stage && call.surroundings.resident == nullptr;
  demands.mode.exceeds_cache = has_outputs_beyond_cache(call);
  if (!is_bounded(*call.abi.kernel))
    demands.most_lanes = std::bit_floor(steps_for_a_thread(call, demands.most_lanes));
  return demands;
}

bool is_gain_likely(const Call& call, const Plan& plan) {
  if (call.may_block()) return false;  // Such elements get no lanes, and their captures stay in memory.
  const Variant& variant = plan.jit->variant;
  const Summary& summary = call.kernel->summary;
  const bool has_output =
      llvm::any_of(summary.accesses, [](const Access& access) { return access.kind == AccessKind::write; });
  if ((variant.streams() && has_output && !plan.built_streams) || !is_bounded(*call.abi.kernel) ||
      !variant.tables.empty())
    return true;
  if (llvm::any_of(variant.constants,
                   [&](const auto& constant) { return summary.slots[constant.slot].pays; }))
    return true;
  if (plan.built != nullptr) return false;
  // Page faults and other threads slow a call down, and better code would not help with those.
  const double per_step = std::min(call.time_per_step(*plan.version),
                                   cost::least_per_step(*call.abi.kernel, call.skeleton, call.abi.steps));
  return call.abi.skeleton != lambdajit_map || call.surroundings.is_stage ||
         !is_at_memory_speed(summary, call.bound->evaluation, per_step * double(call.steps_left()));
}

bool leaves_core_idle(const Plan& plan) {
  return plan.version->speed.is_measured() && plan.placement != Placement::awaits_workers &&
         plan.threads < available_threads();
}

// The share of the site's time that compiling may take.
double share_for_compiling(const Call& call, const Plan& plan) {
  const Kernel& kernel = *call.kernel;
  const bool is_likely = is_gain_likely(call, plan);
  if (!is_likely && plan.built != nullptr && kernel.built.speed.is_measured() &&
      is_at_memory_speed(kernel.summary, call.bound->evaluation,
                         kernel.built.speed.per_step() * double(call.steps_left())))
    return cost::no_gain;
  double share = is_likely ? cost::likely_gain : cost::unlikely_gain;
  if (leaves_core_idle(plan)) share *= 4;
  // A quarter of what the built code is saving.
  if (plan.built != nullptr && kernel.own.speed.is_measured() && kernel.built.speed.is_measured())
    share +=
        std::clamp((kernel.own.speed.per_step() / kernel.built.speed.per_step() - 1) / 4, 0.0, 2 * share);
  if (kernel.memory.has_gained_nothing()) share = cost::no_gain;
  return std::ldexp(share, -2 * kernel.memory.abandoned_compilations());
}

// For a call whose JIT version is not ready. Gives why it is not.
CodeChoice consider_compiling(const Call& call, Plan& plan) {
  const SiteMemory& memory = call.kernel->memory;
  const double price = cost::compiling(*call.abi.kernel);
  const double delay = call.skeleton.is_n_log_n ? cost::delay_of_a_sort : 1;
  const bool device_needs_it = call.settings.forces_device() &&
                               plan.placement >= Placement::cells_need_compiling &&
                               plan.placement <= Placement::keys_need_compiling;
  const bool is_required = device_needs_it || call.settings.jit == jit_mode::always;
  const bool may_look = memory.state != Job::working && !memory.has_gained_nothing() &&
                        run_pays(call, plan, cost::loading_code()) &&
                        (memory.has_run_before() || is_gain_likely(call, plan));
  // With no core to spare, this call pays for the compiler, and gains only if much of it is left afterwards.
  const double coming = coming_time(call, *plan.version) / (leaves_core_idle(plan) ? 1 : 3) / delay;
  const bool may_compile =
      is_required ||
      (memory.state != Job::working &&
       cost::pays(price, share_for_compiling(call, plan), double(memory.unspent_time()), coming) &&
       run_pays(call, plan, price, 1) &&
       (leaves_core_idle(plan) || cost::pays(price, cost::unlikely_gain, double(memory.unspent_time()), 0) ||
        cost::can_process_afford(price, coming, memory.is_leading())));
  const bool only_looks = plan.built != nullptr || !may_compile;
  const Need::Urgency urgency =
      is_required ? Need::required
                  : urgency_for(call, plan, only_looks ? cost::loading_code() : delay * price);
  // With built code at hand, a call waits for the cache but not for the compiler.
  if (!is_required && only_looks && plan.jit->state == Job::unasked) {
    ask_for(call, plan, *plan.jit, urgency, false, may_look || may_compile);
  } else {
    ask_for(call, plan, *plan.jit, is_required || !only_looks ? urgency : Need::no_hurry, may_compile, false);
  }
  const Job::State state = plan.jit->state;
  return state == Job::failed                           ? CodeChoice::compiler_failed
         : state == Job::working || state == Job::ready ? CodeChoice::being_prepared
         : memory.has_gained_nothing()                  ? CodeChoice::gained_nothing
                                                        : CodeChoice::not_worth_it;
}

}  // namespace

Mode mode_of(const Call& call) {
  const lambdajit_call& abi = call.abi;
  const math_mode math = call.settings.math;
  const bool is_relaxed = math == math_mode::relaxed;
  const bool regroups = is_relaxed || (math == math_mode::automatic && abi.policy >= lambdajit_unseq);
  const bool decides = (abi.flags & lambdajit_call_predicate) != 0;
  const Verdict& verdict = call.verdict();
  return {.value_size = abi.value_size,
          .skeleton = abi.skeleton,
          .flags = abi.flags & flags_of_code,
          .stencil = stencil::mode_of(call.bound->evaluation, /*on_gpu=*/false),
          .stable = call.has_remedy() || verdict.survives_effects ? Stable::all : verdict.stable,
          .independent = verdict.independent() || call.has_remedy(),
          .fuse = !decides && is_relaxed,
          .own_maths = !decides && (is_relaxed || (abi.kernel->flags & lambdajit_kernel_approximates) != 0),
          .regroup = regroups && call.skeleton.sums,
          .narrow = abi.steps <= std::numeric_limits<std::int32_t>::max(),
          .no_folding = !has_default_rounding() && !call.kernel->summary.ignores_rounding,
          .vouched = call.is_vouched() && !verdict.independent() && !call.has_remedy(),
          .may_tag = call.skeleton.is_n_log_n && abi.policy >= lambdajit_unseq,
          .keeps_effects = verdict.survives_effects && !call.has_remedy(),
          .remedy = call.remedy.kind};
}

Version* built_code_for(const Call& call) {
  Version& built = call.kernel->built;
  if (built.state != Job::ready || why_own_code(call) != CodeChoice::jit ||
      !is_within(built.variant, {call.bound, mode_of(call)})) {
    return nullptr;
  }
  // A few long steps are better spread over the threads than over the lanes.
  const auto lanes = std::uint32_t(built.remarks.steps_at_once);
  return is_bounded(*call.abi.kernel) || 2 * steps_for_a_thread(call, lanes) >= lanes ? &built : nullptr;
}

Version* find_version(const Call& call, Plan& plan, Device& device, const Demands& demands) {
  const bool was_full = call.kernel->is_full();
  Version* version = call.kernel->find(device, demands);
  const bool is_known = version != nullptr;
  if (is_known && call.settings.schedule != nullptr)
    version = version->find_retuned(call.settings.schedule->first);
  if (version == nullptr && (is_known || !was_full))
    plan.need = {.kind = Need::version, .device = &device, .demands = demands};
  return version;
}

void ask_for(const Call& call, Plan& plan, Version& version, Need::Urgency urgency, bool may_compile,
             bool may_look) {
  const Job::State state = version.state;
  const bool is_due =
      (state == Job::unasked && (may_look || may_compile)) || (state == Job::put_off && may_compile);
  // It may have become ready since the caller looked.
  if (is_due || must_wait(call, version, urgency) || state == Job::ready)
    plan.need = {Need::code, urgency, may_compile, &version};
}

Plan make_plan(const Call& call) {
  Kernel& kernel = *call.kernel;
  Plan plan{&kernel.own};
  if (is_too_small(call)) return plan;
  if (call.is_spared_proof) {
    const ProofRest::Choice last = kernel.proof_rest.choice();
    plan.code = last.code;
    plan.tuning[Knob::threads] = last.threads;
    place(call, plan);
    return plan;
  }
  const Need memory = need_for_memory(call, plan);
  if (memory.urgency != Need::no_hurry || call.forced_gpu != nullptr) plan.need = memory;
  if (plan.need) return plan;
  plan.code = consider_jit(call, plan);
  if (plan.need) return plan;
  const bool may_use_jit = plan.code == CodeChoice::jit;
  if (call.forced_gpu != nullptr) force_gpu(call, plan, may_use_jit);
  if (plan.need || plan.device == device::cuda || plan.gpu.is_required) return plan;

  if (may_use_jit) {
    plan.jit = find_version(call, plan, host(), demands_on_cpu(call));
    if (plan.need) return plan;
    if (plan.jit == nullptr) plan.code = CodeChoice::too_many_versions;
    if (plan.jit != nullptr && plan.jit->state == Job::ready) plan.version = plan.jit;
  }
  place(call, plan);
  if (!plan.need) plan.need = memory;  // The workers go first, as the call is sure to gain from them.
  if (plan.need) return plan;
  if (plan.jit != nullptr && plan.version != plan.jit) plan.code = consider_compiling(call, plan);
  if (plan.need) return plan;

  const bool awaits_job = plan.code == CodeChoice::being_prepared || kernel.memory.state == Job::working ||
                          (plan.placement == Placement::unanalysed && kernel.analysis.state == Job::working);
  const bool awaits_timing = call.time_per_step(*plan.version) == 0 && plan.threads == 1;
  // The first rows of a triangle say little about the rest.
  const bool may_grow = plan.jit != nullptr && plan.code == CodeChoice::not_worth_it && call.done != 0 &&
                        call.done < call.steps_left() && !is_bounded(*call.abi.kernel);
  plan.is_provisional = (plan.version != plan.jit && (awaits_job || awaits_timing || may_grow)) ||
                        plan.placement == Placement::awaits_workers ||
                        (call.has_remedy() && plan.version->kind != Code::own &&
                         (!plan.version->speed.is_measured() || kernel.has_remedy_lost_a_leg) &&
                         !call.settings.forces_device());
  const bool is_at_its_best = plan.version == plan.jit || (may_use_jit && plan.built != nullptr);
  if (call.settings.device == device::automatic && (!call.has_remedy() || call.remedy.commutes) &&
      (is_at_its_best || (may_use_jit && call.bytes_on_gpu > 0)))
    consider_gpu(call, plan);
  plan.is_provisional =
      plan.is_provisional && plan.placement != Placement::may_block && call.skeleton.is_sliceable;
  return plan;
}

void reschedule(const Call& call, Plan& plan, Version& version, const Tuning& tuning, bool is_pinned) {
  const bool is_other_code = version.kind != plan.version->kind;
  plan.version = &version;
  plan.tuning = tuning;
  if (is_other_code) plan.code = is_pinned ? CodeChoice::pinned : CodeChoice::measured;
  if (plan.device != device::cuda && (is_other_code || tuning[Knob::threads] != 0)) place(call, plan);
}

}  // namespace lambdajit
