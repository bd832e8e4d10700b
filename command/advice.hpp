#pragma once

#include "profile.hpp"

namespace lambdajit::command {

// Each is empty where the trace does not show it.
struct Advice {
  std::string bound;  // What limits the speed of these calls.
  std::string remedy;
};

Advice advise(const Calls& calls);

}  // namespace lambdajit::command
