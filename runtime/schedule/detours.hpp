// What a call does when its remedy fails. The program's own code takes over, for longer each time if that
// happens again at once, and a site whose remedy was of little use does without it for a while.
#pragma once

#include "runtime/schedule/call.hpp"

namespace lambdajit {

class Detours {
 public:
  // Gives the steps that must now run in the program's own code.
  std::int64_t after_leg(const Call& call, const Task& task, const Progress& progress);
  void after_call(const Call& call) const;

  std::int64_t journal_steps = 0;

 private:
  std::int64_t last_ = 0;
  std::int64_t lost_steps_ = 0;  // To other causes than a vector's growth.
};

}  // namespace lambdajit
