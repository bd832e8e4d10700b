// The skeletons that run as a whole: scan, select, search, extremes and sort.
#pragma once

#include <cstdint>

#include "lambdajit/abi.hpp"
#include "runtime/skeletons/cpu/request.hpp"

namespace lambdajit::cpu {

// `range` is as in `Request`.
Ending run_whole_call(const lambdajit_call& call, void* entry, const std::uint64_t* slots, void* range,
                      int threads, Input input = {});

}  // namespace lambdajit::cpu
