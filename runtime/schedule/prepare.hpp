// Plans a call's next steps, and sees to whatever the plan needs first.
#pragma once

#include "runtime/schedule/plan/plan.hpp"

namespace lambdajit {

// The result has no need left.
Plan prepare(Call& call);

}  // namespace lambdajit
