// Runs a lambda over the indices [0, count), first with `std::for_each` and then, on the same data, with
// `lambdajit::for_each` and no policy. The data must end up the same, whatever the verdict.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lambdajit/algorithms/for_each.hpp"
#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {

// All that a lambda under test may write. Assignment keeps the vectors' storage, so pointers stay good.
struct Data {
  static constexpr int n = 1000;

  std::vector<int> in = seeded_values(4 * n, -1000, 1000, 1);
  std::vector<int> out = seeded_values(4 * n, -1000, 1000, 2);
  std::vector<int> other = seeded_values(4 * n, -1000, 1000, 3);
  std::vector<int> index = seeded_values(n, 0, 63, 4);
  std::array<int, 64> table{1, 2, 3, 5, 8, 13};
  int plain_array[64] = {2, 3, 5, 7, 11};
  int cell = 5;
  unsigned unsigned_cell = 0xfff0;
  std::int64_t wide_cell = -7;
  std::uint8_t narrow_cell = 3;
  double floating_cell = 0.1;
  bool flag = false;
  std::vector<int> appended{7};
  int thrown = -1;  // An exception that left the call.

  bool operator==(const Data&) const = default;
};

class ProofTest : public TracedTest, public Data {
 protected:
  ProofTest();
  ~ProofTest() override;

  template <class Function>
  void expect_parallel(int count, Function function) {
    check(nullptr, count, runs_of(function));
  }

  // They are not proven independent. `reason` is a part of the sentence that the user gets if they run in
  // order.
  template <class Function>
  void expect_refused(const char* reason, int count, Function function) {
    check(reason, count, runs_of(function));
  }

  // The steps are not independent, but threads share them all the same. `how` is a part of the reason.
  template <class Function>
  void expect_remedy(const char* how, int count, Function function) {
    check_remedy(how, count, runs_of(function));
  }

  struct Runs {
    std::function<void(int)> reference, ours;
  };

  template <class Function>
  static Runs runs_of(Function& function) {
    return {[&](int count) { std::for_each(CountingIterator(0), CountingIterator(count), function); },
            [&](int count) { lambdajit::for_each(CountingIterator(0), CountingIterator(count), function); }};
  }

  Event compare(const options& given, int count, const Runs& runs);

  void check(const char* reason, int count, const Runs& runs);
  void check_remedy(const char* how, int count, const Runs& runs);
};

}  // namespace lambdajit::test
