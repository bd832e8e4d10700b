// Whether a challenger beats the best schedule. The two take turns, and only the ratio within each pair of
// turns counts: a machine or a workload that drifts slows both alike.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <cstdint>

namespace lambdajit::tune {

class Duel {
 public:
  enum class Result : std::uint8_t { open, lost, won };

  // A glance is a pair of short turns. A few stop a challenger that is far slower, and show that one which
  // would win a tie is far faster.
  explicit Duel(bool starts_with_glances = false, bool wins_a_tie = false)
      : is_glancing_(starts_with_glances), wins_a_tie_(wins_a_tie) {}

  bool is_glancing() const { return is_glancing_; }
  // Who goes first changes with each pair, in case the program's own calls take turns too.
  bool is_challengers_turn() const { return turns_ % 4 == 1 || turns_ % 4 == 2; }
  bool is_between_pairs() const { return turns_ % 2 == 0; }
  // Takes the turn that was due.
  Result record(std::int64_t time, std::int64_t steps);

  // The challenger's time over the best's.
  double ratio() const { return ratios_[ratios_.size() / 2]; }
  // What its last turn took beyond the best's time.
  double last_excess() const { return last_excess_; }

 private:
  static constexpr std::size_t most_pairs = 31;

  Result judge_glance(double ratio);
  Result judge() const;

  llvm::SmallVector<double, most_pairs> ratios_;  // Ascending.
  bool is_glancing_;
  bool wins_a_tie_;
  int turns_ = 0, lead_ = 0;  // The challenger's, in glances.
  double best_per_step_ = 0, challenger_per_step_ = 0;
  double last_excess_ = 0;
  std::int64_t time_ = 0;
};

}  // namespace lambdajit::tune
