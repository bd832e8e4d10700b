// `unique` and `stable_partition` with no policy leave the whole range as the library does.
#include <cmath>
#include <cstring>

#include "lambdajit/algorithms/neighbours.hpp"
#include "lambdajit/algorithms/partition.hpp"
#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

struct Row {
  int shop;
  float price;
  int id;
};

class InPlace : public TracedTest {
 protected:
  InPlace() {
    for (const int value : seeded_values(40'000, 0, 7, 1))
      rows.push_back({value / 3, value == 4 ? NAN : float(value % 2), int(rows.size())});
  }

  // Gives the device of the last part that ran code of ours, or "serial".
  template <class Library, class Ours>
  std::string device_of(Library library, Ours ours) {
    const std::vector<Row> before = rows;
    const auto expected_end = library(rows.begin(), rows.end()) - rows.begin();
    const std::vector<Row> expected = rows;
    std::ranges::copy(before, rows.begin());
    const Events events = observe(
        jit_on_cpu(), [&] { EXPECT_EQ(ours(rows.begin(), rows.end()) - rows.begin(), expected_end); });
    EXPECT_EQ(std::memcmp(rows.data(), expected.data(), rows.size() * sizeof(Row)), 0) << events;
    std::ranges::copy(before, rows.begin());
    return events.last_call().device;
  }

  template <class Equal>
  std::string unique(Equal equal) {
    return device_of([&](auto... ends) { return std::unique(ends..., equal); },
                     [&](auto... ends) { return lambdajit::unique(ends..., equal); });
  }

  template <class Predicate>
  std::string partition(Predicate predicate) {
    return device_of([&](auto... ends) { return std::stable_partition(ends..., predicate); },
                     [&](auto... ends) { return lambdajit::stable_partition(ends..., predicate); });
  }

  std::vector<Row> rows;
};

TEST_F(InPlace, UniqueIsSharedOnlyForAnEquivalence) {
  EXPECT_EQ(unique([](const Row& a, const Row& b) { return a.shop == b.shop; }), "cpu");
  EXPECT_EQ(unique([](const Row& a, const Row& b) { return a.shop == b.shop && a.price == b.price; }), "cpu");
  EXPECT_EQ(unique([](const Row& a, const Row& b) { return a.shop == b.shop || a.price == b.price; }),
            "serial");
  EXPECT_EQ(unique([](const Row& a, const Row& b) { return std::abs(a.shop - b.shop) < 2; }), "serial");
  EXPECT_EQ(unique([](const Row& a, const Row& b) { return !(a.price < b.price) && !(b.price < a.price); }),
            "serial");
}

TEST_F(InPlace, APartitionsPredicateMaySeeWhatHasMoved) {
  EXPECT_EQ(partition([](const Row& row) { return row.shop != 1; }), "cpu");
  EXPECT_EQ(partition([&](const Row& row) { return row.shop != rows[20'000].shop; }), "serial");
}

}  // namespace
}  // namespace lambdajit::test
