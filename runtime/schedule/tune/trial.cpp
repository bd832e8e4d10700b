#include "runtime/schedule/tune/trial.hpp"

#include "lambdajit/tuning.hpp"
#include "runtime/schedule/tune/tuner.hpp"

namespace lambdajit::tune {
namespace {

// A version that has run for less is not worth a tuner, unless this call alone is long. Short calls
// count for more, as running inline may save them most of their time.
constexpr std::int64_t time_before_tuning = 500 * microsecond;
constexpr double long_call = 20 * millisecond;

constinit thread_local Schedule last_best;

Schedule untuned_schedule(const Work& work) {
  if (work.call.is_spared_proof) return {work.plan.version, work.plan.tuning};
  const Bounds* pins = work.call.settings.schedule.get();
  if (pins == nullptr) return {work.plan.version};
  Version* other = other_code(work, pins->first);
  return Schedule::of(other != nullptr ? *other : *work.plan.version, pins->first, Standing::pinned);
}

}  // namespace

Schedule Schedule::of(Version& version, Tuning asked, Standing standing, std::int32_t tried) {
  const Tuning compiled = version.kind == Code::jit ? version.remarks.tuning : Tuning();
  std::copy_n(compiled.values.begin(), compiled_knob_count, asked.values.begin());
  return {&version, asked, standing, tried};
}

std::string Schedule::remark() const {
  if (standing == Standing::untuned || tuning == Tuning() || version->kind != Code::jit) return {};
  const std::string text = to_text(tuning);
  if (standing == Standing::best && tried == 1) return "pinned to " + text;
  const char* leads[] = {"", "pinned to ", "timing ", "tuned so far to ", "tuned to "};
  return leads[std::size_t(standing)] + text;
}

Trial::Trial(const Work& work, Offer offer)
    : call_(work.call), estimate_(*work.plan.version), leg_{untuned_schedule(work), work.longest_leg} {
  try {
    consult_tuner(work, offer);
  } catch (const std::bad_alloc&) {  // The call can do without.
    if (std::exchange(is_holding_, false)) tuner_->release();
    tuner_ = nullptr;
    wants_time_ = false;
  }
}

void Trial::consult_tuner(const Work& work, Offer offer) {
  const Settings& settings = call_.settings;
  const bool searches = settings.tune == tune_mode::full;
  const bool has_choice = estimate_.kind != Code::own || (work.plan.can_share && !call_.is_spared_proof);
  wants_time_ =
      has_choice && (searches || (settings.tune == tune_mode::automatic && settings.jit != jit_mode::always));
  if (wants_time_ &&
      (searches || estimate_.untuned_time.load(std::memory_order_relaxed) >= time_before_tuning ||
       (call_.skeleton.is_sliceable &&
        estimate_.speed.per_step() * double(call_.steps_left()) >= long_call))) {
    tuner_ = Tuner::of(work, offer, leg_.schedule);
  }
  is_holding_ = tuner_ != nullptr && tuner_->try_hold();
  if (is_holding_) tuner_->prepare(work);
  if (tuner_ != nullptr && can_run(work, tuner_->best())) leg_.schedule = tuner_->best();
  if (estimate_.kind == Code::jit)
    last_best = leg_.schedule.standing != Standing::untuned ? leg_.schedule
                                                            : Schedule::of(estimate_, {}, Standing::untuned);
  if (is_holding_) is_duelling_ = tuner_->choose_leg(work, leg_);
}

Trial::~Trial() {
  if (is_holding_) tuner_->release();
}

void Trial::finish(std::int64_t time, std::int64_t steps, double planning) {
  const auto share = std::int64_t(planning * double(leg_.steps) / double(call_.abi.steps));
  time += share;
  if (tuner_ != nullptr) {
    tuner_->add_time(time * call_.stands_for);
  } else if (wants_time_) {
    estimate_.untuned_time.fetch_add(time + 8 * share, std::memory_order_relaxed);
  }
  try {
    if (is_holding_) tuner_->record(call_, leg_, time, steps);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the steps have run.
  }
}

}  // namespace lambdajit::tune

void lambdajit_last_tuning(lambdajit_tuning* result) {
  const lambdajit::tune::Schedule& last = lambdajit::tune::last_best;
  *result = {.tried = last.tried, .is_final = last.standing == lambdajit::tune::Standing::best};
  lambdajit::tune::to_text(last.tuning).copy(result->schedule, sizeof result->schedule - 1);
}
