// What the addresses of one call mean for the caches.
#pragma once

#include "runtime/proof/evaluate.hpp"
#include "runtime/skeletons/cpu/request.hpp"

namespace lambdajit::cpu {

// The bytes that this process's cores can reach.
std::int64_t last_level_cache();
// Of one core.
std::int64_t second_level_cache();

// Whether the call touches so much memory that its output would leave the caches before anyone read it.
// That is taken to be more than `multiple` times the last-level cache.
bool exceeds_cache(const Summary& summary, const Evaluation& evaluation, double multiple);

// Whether the data outgrows a core's own caches, and one thread that takes `time` mostly waits for it.
bool is_at_memory_speed(const Summary& summary, const Evaluation& evaluation, double time);

Input widest_input(const Summary& summary, const Evaluation& evaluation);

// How many steps from `begin` bring the largest output to the start of a cache line. Zero if none do.
std::int64_t steps_to_alignment(const Summary& summary, const Evaluation& evaluation, std::int64_t begin);

}  // namespace lambdajit::cpu
