// Whether a challenger beats the best schedule. The two take turns, call by call, and only the ratio within
// each pair of calls counts: a machine or a workload that drifts slows both alike.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <cstdint>

namespace lambdajit::tune {

class Duel {
 public:
  enum class Result : std::uint8_t { open, lost, won };

  bool is_challengers_turn() const { return best_per_step_ > 0; }
  // Takes the call whose turn it was.
  Result record(std::int64_t time, std::int64_t steps);

  // The challenger's time over the best's.
  double ratio() const { return ratios_[ratios_.size() / 2]; }
  // What its last call took beyond the best's time.
  double last_excess() const { return last_excess_; }

 private:
  static constexpr std::size_t most_pairs = 31;

  llvm::SmallVector<double, most_pairs> ratios_;  // Ascending.
  double best_per_step_ = 0;
  double last_excess_ = 0;
  std::int64_t time_ = 0;
};

}  // namespace lambdajit::tune
