// Lets a site's calls skip the runtime where it has nothing to add.
#pragma once

#include "runtime/schedule/call.hpp"

namespace lambdajit {

// `own_time` is what the call took if it ran in the program's own code on one thread, and otherwise `never`.
void allow_inline_calls(const Call& call, std::int64_t own_time);
// For good, as only the runtime can tell GPU memory from the host's.
void withdraw_inline_calls(const Call& call);

// One, or more if the calls before it have run inline.
std::int64_t calls_that_it_stands_for(const Call& call);

}  // namespace lambdajit
