// Has a loop ask the runtime first:
//
//   if (count >= fewest_steps) done = ask(...);
//   if (done != 0) a copy of the loop, from step `done` on; else the loop as it was;
#pragma once

#include "outline.hpp"

namespace lambdajit::plugin {

struct Site {
  llvm::GlobalVariable* kernel;
  std::string file;
  unsigned line;
  std::int64_t fewest_steps;
};

// An outer loop must come before those inside it.
void hand_over(const CountedLoop& loop, const Outlined& outlined, const Site& site);

// Of a reduction's total, or of a search's answer.
std::uint32_t value_size_of(const CountedLoop& loop, const Outlined& outlined);

}  // namespace lambdajit::plugin
