// The heat equation on a square plate, whose rows are shared among MPI ranks.
//
//   OMPI_CXX=lambdajit++ mpicxx -O2 mpi_heat.cpp -o mpi_heat
//   mpirun -n 4 --bind-to none ./mpi_heat [SIDE [STEPS]]
//
// No call has a policy, so every number of ranks, threads and GPUs gives the same bits.
#include <mpi.h>

#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <lambdajit/lambdajit.hpp>
#include <vector>

namespace {

// A rank's rows, with a row of halo above and below, and a column of cold edge left and right.
class Slab {
 public:
  Slab(int side, int rank, int ranks)
      : side_(side),
        first_row_(side * rank / ranks),
        rows_(side * (rank + 1) / ranks - first_row_),
        above_(rank > 0 ? rank - 1 : MPI_PROC_NULL),
        below_(rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL),
        now_(std::size_t(rows_ + 2) * pitch()),
        next_(now_.size()) {
    const auto is_central = [side](int at) { return at >= side / 4 && at < side - side / 4; };
    for (int y = 0; y < rows_; ++y) {
      for (int x = 0; x < side; ++x)
        row(y + 1)[x + 1] = is_central(first_row_ + y) && is_central(x) ? 100 : 0;
    }
  }

  void run(int steps) {
    // On a GPU, only the fenced rows then move between steps.
    lambdajit::region([&] {
      for (int k = 0; k < steps; ++k) {
        exchange(1, above_, rows_ + 1, below_);
        exchange(rows_, below_, 0, above_);
        step();
      }
    });
  }

  // Integers, so that the order of the sum does not matter.
  std::uint64_t checksum() {
    std::uint64_t sum = 0;
    for (int y = 0; y < rows_; ++y) {
      for (int x = 0; x < side_; ++x) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, &row(y + 1)[x + 1], sizeof bits);
        sum += bits * (2 * (std::uint64_t(first_row_ + y) * side_ + x) + 1);
      }
    }
    return sum;
  }

 private:
  int pitch() const { return side_ + 2; }
  double* row(int y) { return now_.data() + std::size_t(y) * pitch(); }

  void exchange(int sent_row, int to, int received_row, int from) {
    lambdajit::fence(row(sent_row), row(sent_row + 1));
    lambdajit::fence(row(received_row), row(received_row + 1));
    MPI_Sendrecv(row(sent_row), pitch(), MPI_DOUBLE, to, 0, row(received_row), pitch(), MPI_DOUBLE, from, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }

  void step() {
    lambdajit::for_each_index(
        rows_, side_, [u = row(1) + 1, v = &next_[pitch() + 1], down = pitch()](int y, int x) {
          const int i = y * down + x;
          v[i] = u[i] + 0.2 * (u[i - down] + u[i + down] + u[i - 1] + u[i + 1] - 4 * u[i]);
        });
    now_.swap(next_);
  }

  int side_, first_row_, rows_, above_, below_;
  std::vector<double> now_, next_;
};

bool parse(const char* text, int& number) {
  const char* end = text + std::strlen(text);
  const std::from_chars_result result = std::from_chars(text, end, number);
  return result.ec == std::errc() && result.ptr == end;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0, rank = 0, ranks = 0, side = 2048, steps = 200;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const bool is_understood = argc <= 3 && (argc < 2 || parse(argv[1], side)) &&
                             (argc < 3 || parse(argv[2], steps)) && side >= ranks && side <= 40'000 &&
                             steps >= 0;
  if (is_understood) {
    Slab slab(side, rank, ranks);
    const double start = MPI_Wtime();
    slab.run(steps);
    const double seconds = MPI_Wtime() - start;
    std::uint64_t part = slab.checksum(), whole = 0;
    MPI_Reduce(&part, &whole, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) std::printf("checksum %016" PRIx64 "\n%.3f s on %d ranks\n", whole, seconds, ranks);
  } else if (rank == 0) {
    std::fprintf(stderr, "usage: mpi_heat [SIDE [STEPS]], with SIDE from the number of ranks to 40000\n");
  }
  MPI_Finalize();
  return is_understood ? 0 : 2;
}
