// Compiles a kernel to a loop over a range of steps, for this processor.
#pragma once

#include <cstdint>

#include "runtime/backend.hpp"

namespace lambdajit::cpu {

// The last four parameters mean what they do in `lambdajit_call::run`.
using Entry = void (*)(const std::uint64_t* slots, void* arguments, std::int64_t begin, std::int64_t end,
                       void* total, bool fresh);

const Backend& backend();

}  // namespace lambdajit::cpu
