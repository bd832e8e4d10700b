// The search for one version of a kernel, at one size of call: pays for it out of a share of the calls' time,
// has the challengers compiled, and keeps the outcome in the disk cache.
#pragma once

#include <deque>

#include "runtime/tune/duel.hpp"
#include "runtime/tune/search.hpp"
#include "runtime/tune/trial.hpp"

namespace lambdajit::tune {

class Tuner {
 public:
  // Null past the limit on tuners. Takes no lock unless it makes one.
  static Tuner* of(const Work& work, Offer offer, const Schedule& start);

  const Schedule& best() const { return *best_.load(std::memory_order_acquire); }

  // One call at a time drives the search; the others run the best schedule. False once it has ended.
  bool try_hold() { return !has_ended_ && !is_held_.exchange(true, std::memory_order_acquire); }
  void release() { is_held_.store(false, std::memory_order_release); }

  // For the holder, in this order.
  void prepare(const Work& work);
  const Schedule* challenger_due() const;
  void record(const Work& work, std::int64_t time);

 private:
  // What calls must share for their times to compare.
  struct Class {
    std::uint64_t bounds;
    std::int32_t size;
    std::int32_t threads;
    bool operator==(const Class&) const = default;
  };

  Tuner(const Class& calls, const Work& work, Offer offer, const Schedule& start);

  void restore(const Work& work);
  bool can_afford(const Work& work, double time) const;
  double risk_of(const Tuning& challenger) const;
  State make(const Work& work, Version& version, double risk);
  bool adopt_best(const Work& work);
  void conclude(const Work& work, bool challenger_won, const std::string& outcome);
  void tell(const Work& work, const char* name, const Tuning& tuning, const std::string& outcome) const;

  const Class class_;
  Tuner* next_ = nullptr;
  std::atomic<const Schedule*> best_;
  std::atomic<bool> has_ended_ = false;
  std::atomic<bool> is_held_ = false;

  Search search_;
  std::string cache_key_;
  std::deque<Schedule> published_;  // Other threads may still read an earlier best.
  Schedule challenger_;
  std::optional<Duel> duel_;
  bool is_duelling_ = false;  // In this call. A duel pauses while the budget is spent.
  bool is_unpaid_ = false;    // Code has been asked for, and its time is not yet taken from the budget.
  double budget_ = 0;
  double call_time_ = 0;
  double loss_to_lanes_ = 0;
};

}  // namespace lambdajit::tune
