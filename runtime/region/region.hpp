// A thread's open regions. Every call comes through here; outside a region it goes on to implicit.hpp.
#pragma once

#include "lambdajit/abi.hpp"
#include "runtime/base/span.hpp"
#include "runtime/model/settings.hpp"

namespace lambdajit::region {

// These give the message of an error, or null. `caller` is where the call returns to.
const char* submit(const lambdajit_call& call, const Settings& settings, const void* caller);
const char* enter(const char* file);
const char* leave();
const char* fence(Span span);

// Fences everything for a caller that cannot fail. The region's next step reports an error.
void fence_quietly();
void discard(Span span);

}  // namespace lambdajit::region
