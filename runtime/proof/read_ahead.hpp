// Whether a step may make a read before it is known that the program would have come to that step.
#pragma once

#include "runtime/proof/evaluate.hpp"

namespace lambdajit {

bool can_read_ahead(const Summary& summary, Evaluation& evaluation, const Access& access,
                    const Footprint& print, const lambdajit_call& call);

// For code that tests that it stays within the footprint.
bool is_all_readable(const Summary& summary, Evaluation& evaluation, const Access& access,
                     const Footprint& print);

}  // namespace lambdajit
