// A standard program whose ranks pass a few cells round a ring. It fails if a plain loop gives another
// result.
#include <mpi.h>

#include <algorithm>
#include <execution>
#include <vector>

int main() {
  constexpr int cells = 20'000, halo = 4, steps = 20;
  int rank = 0, ranks = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto change = [](int value) { return value * 3 % 1009 + 1; };
  const auto play = [&](std::vector<int>& values, auto step) {
    for (int k = 0; k < steps; ++k) {
      step();
      MPI_Sendrecv(&values[k], halo, MPI_INT, (rank + 1) % ranks, 0, &values[k + halo], halo, MPI_INT,
                   (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  };
  std::vector<int> ours(cells, rank), plain = ours;
  play(ours, [&] { std::transform(std::execution::par, ours.begin(), ours.end(), ours.begin(), change); });
  play(plain, [&] { std::transform(plain.begin(), plain.end(), plain.begin(), change); });
  MPI_Finalize();
  return ours == plain ? 0 : 1;
}
