// This process's place in an MPI job, from its launcher's variables. No MPI library is needed.
#pragma once

namespace lambdajit {

struct Rank {
  int index = 0;
  int count = 1;
  // Among the ranks on this node.
  int local_index = 0;
  int local_count = 1;
};

// Rank 0 of 1 outside a job.
Rank rank_from_environment();
// The same, as it was when first asked for.
const Rank& this_rank();

}  // namespace lambdajit
