// The program's own code needs no proof on one thread, or under `par`. So where it runs best or alone, and
// planning is a noticeable part of a call, only one call in a few is proven.
#pragma once

#include "runtime/schedule/cost.hpp"

namespace lambdajit {

enum class CodeChoice : std::uint8_t;

class ProofRest {
 public:
  // What the calls repeat of the last one's plan.
  struct alignas(2) Choice {
    CodeChoice code;
    std::uint8_t threads;  // The knob.
  };

  // Whether a call of so many steps is one that goes without.
  bool spares(std::int64_t steps);
  // After a call that took `time` in the program's own code, which was the best for it.
  void begin(std::int64_t steps, std::int64_t time, Choice choice);
  Choice choice() const { return choice_.load(std::memory_order_relaxed); }
  // For how many calls the one that ends a rest stands.
  int take_length() { return length_.load(std::memory_order_relaxed) == 0 ? 1 : 1 + length_.exchange(0); }

  bool is_timing_due() {
    const unsigned plans = plans_.load(std::memory_order_relaxed);  // It may lose count.
    plans_.store(plans + 1, std::memory_order_relaxed);
    return plans % 8 == 1;
  }
  Speed planning;  // Of a call that was proven.

 private:
  std::atomic<std::int64_t> steps_ = 0;
  std::atomic<int> left_ = 0, length_ = 0;
  std::atomic<Choice> choice_{};
  std::atomic<unsigned> plans_ = 0;
};

}  // namespace lambdajit
