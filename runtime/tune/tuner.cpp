#include "runtime/tune/tuner.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include "runtime/cpu/threads.hpp"
#include "runtime/report/log.hpp"
#include "runtime/report/report.hpp"
#include "runtime/report/trace.hpp"
#include "runtime/support/background.hpp"
#include "runtime/support/clock.hpp"
#include "runtime/support/process.hpp"

namespace lambdajit::tune {
namespace {

// Below the 2% that is promised, since the last thing bought may cost more than expected.
constexpr double share_of_time = 0.015;

constexpr double saving_time = 300 * microsecond;
constexpr int most_tuners = 16;

// A user's values replace those offered, but only for a knob that this call has.
Choices choices_for(const Work& work, Choices choices) {
  if (work.settings.schedule == nullptr) return choices;
  for (const auto [offered, allowed] : llvm::zip(choices.values, work.settings.schedule->choices.values)) {
    if (!offered.empty() && !allowed.empty()) offered = allowed;
  }
  return choices;
}

// On the high side: each vector in flight is another copy of the body.
double compile_time(const Work& work, const Tuning& tuning) {
  const double by_size = 800.0 * double(work.call.kernel->bitcode_size) * std::max(tuning[Knob::unroll], 2);
  return std::max(20 * millisecond + by_size, double(work.estimate.making_time));
}

// Lanes that are slower than the ahead-of-time code were a wrong estimate. The share of each call that they
// lose is already being spent, so it may pay for trying the other vectoriser.
double share_lost(const Work& work, const std::optional<Tuning>& challenger) {
  const double before = work.kernel.aot_speed.per_step();
  const double after = work.estimate.speed.per_step();
  if (!challenger || (*challenger)[Knob::vectoriser] != loop_vectoriser || before == 0 || after <= before)
    return 0;
  return 1 - before / after;
}

std::string name_of(const Tuning& tuning) { return tuning == Tuning() ? "the estimate" : to_text(tuning); }

Version& version_for(const Work& work, const Tuning& tuning) {
  return work.estimate.remarks.tuning == tuning.compiled() ? work.estimate : work.estimate.retuned(tuning);
}

}  // namespace

Tuner* Tuner::of(const Work& work, Offer offer, const Schedule& start) {
  const Settings& settings = work.settings;
  const Class calls{settings.schedule != nullptr ? settings.schedule->hash : 0,
                    std::int32_t(std::bit_width(std::uint64_t(work.call.steps))),
                    work.threads == 1 ? 1 : settings.threads};
  int count = 0;
  const auto find = [&] {
    Tuner* tuner = work.estimate.tuners;
    for (count = 0; tuner != nullptr && tuner->class_ != calls; ++count) tuner = tuner->next_;
    return tuner;
  };
  if (Tuner* known = find(); known != nullptr || count >= most_tuners) return known;
  const std::scoped_lock lock(runtime_mutex());
  if (Tuner* known = find()) return known;
  return work.estimate.tuners = new Tuner(calls, work, offer, start);
}

Tuner::Tuner(const Class& calls, const Work& work, Offer offer, const Schedule& start)
    : class_(calls), next_(work.estimate.tuners), search_(choices_for(work, offer()), start.tuning) {
  best_ = &published_.emplace_back(start);
}

void Tuner::restore(const Work& work) {
  const lambdajit_kernel& descriptor = *work.call.kernel;
  cache_key_ =
      cache_key({"schedule", llvm::toStringRef(llvm::ArrayRef(descriptor.hash)), work.estimate.variant.key(),
                 work.estimate.backend->identity(), std::to_string(cpu::available_threads()),
                 llvm::StringRef(reinterpret_cast<const char*>(&class_), sizeof class_)});
  if (const std::optional<std::string> saved = work.settings.cache.load(cache_key_)) search_.restore(*saved);
}

bool Tuner::can_afford(const Work& work, double time) const {
  return work.settings.tune == tune_mode::full || (call_time_ > 0 && budget_ >= time);
}

// What a challenger may lose before it is stopped. Without lanes, it may lose by a vector's width.
double Tuner::risk_of(const Tuning& challenger) const {
  const bool changes_vectoriser = challenger[Knob::vectoriser] != best().tuning[Knob::vectoriser];
  return saving_time + call_time_ * (changes_vectoriser && loss_to_lanes_ == 0 ? 16 : 3);
}

State Tuner::make(const Work& work, Version& version, double risk) {
  const bool waits =
      work.settings.jit == jit_mode::always && (risk == 0 || work.settings.tune == tune_mode::full);
  if (version.state == State::unasked && &version != &work.estimate) is_unpaid_ = true;
  const bool may_compile = can_afford(work, compile_time(work, version.variant.tuning) + risk);
  if (may_compile || risk == 0) work.kernel.ask_for_code(version, may_compile, work.call, work.settings);
  if (waits) wait_for(version);
  const State state = version.state;
  if (state >= State::ready && std::exchange(is_unpaid_, false)) budget_ -= double(version.making_time);
  return state;
}

// False while the code of a schedule from the cache is on its way.
bool Tuner::adopt_best(const Work& work) {
  const bool is_final = !search_.challenger();
  if (best().tried == search_.tried()) return true;
  Version& version = version_for(work, search_.best());
  const State state = make(work, version, 0);
  has_ended_ = state == State::failed;
  if (state != State::ready) return false;
  Standing standing = search_.tried() > 1 ? Standing::best_so_far : best().standing;
  if (is_final) standing = Standing::best;
  best_ = &published_.emplace_back(Schedule::of(version, search_.best(), standing, search_.tried()));
  if (is_final && search_.tried() > 1)
    tell(work, "best", best().tuning, llvm::formatv("is the best of {0} schedules", search_.tried()));
  has_ended_ = is_final;
  return true;
}

void Tuner::prepare(const Work& work) {
  is_duelling_ = false;
  if (cache_key_.empty()) restore(work);
  while (!duel_) {
    if (!adopt_best(work) || !search_.challenger()) return;
    const Tuning tuning = *search_.challenger();
    Version& version = version_for(work, tuning);
    const State state = make(work, version, risk_of(tuning));
    if (state < State::ready || !can_afford(work, risk_of(tuning))) return;
    challenger_ = Schedule::of(version, tuning, Standing::challenger);
    if (state == State::failed) {
      conclude(work, false, "cannot be compiled: " + version.failure);
    } else if (challenger_.tuning == best().tuning) {
      conclude(work, false, "is the same as the best so far");
    } else if (tuning[Knob::vectoriser] != challenger_.tuning[Knob::vectoriser]) {
      conclude(work, false, "is " + version.remarks.text);
    } else {
      duel_.emplace();
    }
  }
  is_duelling_ = duel_->is_challengers_turn() || can_afford(work, 0);
}

const Schedule* Tuner::challenger_due() const {
  return is_duelling_ && duel_->is_challengers_turn() ? &challenger_ : nullptr;
}

void Tuner::record(const Work& work, std::int64_t time) {
  if (challenger_due() == nullptr) call_time_ = double(time + 1);
  loss_to_lanes_ =
      best().tuning[Knob::vectoriser] == lane_vectoriser ? share_lost(work, search_.challenger()) : 0;
  budget_ += (share_of_time + loss_to_lanes_) * call_time_;
  if (!is_duelling_) return;
  const Duel::Result result = duel_->record(time, work.call.steps);
  budget_ -= duel_->last_excess();
  if (result == Duel::Result::open) return;
  conclude(work, result == Duel::Result::won,
           llvm::formatv("takes {0:F2} times as long as {1}", duel_->ratio(), name_of(best().tuning)));
  adopt_best(work);
}

void Tuner::conclude(const Work& work, bool challenger_won, const std::string& outcome) {
  tell(work, challenger_won ? "won" : "lost", *search_.challenger(), outcome);
  search_.conclude(challenger_won);
  duel_.reset();
  budget_ -= saving_time;
  auto save = [cache = work.settings.cache, key = cache_key_, bytes = search_.save()] {
    cache.store(key, bytes);
  };
  if (work.settings.tune == tune_mode::full) return save();  // The program may be about to end.
  const std::scoped_lock lock(runtime_mutex());
  background::submit(std::move(save));
}

void Tuner::tell(const Work& work, const char* name, const Tuning& tuning, const std::string& outcome) const {
  const Settings& settings = work.settings;
  if (settings.trace != nullptr) {
    settings.trace->add("tune", name, now(),
                        llvm::json::Object{{"site", Trace::text(site_of(work.call))},
                                           {"n", work.call.elements},
                                           {"device", work.estimate.backend->device_name()},
                                           {"schedule", to_text(tuning)},
                                           {"reason", outcome}});
  }
  if (settings.tune != tune_mode::full && settings.log != log_mode::calls) return;
  log(log_level::info, llvm::formatv("tuning {0}: n={1}: {2} {3}", site_of(work.call), work.call.elements,
                                     name_of(tuning), outcome));
}

}  // namespace lambdajit::tune
