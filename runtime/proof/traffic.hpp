// What the addresses of one call mean for the caches.
#pragma once

#include "runtime/proof/evaluate.hpp"

namespace lambdajit {

// Whether the call touches so much memory that its output would leave the caches before anyone read it.
// That is taken to be more than `multiple` times the last-level cache.
bool exceeds_cache(const Summary& summary, const Evaluation& evaluation, double multiple);

// Whether the data outgrows a core's own caches, and one thread that takes `time` mostly waits for it.
bool is_at_memory_speed(const Summary& summary, const Evaluation& evaluation, double time);

// How many steps from `begin` bring the largest output, or else input, to the start of a cache line. Zero if
// none do.
std::int64_t steps_to_alignment(const Summary& summary, const Evaluation& evaluation, std::int64_t begin);

}  // namespace lambdajit
