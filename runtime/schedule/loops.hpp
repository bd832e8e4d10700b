// A `for` loop comes as a call that may be turned down. The program then runs its own loop, and so offers the
// loops inside that.
#pragma once

#include "lambdajit/abi.hpp"
#include "runtime/model/settings.hpp"

namespace lambdajit {

// See `lambdajit_run_loop`.
std::int64_t run_loop(const lambdajit_loop& loop, void* arguments, std::int64_t steps, void* total);

}  // namespace lambdajit
