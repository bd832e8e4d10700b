// A region that nobody wrote. It begins at a call from code in which the plugin has placed fences, and lasts
// until that code meets something whose reach is unknown.
#pragma once

#include "lambdajit/abi.hpp"
#include "runtime/base/span.hpp"
#include "runtime/model/settings.hpp"

namespace lambdajit::region {

// Gives the message of an error, or null.
const char* submit_implicitly(const lambdajit_call& call, const Settings& settings, const void* caller);

// See `lambdajit_meet`. A size that is not known is negative.
void meet(lambdajit_meeting meeting, Span place, const void* library) noexcept;

}  // namespace lambdajit::region
