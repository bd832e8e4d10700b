#pragma once

#include "profile.hpp"

namespace lambdajit::command {

struct Advice {
  std::string bound;  // What limits the speed of these calls.
  std::string remedy;
};

Advice advise(const Calls& calls);

}  // namespace lambdajit::command
