// Which schedule to try next: one that differs from the best so far in one knob. The race comes first: the
// other kinds of code, the other vectoriser, and one thread or many. Then the other knobs take turns, until
// every such neighbour has lost, and last come the pairs of knobs that depend on each other.
#pragma once

#include "runtime/model/bounds.hpp"

namespace lambdajit::tune {

class Search {
 public:
  Search(Choices choices, const Tuning& start);

  const Tuning& best() const { return best_; }
  // None once the search has ended.
  const std::optional<Tuning>& challenger() const { return challenger_; }
  // Without those of the race.
  int tried() const { return int(tried_.size()); }
  bool has_race() const { return !choices_[Knob::code].empty() || !choices_[Knob::threads].empty(); }

  void conclude(bool challenger_won);
  // The machine's load and the program's data change, so the race is run again from time to time.
  void race_again();

  // To go on in another process.
  std::string save() const;
  void restore(llvm::StringRef saved);

 private:
  void note(const Tuning& tuning);
  void find_challenger();

  Choices choices_;
  Tuning best_;
  std::optional<Tuning> challenger_;
  std::vector<Tuning> tried_, raced_;  // The one without the knobs of the race, the other with only those.
  std::size_t knob_ = 0;
};

}  // namespace lambdajit::tune
