// The values worth trying for a call. A knob that would regroup an exact reduction is never among them.
#pragma once

#include "runtime/dispatch/kernel.hpp"
#include "runtime/tune/schedule.hpp"

namespace lambdajit::tune {

// With one thread, or a grain that is fixed for another reason, `sharing_threads` is one.
Choices cpu_choices(const Version& version, std::int64_t steps, int sharing_threads);

Choices gpu_choices(const Version& version, int multiprocessors, bool has_pieces);

}  // namespace lambdajit::tune
