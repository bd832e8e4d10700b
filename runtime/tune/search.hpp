// Which schedule to try next: one that differs from the best so far in one knob. The knobs take turns, until
// every such neighbour has lost. Then come the pairs of knobs that depend on each other.
#pragma once

#include "runtime/tune/schedule.hpp"

namespace lambdajit::tune {

class Search {
 public:
  Search(Choices choices, const Tuning& start);

  const Tuning& best() const { return best_; }
  // None once the search has ended.
  const std::optional<Tuning>& challenger() const { return challenger_; }
  int tried() const { return int(tried_.size()); }

  void conclude(bool challenger_won);

  // To go on in another process.
  std::string save() const;
  void restore(llvm::StringRef saved);

 private:
  void find_challenger();

  Choices choices_;
  Tuning best_;
  std::optional<Tuning> challenger_;
  std::vector<Tuning> tried_;
  std::size_t knob_ = 0;
};

}  // namespace lambdajit::tune
