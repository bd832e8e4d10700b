// Compares memory with what a run in order left there, allowing what the standard leaves open.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "runtime/verify/snapshot.hpp"

namespace lambdajit::verify {

struct Difference {
  const Area* area;
  const char* address;
  std::array<char, 32> expected, found;  // Their first bytes.
  const char* excuse;                    // Why it need be no fault, or null.
};

struct Reference {
  const lambdajit_call& call;
  const Summary& summary;
  const Snapshot& initial;
  const Snapshot& expected;
  long double largest_sum = 0;  // The magnitude that a floating-point reduction reached on its way.

  // That of the earliest element. Allocates nothing.
  std::optional<Difference> compare(bool with_result) const;
  // `run` names the run that it was found after.
  std::string describe(const Difference& difference, const std::string& run) const;
};

// Of a float, a double or a long double.
long double floating_value(const void* bytes, std::int64_t size);

}  // namespace lambdajit::verify
