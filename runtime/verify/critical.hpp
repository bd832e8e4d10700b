// The copies of the program's `critical_vector`s: voting on them, and bringing them up to date.
#pragma once

#include "lambdajit/abi.hpp"
#include "runtime/base/span.hpp"
#include "runtime/model/settings.hpp"

namespace lambdajit::critical {

void add(lambdajit_critical& vector);
void remove(lambdajit_critical& vector);

// These give the message of an error, or null.
const char* vote(lambdajit_critical& vector, std::int64_t first, std::int64_t last);
// On what lies within these bytes of the first copy that they start in.
const char* vote_from(Span bytes);
// On what the call may read through its captures.
const char* vote_for(const lambdajit_call& call, const Settings& settings);

void spread(lambdajit_critical& vector, std::int64_t first, std::int64_t last);

}  // namespace lambdajit::critical
