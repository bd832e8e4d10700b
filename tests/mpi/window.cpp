// A standard program whose ranks read each other's arrays through a window, with only barriers in between. It
// fails if one sees an old value.
#include <mpi.h>

#include <algorithm>
#include <execution>
#include <vector>

int main() {
  constexpr int cells = 20'000, steps = 5;
  int rank = 0, ranks = 0, stale = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::vector<int> values(cells);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(values.data(), cells * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  for (int step = 1; step <= steps; ++step) {
    std::for_each(std::execution::par, values.begin(), values.end(), [](int& value) { ++value; });
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
      int seen = 0;
      MPI_Win_lock(MPI_LOCK_SHARED, ranks - 1, 0, window);
      MPI_Get(&seen, 1, MPI_INT, ranks - 1, cells / 2, 1, MPI_INT, window);
      MPI_Win_unlock(ranks - 1, window);
      stale += int(seen != step);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Win_free(&window);
  MPI_Finalize();
  return stale;
}
