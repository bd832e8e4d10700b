// A plan in words.
#pragma once

#include "runtime/schedule/explanation.hpp"
#include "runtime/schedule/plan/plan.hpp"

namespace lambdajit {

Explanation explain_plan(const Call& call, const Plan& plan);
Explanation too_small();
std::string why_not_on_gpu(const Call& call, const Plan& plan);

}  // namespace lambdajit
