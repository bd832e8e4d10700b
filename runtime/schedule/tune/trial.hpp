// The schedule of one leg of a call: the best that is known, or one that the search wants timed. It is always
// real steps that are timed, so no element runs twice.
#pragma once

#include "runtime/schedule/plan/plan.hpp"

namespace lambdajit::tune {

class Tuner;

struct Work {
  const Call& call;
  const Plan& plan;  // The planner's estimate. Tuned versions assume the same as its own.
  std::int64_t longest_leg;
  std::uint64_t sweep = 0;  // Tells one from another, if the call stands for a whole sweep.
};

// The device's knobs, with the values worth trying.
using Offer = llvm::function_ref<Choices()>;

enum class Standing : std::uint8_t { untuned, pinned, challenger, best_so_far, best };

struct Schedule {
  Version* version = nullptr;
  Tuning tuning;
  Standing standing = Standing::untuned;
  std::int32_t tried = 0;

  // With the knobs that `version` was in fact compiled with, and the others as asked.
  static Schedule of(Version& version, Tuning asked, Standing standing, std::int32_t tried = 0);
  // For the details of a call.
  std::string remark() const;
};

struct Leg {
  Schedule schedule;
  std::int64_t steps;
  bool is_scored = false;
};

class Trial {
 public:
  Trial(const Work& work, Offer offer);
  ~Trial();
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  const Schedule& schedule() const { return leg_.schedule; }
  std::int64_t steps() const { return leg_.steps; }
  bool is_rival() const { return leg_.schedule.standing == Standing::challenger; }
  bool is_duelling() const { return is_duelling_; }
  bool wants_time() const { return wants_time_; }
  // With the leg's time from start to end. Without this, as after a failure, nothing is learnt.
  // `planning` is what a whole call on this schedule takes beforehand, and the program's own code might not.
  void finish(std::int64_t time, std::int64_t steps, double planning = 0);

 private:
  void consult_tuner(const Work& work, Offer offer);

  const Call& call_;
  Version& estimate_;
  Leg leg_;
  Tuner* tuner_ = nullptr;
  bool is_holding_ = false, is_duelling_ = false, wants_time_ = false;
};

}  // namespace lambdajit::tune
