// A plan in words.
#pragma once

#include "runtime/schedule/plan/plan.hpp"

namespace lambdajit {

std::string reason_for(const Call& call, const Plan& plan);
std::string why_not_on_gpu(const Call& call, const Plan& plan);

}  // namespace lambdajit
