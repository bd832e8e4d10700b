// When something was running, in bounded memory: gaps that a picture could not show are closed.
#pragma once

#include <algorithm>
#include <vector>

namespace lambdajit::command {

class Timeline {
 public:
  struct Stretch {
    double start, end;
  };

  void add(double start, double time) {
    stretches_.push_back({start, start + time});
    if (stretches_.size() < 2 * most) return;
    std::ranges::sort(stretches_, {}, &Stretch::start);
    const double unseen = (stretches_.back().start - stretches_.front().start) / most;
    auto kept = stretches_.begin();
    for (const Stretch& next : stretches_) {
      if (next.start > kept->end + unseen) {
        *++kept = next;
      } else {
        kept->end = std::max(kept->end, next.end);
      }
    }
    stretches_.erase(kept + 1, stretches_.end());
  }

  const std::vector<Stretch>& stretches() const { return stretches_; }

 private:
  static constexpr std::size_t most = 1000;
  std::vector<Stretch> stretches_;
};

}  // namespace lambdajit::command
