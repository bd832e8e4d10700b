#include "runtime/tune/trial.hpp"

#include "lambdajit/tuning.hpp"
#include "runtime/support/clock.hpp"
#include "runtime/tune/tuner.hpp"

namespace lambdajit::tune {
namespace {

// A version that has run for less cannot pay for a look in the cache.
constexpr std::int64_t time_before_tuning = 10 * millisecond;

constinit thread_local Schedule last_best;

Schedule untuned_schedule(const Work& work) {
  const Bounds* pins = work.settings.schedule.get();
  return pins != nullptr ? Schedule::of(work.estimate, pins->first, Standing::pinned)
                         : Schedule::of(work.estimate, {}, Standing::untuned);
}

}  // namespace

Schedule Schedule::of(Version& version, Tuning asked, Standing standing, std::int32_t tried) {
  std::copy_n(version.remarks.tuning.values.begin(), compiled_knob_count, asked.values.begin());
  return {&version, asked, standing, tried};
}

std::string Schedule::remark() const {
  if (standing == Standing::untuned || tuning == Tuning()) return {};
  const std::string text = to_text(tuning);
  if (standing == Standing::best && tried == 1) return "; pinned to " + text;
  const char* leads[] = {"", "; pinned to ", "; timing ", "; tuned so far to ", "; tuned to "};
  return leads[std::size_t(standing)] + text;
}

Trial::Trial(const Work& work, Offer offer) : work_(work), schedule_(untuned_schedule(work)) {
  try {
    consult_tuner(work, offer);
  } catch (const std::bad_alloc&) {  // The call can do without.
    if (held_ != nullptr) std::exchange(held_, nullptr)->release();
    wants_time_ = false;
  }
}

void Trial::consult_tuner(const Work& work, Offer offer) {
  const Settings& settings = work.settings;
  Tuner* tuner = nullptr;
  if (settings.tune != tune_mode::off) {
    const bool is_due = settings.tune == tune_mode::full || settings.jit == jit_mode::always ||
                        work.estimate.untuned_time.load(std::memory_order_relaxed) >= time_before_tuning;
    if (is_due) tuner = Tuner::of(work, offer, schedule_);
    wants_time_ = !is_due;
  }
  if (tuner != nullptr && work.is_whole && tuner->try_hold()) {
    held_ = tuner;
    wants_time_ = true;
    tuner->prepare(work);
  }
  if (tuner != nullptr) schedule_ = tuner->best();
  last_best = schedule_;
  if (const Schedule* challenger = held_ != nullptr ? held_->challenger_due() : nullptr)
    schedule_ = *challenger;
}

Trial::~Trial() {
  if (held_ != nullptr) held_->release();
}

void Trial::finish(std::int64_t time) {
  if (held_ != nullptr) {
    held_->record(work_, time);
  } else if (wants_time_) {
    work_.estimate.untuned_time.fetch_add(time, std::memory_order_relaxed);
  }
}

}  // namespace lambdajit::tune

void lambdajit_last_tuning(lambdajit_tuning* result) {
  const lambdajit::tune::Schedule& last = lambdajit::tune::last_best;
  *result = {.tried = last.tried, .is_final = last.standing == lambdajit::tune::Standing::best};
  lambdajit::tune::to_text(last.tuning).copy(result->schedule, sizeof result->schedule - 1);
}
