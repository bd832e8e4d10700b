// What the process has to run on.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <string>

namespace lambdajit {

// The cores that this process may use: its affinity mask, cut to its cgroup's quota and to its share
// among the MPI ranks of the node.
int available_threads();

// The cores that a quota allows, or zero if there is none. `groups` is the text of /proc/self/cgroup.
int cgroup_quota(const std::string& groups, const std::string& root);

// The bytes that this process's cores can reach.
std::int64_t last_level_cache();
// Of one core.
std::int64_t second_level_cache();

// 3 for x86-64-v3 and 4 for x86-64-v4. Anything less counts as 1. `LAMBDAJIT_ISA` may lower it.
int vector_level();
bool is_vector_level_capped();
// Of a value of that setting. Zero if it is not understood.
int parse_vector_level(llvm::StringRef text);
// Its model and features.
std::string processor_identity();

bool has_debugger();

}  // namespace lambdajit
