#include "runtime/schedule/tune/duel.hpp"

#include <llvm/ADT/STLExtras.h>

#include "runtime/base/clock.hpp"

namespace lambdajit::tune {
namespace {

// A smaller gain is as likely noise.
constexpr double winning_ratio = 0.97;
constexpr double clear_win = 0.8, clear_loss = 1.25, rout = 4;
constexpr double win_at_a_glance = 0.75, loss_at_a_glance = 1.5;
constexpr int glances_to_win = 3, glances_to_lose = 2;
// Longer than the scheduler would take a core away.
constexpr double excess_that_is_no_accident = 20 * millisecond;
constexpr std::size_t fewest_pairs = 5;
// All but one of so many pairs hardly show such a lead by chance.
constexpr std::size_t pairs_that_agree = 7;
constexpr double clear_lead = 0.95;
constexpr std::int64_t long_enough = 50 * millisecond;

}  // namespace

Duel::Result Duel::record(std::int64_t time, std::int64_t steps) {
  (is_challengers_turn() ? challenger_per_step_ : best_per_step_) = double(time + 1) / double(steps);
  ++turns_;
  time_ += time;
  last_excess_ = 0;
  if (!is_between_pairs()) return Result::open;
  last_excess_ = (challenger_per_step_ - best_per_step_) * double(steps);
  const double ratio = challenger_per_step_ / best_per_step_;
  if (is_glancing()) {
    return judge_glance(ratio);
  }
  ratios_.insert(llvm::upper_bound(ratios_, ratio), ratio);
  return judge();
}

Duel::Result Duel::judge_glance(double ratio) {
  const int sign = ratio > loss_at_a_glance ? -1 : wins_a_tie_ && ratio < win_at_a_glance ? 1 : 0;
  is_glancing_ = sign != 0 && sign * lead_ >= 0;
  lead_ += sign;
  if (!is_glancing_ || (lead_ > -glances_to_lose && lead_ < glances_to_win)) return Result::open;
  ratios_.push_back(ratio);
  return lead_ > 0 ? Result::won : Result::lost;
}

Duel::Result Duel::judge() const {
  const std::size_t pairs = ratios_.size();
  const double least = ratios_.front();
  if (least > clear_loss && (pairs >= (least > rout ? 2 : 3) || last_excess_ > excess_that_is_no_accident))
    return Result::lost;
  if (pairs >= 4 && ratios_.back() < clear_win) return Result::won;
  if (pairs >= pairs_that_agree && (ratios_[pairs - 2] < clear_lead || ratios_[1] > 1 / clear_lead))
    return ratio() < 1 ? Result::won : Result::lost;
  if (pairs < most_pairs && (pairs < fewest_pairs || time_ < long_enough)) return Result::open;
  return (wins_a_tie_ ? ratio() <= 1 : ratios_[2 * pairs / 3] < winning_ratio) ? Result::won : Result::lost;
}

}  // namespace lambdajit::tune
