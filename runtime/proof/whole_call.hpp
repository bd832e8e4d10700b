// What a scan, select, search, extremes or sort needs beyond independent steps. Each of them calls the user's
// functions in another order than the standard algorithm does, and some call them more often.
#pragma once

#include "runtime/proof/prove.hpp"

namespace lambdajit {

Obstacle find_whole_call_obstacle(const Summary& summary, Evaluation& evaluation, const lambdajit_call& call);

// Where the elements of a sort or the sums of a scan start, if they lie side by side; else null.
void* contiguous_range(const Summary& summary, const Evaluation& evaluation, const lambdajit_call& call);

}  // namespace lambdajit
