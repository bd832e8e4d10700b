// A remedy is a gamble: it may fail, or be slower than the program's own code. That code then takes over, for
// longer each time if it happens again at once, and a site that has lost does without its remedy for a while.
#pragma once

#include "runtime/schedule/call.hpp"

namespace lambdajit {

// Unless the settings insist, the call must be long enough to repay a loss.
bool is_remedy_worth_trying(const Call& call);

class Detours {
 public:
  // Gives the steps that must now run in the program's own code.
  std::int64_t after_leg(const Call& call, const Task& task, const Progress& progress);
  void after_call(const Call& call) const;

  std::int64_t remedied_steps = 0;

 private:
  std::int64_t start_ = 0, first_step_ = 0;  // Of the first leg that had to stop.
  std::int64_t last_ = 0;
  std::int64_t lost_steps_ = 0;  // To other causes than a vector's growth.
};

}  // namespace lambdajit
