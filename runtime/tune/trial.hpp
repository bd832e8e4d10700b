// The schedule of one call: the best that is known, or one that the search wants timed. It is always a real
// call that is timed, so no element runs twice.
#pragma once

#include "runtime/dispatch/kernel.hpp"
#include "runtime/tune/schedule.hpp"

namespace lambdajit::tune {

class Tuner;

struct Work {
  const lambdajit_call& call;
  const Settings& settings;
  Kernel& kernel;
  Version& estimate;  // The code that the planner chose. Tuned versions assume the same.
  int threads;
  bool is_whole;  // Only whole calls compare with each other.
};

// The knobs that matter to a call, with the values worth trying. None of them changes an exact result.
using Offer = llvm::function_ref<Choices()>;

enum class Standing : std::uint8_t { untuned, pinned, challenger, best_so_far, best };

struct Schedule {
  Version* version = nullptr;
  Tuning tuning;
  Standing standing = Standing::untuned;
  std::int32_t tried = 0;

  // With the knobs that `version` was in fact compiled with, and the others as asked.
  static Schedule of(Version& version, Tuning asked, Standing standing, std::int32_t tried = 0);
  // For the end of a reason.
  std::string remark() const;
};

class Trial {
 public:
  Trial(const Work& work, Offer offer);
  ~Trial();
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  const Schedule& schedule() const { return schedule_; }
  bool wants_time() const { return wants_time_; }
  // With the call's time from start to end. Without this, as after a failure, nothing is learnt.
  void finish(std::int64_t time);

 private:
  void consult_tuner(const Work& work, Offer offer);

  const Work work_;
  Schedule schedule_;
  Tuner* held_ = nullptr;
  bool wants_time_ = false;
};

}  // namespace lambdajit::tune
