// Runs examples/mpi_heat.cpp under Open MPI, on this machine alone.
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <iomanip>
#include <sstream>

#include "tests/support/process.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

using ::testing::HasSubstr;

constexpr int side = 96, steps = 40;

std::string sequential_checksum() {
  using Plate = std::vector<std::vector<double>>;
  Plate now(side + 2, std::vector<double>(side + 2)), next = now;
  for (int y = side / 4; y < side - side / 4; ++y) std::fill_n(&now[y + 1][side / 4 + 1], side / 2, 100);
  for (int k = 0; k < steps; ++k, now.swap(next)) {
    for (int y = 1; y <= side; ++y) {
      for (int x = 1; x <= side; ++x) {
        next[y][x] =
            now[y][x] + 0.2 * (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1] - 4 * now[y][x]);
      }
    }
  }
  std::uint64_t sum = 0;
  for (int at = 0; at < side * side; ++at) {
    sum += std::bit_cast<std::uint64_t>(now[at / side + 1][at % side + 1]) * (2 * at + 1);
  }
  std::ostringstream text;
  text << "checksum " << std::hex << std::setw(16) << std::setfill('0') << sum;
  return text.str();
}

class Mpi : public ::testing::Test {
 protected:
  // These check the result, and give each rank's trace.
  std::vector<Events> run(int ranks, const Environment& environment = {}) {
    const std::vector<Events> by_rank = run_program(HEAT, ranks, environment, sequential_checksum());
    for (const Events& rank : by_rank) EXPECT_EQ(rank.count("call"), steps);
    return by_rank;
  }

  std::vector<Events> run_program(const char* program, int ranks, Environment environment,
                                  const std::string& output) {
    const std::string traces = folder_ / std::to_string(++runs_);
    environment.insert({{"LAMBDAJIT_DEVICE", "cpu"},
                        {"LAMBDAJIT_JIT", "always"},
                        {"LAMBDAJIT_MATH", "exact"},
                        {"LAMBDAJIT_CACHE_DIR", traces + "-cache"},
                        {"LAMBDAJIT_TRACE", traces + ".json"},
                        {"LD_LIBRARY_PATH", SIMULATED_DRIVER},
                        {"OMPI_MCA_plm", "isolated"},
                        {"OMPI_MCA_pml", "ob1"},
                        {"OMPI_MCA_btl", "self,vader"},
                        {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"},
                        {"OMPI_MCA_oob_tcp_if_include", "lo"},
                        {"OMPI_MCA_opal_cuda_support", "0"}});
    const Finished job =
        run_process({MPIRUN, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n",
                     std::to_string(ranks), program, std::to_string(side), std::to_string(steps)},
                    environment);
    EXPECT_EQ(job.status, 0) << job.err;
    EXPECT_THAT(job.out, HasSubstr(output)) << ranks << " ranks";
    std::vector<Events> by_rank;
    by_rank.reserve(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      by_rank.push_back(read_trace(traces + (ranks > 1 ? "." + std::to_string(rank) : "") + ".json"));
    }
    return by_rank;
  }

  static int threads_of(const Events& rank) { return std::stoi(rank.last_call().args.at("threads")); }

 private:
  TemporaryFolder folder_;
  int runs_ = 0;
};

TEST_F(Mpi, AnyNumberOfRanksGivesTheSameBitsAndSharesTheCores) {
  const int cores = threads_of(run(1).front());
  for (const int ranks : {2, 4}) {
    int threads = 0;
    for (const Events& rank : run(ranks)) {
      EXPECT_EQ(rank.last_call().code, "jit") << rank.last_call();
      threads += threads_of(rank);
    }
    EXPECT_LE(threads, std::max(cores, ranks));
  }
}

TEST_F(Mpi, ManyRanksOnOneColdCacheCompileAboutOnce) {
  int compilations = 0, kernels = 0;
  for (const Events& rank : run(32)) {
    EXPECT_EQ(rank.last_call().code, "jit") << rank.last_call();
    compilations += rank.count("compile");
    kernels = std::max(kernels, rank.count("compile") + rank.count("load"));
  }
  EXPECT_GE(compilations, 1);
  EXPECT_LE(compilations, 2 * kernels);
}

TEST_F(Mpi, RanksTakeGpusInTurn) {
  const std::vector<Events> ranks = run(3, {{"LAMBDAJIT_DEVICE", "cuda"}, {"SIMULATED_CUDA_DEVICES", "2"}});
  for (int rank = 0; rank < 3; ++rank) {
    EXPECT_THAT(ranks[rank].last_call().reason, HasSubstr("CUDA device " + std::to_string(rank % 2)));
  }
}

TEST_F(Mpi, AGpuThatIsNamedServesEveryRank) {
  for (const Events& rank : run(2, {{"LAMBDAJIT_DEVICE", "cuda:0"}, {"SIMULATED_CUDA_DEVICES", "2"}})) {
    EXPECT_THAT(rank.last_call().reason, HasSubstr("CUDA device 0"));
  }
}

TEST_F(Mpi, AMessageMovesOnlyItsOwnBytesOffTheGpu) {
  for (const Events& rank : run_program(RING, 2, {{"LAMBDAJIT_DEVICE", "cuda"}}, "")) {
    std::int64_t bytes = 0;
    for (const Event& copy : rank.of("copy")) bytes += copy.bytes;
    EXPECT_EQ(rank.last_call().device, "cuda");
    EXPECT_LT(bytes, 3 * 20'000 * sizeof(int));
  }
}

TEST_F(Mpi, ARankThatReadsThroughAWindowSeesWhatTheGpuHasWritten) {
  for (const Events& rank :
       run_program(WINDOW, 2, {{"LAMBDAJIT_DEVICE", "cuda"}, {"OMPI_MCA_osc", "pt2pt"}}, ""))
    EXPECT_EQ(rank.last_call().device, "cuda");
}

}  // namespace
}  // namespace lambdajit::test
