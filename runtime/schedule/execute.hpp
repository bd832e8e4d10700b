// The one place where calls run.
#pragma once

#include "runtime/schedule/plan/plan.hpp"

namespace lambdajit {

struct Ran {
  const char* error = nullptr;  // Its message.
  lambdajit::device device = device::serial;
};

Ran run_call(const lambdajit_call& call, const Settings& settings, const Surroundings& surroundings = {});

// After the program has run a call in order by itself.
void end_in_order(const lambdajit_call& call, const Settings& settings);

// For a sweep, which runs the steps of several calls in turn.
Task task_of(const Call& call, const Plan& plan, std::int64_t steps);
// After the plan has kept the CPU's threads `busy` with so many steps.
void record_time(const Call& call, const Plan& plan, std::int64_t busy, std::int64_t steps);

}  // namespace lambdajit
