#include "runtime/support/rank.hpp"

#include <llvm/ADT/StringExtras.h>

#include <cstdlib>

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

Rank find_rank() {
  for (const Launcher& names : {open_mpi, mpich}) {
    Rank rank;
    if (read(names.index, rank.index) && read(names.count, rank.count) &&
        read(names.local_index, rank.local_index) && read(names.local_count, rank.local_count) &&
        rank.index < rank.count && rank.local_index < rank.local_count) {
      return rank;
    }
  }
  return {};
}

}  // namespace

const Rank& this_rank() {
  static const Rank rank = find_rank();
  return rank;
}

}  // namespace lambdajit
