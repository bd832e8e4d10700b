#include "runtime/schedule/tune/tuner.hpp"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/xxhash.h>

#include "runtime/base/log.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/trace.hpp"
#include "runtime/schedule/jobs.hpp"
#include "runtime/schedule/report.hpp"

namespace lambdajit::tune {
namespace {

// Below the 2% that is promised, since the last thing bought may cost more than expected.
constexpr double share_of_time = 0.015;
constexpr int most_tuners = 16;
// For a race that an earlier run has decided.
constexpr std::int64_t first_rematch = 100 * millisecond;
// A rematch takes a few calls, which is next to nothing among this many.
constexpr double calls_between_races = 1000;
// In a call of several times this, the two sides take turns this long.
constexpr double turn_time = 2 * millisecond;
// A shorter call finds the caches, and the workers, as the call before has left them.
constexpr double time_to_settle = millisecond;
// Up to this, the fork and join alone may be why threads lose.
constexpr double short_call = 30 * microsecond;
// JIT code that is not this much faster was not worth compiling.
constexpr double least_gain = 1.05;

void offer_race(const Work& work, Choices& choices) {
  const Plan& plan = work.plan;
  if (work.call.settings.jit == jit_mode::always || plan.device == device::cuda || work.sweep != 0) return;
  if (plan.version->kind != Code::own) choices[Knob::code] = {0, own_code};
  if (plan.version->kind == Code::jit && plan.built != nullptr) choices[Knob::code].push_back(built_code);
  // One of very many threads can only win a short call, and trying it on a long one would be dear.
  const double time = work.call.time_per_step(*plan.version) * double(work.call.abi.steps);
  if (plan.can_share && plan.threads == 1 && time >= 2 * microsecond)
    choices[Knob::threads] = {0, all_threads, one_thread};  // For other code, the estimate may be another.
  if (plan.can_share && plan.threads > 1 && (plan.threads <= 4 || time < 2 * millisecond))
    choices[Knob::threads] = {0, one_thread};
}

// A user's values replace those offered, but only for a knob that this call has.
Choices choices_for(const Work& work, Choices choices) {
  offer_race(work, choices);
  const Bounds* bounds = work.call.settings.schedule.get();
  if (bounds == nullptr) return choices;
  for (const auto [offered, allowed] : llvm::zip(choices.values, bounds->choices.values)) {
    if (!offered.empty() && !allowed.empty()) offered = allowed;
  }
  return choices;
}

std::string name_of(const Tuning& tuning) { return tuning == Tuning() ? "the estimate" : to_text(tuning); }

bool can_be_cut(const Work& work) {
  const Call& call = work.call;
  return call.skeleton.is_sliceable && call.fixed_grain() == 0 && !call.may_block() && work.sweep == 0 &&
         work.plan.device != device::cuda;
}

// Where steps differ in their work, only turns that lie close together compare. A first call has other costs.
bool is_long_enough_for_turns(const Work& work, double time) {
  const bool is_first = double(work.call.kernel->memory.time()) < time * work.plan.threads;
  return time > (is_bounded(*work.call.abi.kernel) && !is_first ? 2 : 8) * turn_time;
}

}  // namespace

Version* other_code(const Work& work, const Tuning& tuning) {
  if (work.plan.device == device::cuda || work.sweep != 0) return nullptr;
  return tuning[Knob::code] == own_code     ? &work.call.kernel->own
         : tuning[Knob::code] == built_code ? work.plan.built
                                            : nullptr;
}

bool can_run(const Work& work, const Schedule& schedule) {
  return schedule.version->kind != Code::built || work.plan.built != nullptr;
}

Tuner* Tuner::of(const Work& work, Offer offer, const Schedule& start) {
  const Settings& settings = work.call.settings;
  Version& estimate = *work.plan.version;
  const Class calls{settings.schedule != nullptr ? settings.schedule->hash : 0, work.sweep,
                    std::int32_t(std::bit_width(std::uint64_t(work.call.abi.steps))),
                    std::int16_t(work.plan.can_share || work.plan.threads > 1 ? settings.threads : 1),
                    work.plan.can_share};
  int count = 0;
  const auto find = [&] {
    Tuner* tuner = estimate.tuners;
    for (count = 0; tuner != nullptr && tuner->class_ != calls; ++count) tuner = tuner->next_;
    return tuner;
  };
  if (Tuner* known = find(); known != nullptr || count >= most_tuners) return known;
  const std::scoped_lock lock(runtime_mutex());
  if (Tuner* known = find()) return known;
  return estimate.tuners = new Tuner(calls, work, offer, start);
}

Tuner::Tuner(const Class& calls, const Work& work, Offer offer, const Schedule& start)
    : class_(calls),
      estimate_(*work.plan.version),
      next_(estimate_.tuners),
      search_(choices_for(work, offer()), Schedule::of(*start.version, start.tuning, start.standing).tuning),
      key_(llvm::xxh3_64bits(
          to_bytes(class_, estimate_.kind, estimate_.variant.key(), estimate_.device.identity()))),
      published_tuning_(search_.best()),
      next_race_(first_rematch) {
  best_ = &published_.emplace_back(Schedule::of(*start.version, start.tuning, start.standing));
}

void Tuner::restore(const Call& call) {
  const SiteMemory& memory = call.kernel->memory;
  if (is_restored_ || memory.state != Job::ready || call.settings.jit == jit_mode::always) return;
  is_restored_ = true;
  const std::string saved = memory.search(key_);
  if (saved.empty()) return;
  search_.restore(saved);
  duel_.reset();
}

Version* Tuner::version_for(const Work& work, const Tuning& tuning) {
  if (tuning[Knob::code] != 0 && work.plan.device != device::cuda) return other_code(work, tuning);
  const bool is_estimate = estimate_.kind != Code::jit || estimate_.remarks.tuning == tuning.compiled();
  return is_estimate ? &estimate_ : &estimate_.retuned(tuning);
}

// Then any steps compare, and not only whole calls.
bool Tuner::changes_only_code() const {
  for (std::size_t knob = std::size_t(Knob::streaming); knob < knob_count; ++knob) {
    if (Knob(knob) != Knob::code && changes(Knob(knob))) return false;
  }
  return true;
}

// Zero if the call is too short for one.
std::int64_t Tuner::glance_length(const Work& work) const {
  constexpr double shortest = 2 * microsecond, longest = 30 * microsecond;
  const double per_step = work.call.time_per_step(*best().version);
  if (!can_be_cut(work) || per_step == 0 || !(changes(Knob::code) || changes(Knob::vectoriser))) return 0;
  const std::int64_t steps = work.call.abi.steps;
  const double wanted = std::max({std::min(double(steps) / 64, longest / per_step), shortest / per_step,
                                  double(estimate_.remarks.least_piece)});
  const std::int64_t length = llvm::alignTo(std::uint64_t(wanted) + 1, estimate_.remarks.steps_at_once);
  return length <= steps / 16 ? length : 0;
}

// By what a challenger may lose before it is stopped. The program's own code loses nothing that it ever had.
bool Tuner::can_afford_duel(const Work& work) const {
  if (work.call.settings.tune == tune_mode::full || glance_length(work) != 0) return true;
  const Tuning& challenger = *search_.challenger();
  const bool is_long = can_be_cut(work) && changes_only_code() && is_long_enough_for_turns(work, call_time_);
  double risk = 3 * (is_long ? turn_time : call_time_);
  if (changes(Knob::code) || challenger[Knob::threads] == all_threads) risk /= 8;
  // Merging without branches loses threefold on ranges whose branches can be predicted.
  if (challenger[Knob::code] == own_code && work.call.skeleton.rule == Skeleton::same_walk) risk /= 8;
  if (changes(Knob::vectoriser)) risk *= 4;
  if (changes(Knob::threads))
    risk = best().tuning[Knob::threads] == one_thread ? 0 : risk * std::max(work.plan.threads - 1, 1);
  // The library would use its threads too, so until something is gained there is nothing to pay this from.
  if (changes(Knob::threads) && challenger[Knob::threads] == one_thread &&
      best().version->kind == Code::own && work.call.abi.policy >= lambdajit_par && call_time_ > short_call)
    risk *= 8;
  return call_time_ > 0 && budget_ >= risk;
}

bool Tuner::can_afford_code(const Work& work, const Tuning& tuning) const {
  if (work.call.settings.tune == tune_mode::full) return true;
  const double price =
      std::max(cost::compiling(*work.call.abi.kernel, tuning[Knob::unroll]), double(estimate_.making_time));
  if (budget_ >= price && can_afford_duel(work)) return true;
  // The estimate errs both ways, so the other vectoriser is as good a bet as the first compilation was.
  const bool has_lost = search_.best()[Knob::code] != 0;
  if (!changes(Knob::vectoriser) || !(estimate_.remarks.is_close_call || has_lost)) return false;
  const double coming = work.call.time_per_step(*best().version) * double(work.call.steps_left());
  return cost::pays(price, (has_lost ? 2 : 0.5) * cost::likely_gain, double(time_ * work.plan.threads),
                    coming);
}

// A winner from an earlier run should be in the disk cache.
Job::State Tuner::make(const Work& work, Version& version, bool is_winner) {
  if (version.kind != Code::jit || &version == &estimate_) return Job::ready;
  const Call& call = work.call;
  if (version.state < Job::ready) {
    const bool may_compile = is_winner || can_afford_code(work, version.variant.tuning);
    is_unpaid_ = is_unpaid_ || may_compile;
    if (may_compile) ask_for_code(*call.kernel, version, true, call.abi, call.settings);
    if (call.settings.jit == jit_mode::always) version.wait();
  }
  const Job::State state = version.state;
  if (state >= Job::ready && std::exchange(is_unpaid_, false))
    budget_ = std::max(budget_ - double(version.making_time), std::min(budget_, 0.0));
  return state;
}

void Tuner::publish(const Call& call, Version& version) {
  const bool is_final = has_been_final_ || !search_.challenger();
  const Schedule& last = best();
  if (published_tuning_ != search_.best() || last.tried != search_.tried() || is_final != has_been_final_) {
    const bool is_tuned = search_.tried() > 1 || search_.best() != published_tuning_;
    const bool is_news = is_final && (search_.tried() > 1 || call.settings.schedule != nullptr ||
                                      call.settings.tune == tune_mode::full);
    best_ = &published_.emplace_back(Schedule::of(version, search_.best(),
                                                  is_news    ? Standing::best
                                                  : is_tuned ? Standing::best_so_far
                                                             : last.standing,
                                                  search_.tried()));
    if (is_final && !has_been_final_ && search_.tried() > 1)
      tell(call, "best", best().tuning, llvm::formatv("is the best of {0} schedules", search_.tried()));
    published_tuning_ = search_.best();
    has_been_final_ = is_final;
  }
  const bool races_again = search_.has_race() && call.settings.tune != tune_mode::full;
  if (!search_.challenger()) rests_until_ = races_again ? next_race_ : never;
}

void Tuner::start_duel(const Work& work) {
  while (!duel_) {
    Version* winner =
        published_tuning_ == search_.best() ? best().version : version_for(work, search_.best());
    const Job::State made = winner != nullptr ? make(work, *winner, true) : Job::unasked;
    if (made == Job::failed) rests_until_ = never;
    if (made != Job::ready) return;
    publish(work.call, *winner);
    if (!search_.challenger()) return;

    const Tuning tuning = *search_.challenger();
    Version* version = version_for(work, tuning);
    const Job::State state = version != nullptr ? make(work, *version, false) : Job::failed;
    if (state < Job::ready || !can_afford_duel(work)) return;
    if (state == Job::failed) {
      conclude(work.call, false,
               version != nullptr ? "cannot be compiled: " + version->failure : "cannot run the call");
      continue;
    }
    challenger_ = Schedule::of(*version, tuning, Standing::challenger);
    if (challenger_.tuning == best().tuning) {
      conclude(work.call, false, "is the same as the best so far");
    } else if (version->kind == Code::jit &&
               tuning[Knob::vectoriser] != challenger_.tuning[Knob::vectoriser]) {
      conclude(work.call, false, "is " + version->remarks.text);
    } else {
      duel_.emplace(glance_length(work) != 0,
                    /*wins_a_tie=*/changes(Knob::code) && version->kind == Code::own);
    }
  }
}

void Tuner::prepare(const Work& work) {
  restore(work.call);
  if (!duel_ && time_ >= next_race_ && work.call.settings.tune != tune_mode::full) {
    next_race_ = 8 * time_;
    rests_until_ = 0;
    search_.race_again();
  }
  start_duel(work);
}

// A tiled nest needs long legs, on which other code can take hundreds of times as long.
std::int64_t Tuner::shortened_for_slow_code(const Work& work, std::int64_t length) const {
  constexpr double likely_loss = 16;
  const Version& version = *challenger_.version;
  if (!can_be_cut(work) || version.remarks.least_piece >= best().version->remarks.least_piece) return length;
  const double per_step = version.speed.is_measured()
                              ? version.speed.per_step()
                              : likely_loss * work.call.time_per_step(*best().version);
  const double wanted = work.plan.threads * (turn_time / per_step + 1);
  return 4 * wanted < double(length) ? llvm::alignTo(std::uint64_t(wanted), version.remarks.steps_at_once)
                                     : length;
}

bool Tuner::choose_leg(const Work& work, Leg& leg) {
  const Call& call = work.call;
  const bool was_challenger = std::exchange(was_challenger_, false);
  if (!duel_ || !can_run(work, challenger_) || !can_run(work, best())) return false;
  // A duel pauses while the budget is spent. That of the race goes on, as it bounds its own losses.
  if (duel_->is_between_pairs() && budget_ < 0 && !changes(Knob::code) && !changes(Knob::vectoriser) &&
      call.settings.tune != tune_mode::full) {
    return false;
  }
  const bool is_challengers = duel_->is_challengers_turn();
  const double per_step = call.time_per_step(*best().version) / work.plan.threads;
  std::int64_t length = call.abi.steps;
  if (const std::int64_t glance = duel_->is_glancing() ? glance_length(work) : 0) {
    // The first steps are often a border, and unlike the rest.
    const std::uint64_t unit =
        std::clamp<std::uint64_t>(std::bit_floor(std::uint64_t(call.abi.steps / 8)), 1, 128);
    const std::int64_t lead_in = llvm::alignTo(3 * call.abi.steps / 8, unit) - call.done;
    if (lead_in > 0) return leg.steps = std::min(leg.steps, lead_in), true;
    length = glance;
  } else if (can_be_cut(work) && changes_only_code() &&
             is_long_enough_for_turns(work, per_step * double(length))) {
    length = llvm::alignTo(std::max(std::int64_t(turn_time / per_step) + 1,
                                    std::int64_t{work.plan.threads} * estimate_.remarks.least_piece),
                           std::int64_t{4} * work.plan.threads * estimate_.remarks.steps_at_once);
  }
  if (length > leg.steps) return true;
  if (is_challengers) length = shortened_for_slow_code(work, length);

  was_challenger_ = is_challengers;
  const bool must_settle =
      changes(Knob::threads) && call_time_ < time_to_settle && is_challengers != was_challenger;
  leg = {is_challengers ? challenger_ : best(), length, !must_settle};
  if (duel_->is_glancing() && length != call.abi.steps) leg.schedule.tuning[Knob::threads] = one_thread;
  return true;
}

void Tuner::record(const Call& call, const Leg& leg, std::int64_t time, std::int64_t steps) {
  if (leg.schedule.standing != Standing::challenger && 4 * leg.steps >= call.abi.steps)
    call_time_ = double(time + 1) * double(call.abi.steps) / double(leg.steps);
  budget_ += share_of_time * double(time);
  if (!leg.is_scored) return;
  const Duel::Result result = duel_->record(time, steps);
  if (!changes(Knob::code)) budget_ -= std::max(duel_->last_excess(), 0.0);
  if (result == Duel::Result::open) return;

  const bool won = result == Duel::Result::won;
  if (estimate_.kind == Code::jit && challenger_.version->kind == Code::jit && won) {
    call.kernel->memory.note_whether_jit_gains(true);
  } else if (estimate_.kind == Code::jit && changes(Knob::code)) {
    // The built code comes last, and then has the last word.
    const bool gains = !won && best().version->kind == Code::jit && duel_->ratio() >= least_gain;
    if (!gains || challenger_.version->kind == Code::built || call.kernel->built.state != Job::ready)
      call.kernel->memory.note_whether_jit_gains(gains);
  }
  if (const std::int64_t so_far = time_; changes(Knob::code) || changes(Knob::threads))
    next_race_ = so_far + std::clamp(std::int64_t(calls_between_races * call_time_), so_far / 2, 7 * so_far);
  Version& winner = won ? *challenger_.version : *best().version;
  conclude(call, won,
           llvm::formatv("takes {0:F2} times as long as {1}", duel_->ratio(), name_of(best().tuning)));
  publish(call, winner);
}

void Tuner::conclude(const Call& call, bool challenger_won, const std::string& outcome) {
  const Tuning& tuning = *search_.challenger();
  Tuning shown;  // The other knobs mean nothing to other code.
  shown[Knob::code] = tuning[Knob::code];
  shown[Knob::threads] = tuning[Knob::threads];
  tell(call, challenger_won ? "won" : "lost", tuning[Knob::code] != 0 ? shown : tuning, outcome);
  search_.conclude(challenger_won);
  duel_.reset();
  if (challenger_won || !has_been_final_)
    call.kernel->memory.keep_search(key_, search_.save(), call.settings);
}

void Tuner::tell(const Call& call, const char* name, const Tuning& tuning, const std::string& outcome) const {
  const Settings& settings = call.settings;
  if (settings.trace != nullptr) {
    settings.trace->add("tune", name, now(),
                        llvm::json::Object{{"site", Trace::text(site_of(call.abi))},
                                           {"n", call.abi.elements},
                                           {"device", estimate_.device.name},
                                           {"schedule", to_text(tuning)},
                                           {"reason", outcome}});
  }
  if (settings.tune != tune_mode::full && settings.log != log_mode::calls) return;
  log(log_level::info, llvm::formatv("tuning {0}: n={1}: {2} {3}", site_of(call.abi), call.abi.elements,
                                     name_of(tuning), outcome));
}

}  // namespace lambdajit::tune
