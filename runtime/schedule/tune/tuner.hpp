// The search for one version of a kernel, at one size of call: pays for it out of a share of the calls' time,
// has the challengers compiled, and keeps the outcome in the site's memory.
#pragma once

#include <deque>

#include "runtime/schedule/tune/duel.hpp"
#include "runtime/schedule/tune/search.hpp"
#include "runtime/schedule/tune/trial.hpp"

namespace lambdajit::tune {

// The program's own code or the built code, if `tuning` asks for one that can run this work.
Version* other_code(const Work& work, const Tuning& tuning);
bool can_run(const Work& work, const Schedule& schedule);

class Tuner {
 public:
  // Null past the limit on tuners. Takes no lock unless it makes one.
  static Tuner* of(const Work& work, Offer offer, const Schedule& start);

  const Schedule& best() const { return *best_.load(std::memory_order_acquire); }
  void add_time(std::int64_t time) { time_.fetch_add(time, std::memory_order_relaxed); }

  // One call at a time drives the search; the others run the best schedule. False while it rests.
  bool try_hold() {
    return time_.load(std::memory_order_relaxed) >= rests_until_.load(std::memory_order_relaxed) &&
           !is_held_.exchange(true, std::memory_order_acquire);
  }
  void release() { is_held_.store(false, std::memory_order_release); }

  // For the holder, in this order. `leg` comes with the best schedule; gives whether a duel is on.
  void prepare(const Work& work);
  bool choose_leg(const Work& work, Leg& leg);
  void record(const Call& call, const Leg& leg, std::int64_t time, std::int64_t steps);

 private:
  // What calls must share for their times to compare.
  struct Class {
    std::uint64_t bounds, sweep;
    std::int32_t size;
    std::int16_t threads, can_share;
    bool operator==(const Class&) const = default;
  };

  Tuner(const Class& calls, const Work& work, Offer offer, const Schedule& start);

  void restore(const Call& call);
  Version* version_for(const Work& work, const Tuning& tuning);
  bool changes(Knob knob) const { return (*search_.challenger())[knob] != search_.best()[knob]; }
  bool changes_only_code() const;
  std::int64_t glance_length(const Work& work) const;
  std::int64_t shortened_for_slow_code(const Work& work, std::int64_t length) const;
  bool can_afford_duel(const Work& work) const;
  bool can_afford_code(const Work& work, const Tuning& tuning) const;
  Job::State make(const Work& work, Version& version, bool is_winner);
  void publish(const Call& call, Version& version);
  void start_duel(const Work& work);
  void conclude(const Call& call, bool challenger_won, const std::string& outcome);
  void tell(const Call& call, const char* name, const Tuning& tuning, const std::string& outcome) const;

  const Class class_;
  Version& estimate_;
  Tuner* next_ = nullptr;
  std::atomic<const Schedule*> best_;
  std::atomic<std::int64_t> time_ = 0, rests_until_ = 0;
  std::atomic<bool> is_held_ = false;

  Search search_;
  const std::uint64_t key_;
  bool is_restored_ = false, has_been_final_ = false;
  std::deque<Schedule> published_;  // Other threads may still read an earlier best.
  Tuning published_tuning_;
  Schedule challenger_;
  std::optional<Duel> duel_;
  bool was_challenger_ = false;  // In the last leg.
  bool is_unpaid_ = false;       // Code has been asked for, and its time is not yet taken from the budget.
  double budget_ = 0;
  double call_time_ = 0;
  std::int64_t next_race_;
};

}  // namespace lambdajit::tune
