// The parts of planning, for each other.
#pragma once

#include "runtime/schedule/plan/plan.hpp"

namespace lambdajit {

// plan.cpp chooses the code.
Mode mode_of(const Call& call);
// The JIT version that accepts the demands, with the user's pins. Null if there is none yet, which becomes
// the plan's need, or if the kernel can have no more.
Version* find_version(const Call& call, Plan& plan, Device& device, const Demands& demands);
// Becomes the plan's need if the version is due to be looked up, compiled or waited for.
void ask_for(const Call& call, Plan& plan, Version& version, Need::Urgency urgency, bool may_compile,
             bool may_look);

// placement.cpp chooses the threads for the plan's version.
std::optional<Placement> why_in_order(const Call& call, const Plan& plan, bool has_compiled_code);
void place(const Call& call, Plan& plan);

// gpu_choice.cpp says whether the GPU takes their place.
void force_gpu(const Call& call, Plan& plan, bool may_use_jit);
void consider_gpu(const Call& call, Plan& plan);

}  // namespace lambdajit
