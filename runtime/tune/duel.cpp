#include "runtime/tune/duel.hpp"

#include <llvm/ADT/STLExtras.h>

#include "runtime/support/clock.hpp"

namespace lambdajit::tune {
namespace {

// A smaller gain is as likely noise.
constexpr double winning_ratio = 0.97;
constexpr double clear_loss = 1.25;
// Longer than the scheduler would take a core away.
constexpr double excess_that_is_no_accident = 20 * millisecond;
constexpr std::size_t fewest_pairs = 5;
constexpr std::int64_t long_enough = 50 * millisecond;

}  // namespace

Duel::Result Duel::record(std::int64_t time, std::int64_t steps) {
  const double per_step = double(time + 1) / double(steps);
  time_ += time;
  last_excess_ = 0;
  if (!is_challengers_turn()) {
    best_per_step_ = per_step;
    return Result::open;
  }
  const double best = std::exchange(best_per_step_, 0);
  last_excess_ = std::max(per_step - best, 0.0) * double(steps);
  ratios_.insert(llvm::upper_bound(ratios_, per_step / best), per_step / best);

  const std::size_t pairs = ratios_.size();
  if (ratios_.front() > clear_loss && (pairs >= 3 || last_excess_ > excess_that_is_no_accident))
    return Result::lost;
  if (pairs < most_pairs && (pairs < fewest_pairs || time_ < long_enough)) return Result::open;
  return ratio() < winning_ratio ? Result::won : Result::lost;
}

}  // namespace lambdajit::tune
