#include "runtime/base/rank.hpp"

#include <llvm/ADT/StringExtras.h>

#include <cstdlib>
#include <optional>

namespace lambdajit {
namespace {

struct Launcher {
  const char *index, *count, *local_index, *local_count;
};

constexpr Launcher open_mpi{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
                            "OMPI_COMM_WORLD_LOCAL_SIZE"};
constexpr Launcher mpich{"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"};

bool read(const char* name, int& number) {
  const char* text = std::getenv(name);
  return text != nullptr && llvm::to_integer(text, number, 10) && number >= 0;
}

bool is_valid(const Rank& rank) { return rank.index < rank.count && rank.local_index < rank.local_count; }

// From a list such as "4(x2),3".
bool read_tasks_on_node(llvm::StringRef list, int node, int& tasks) {
  for (const llvm::StringRef entry : llvm::split(list, ',')) {
    const auto [count, repeats] = entry.split("(x");
    int nodes = 1;
    if (!llvm::to_integer(count, tasks, 10) ||
        (!repeats.empty() && !llvm::to_integer(repeats.rtrim(')'), nodes, 10)))
      return false;
    node -= nodes;
    if (node < 0) return true;
  }
  return false;
}

// Only `srun` sets the step's variables. A batch script has the others too, and is one process.
std::optional<Rank> slurm_rank() {
  Rank rank;
  int node = 0;
  const char* list = std::getenv("SLURM_STEP_TASKS_PER_NODE");
  const bool is_step = list != nullptr && read("SLURM_PROCID", rank.index) &&
                       read("SLURM_STEP_NUM_TASKS", rank.count) && read("SLURM_LOCALID", rank.local_index) &&
                       read("SLURM_NODEID", node) && read_tasks_on_node(list, node, rank.local_count);
  return is_step && is_valid(rank) ? std::optional(rank) : std::nullopt;
}

}  // namespace

// Slurm comes last, as `mpirun` may itself run in a step.
Rank rank_from_environment() {
  for (const Launcher& names : {open_mpi, mpich}) {
    Rank rank;
    if (read(names.index, rank.index) && read(names.count, rank.count) &&
        read(names.local_index, rank.local_index) && read(names.local_count, rank.local_count) &&
        is_valid(rank)) {
      return rank;
    }
  }
  return slurm_rank().value_or(Rank());
}

const Rank& this_rank() {
  static const Rank rank = rank_from_environment();
  return rank;
}

}  // namespace lambdajit
