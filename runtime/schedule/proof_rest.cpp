#include "runtime/schedule/proof_rest.hpp"

namespace lambdajit {
namespace {

constexpr double share_for_planning = 0.002;
constexpr double longest_rest = 31;

}  // namespace

bool ProofRest::spares(std::int64_t steps) {
  const std::int64_t like = steps_.load(std::memory_order_relaxed);
  return left_.load(std::memory_order_relaxed) > 0 && steps <= like + like / 4 && steps >= like - like / 4 &&
         left_.fetch_sub(1, std::memory_order_relaxed) > 0;
}

void ProofRest::begin(std::int64_t steps, std::int64_t time, Choice choice) {
  const int calls =
      int(std::min(planning.per_step() / (share_for_planning * double(time + 1)), longest_rest));
  steps_.store(steps, std::memory_order_relaxed);
  choice_.store(choice, std::memory_order_relaxed);
  length_.store(calls, std::memory_order_relaxed);
  left_.store(calls, std::memory_order_relaxed);
}

}  // namespace lambdajit
