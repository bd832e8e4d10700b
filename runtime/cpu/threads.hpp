#pragma once

#include <string>

namespace lambdajit::cpu {

// The cores that this process may use: its affinity mask, cut to its cgroup's quota and to its share
// among the MPI ranks of the node.
int available_threads();

// The cores that a quota allows, or zero if there is none. `groups` is the text of /proc/self/cgroup.
int cgroup_quota(const std::string& groups, const std::string& root);

}  // namespace lambdajit::cpu
