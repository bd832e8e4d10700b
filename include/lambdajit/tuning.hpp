// Reads back what the tuner has found.
#pragma once

#include <string>

#include "abi.hpp"

extern "C" {

struct lambdajit_tuning {
  char schedule[256];
  int tried;
  bool is_final;
};

LAMBDAJIT_API void lambdajit_last_tuning(lambdajit_tuning* result);

}  // extern "C"

namespace lambdajit {

struct tuning {
  std::string schedule;  // The best so far, in the form that `options::schedule` takes.
  int tried;             // Schedules that the search has been through, in this run and earlier ones.
  bool is_final;         // The search has ended.
};

// For the last call of this thread that ran JIT code with knobs to tune.
inline tuning last_tuning() {
  lambdajit_tuning found{};
  lambdajit_last_tuning(&found);
  return {found.schedule, found.tried, found.is_final};
}

}  // namespace lambdajit
