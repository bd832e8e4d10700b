#include <gmock/gmock.h>

#include <lambdajit/lambdajit.hpp>
#include <numeric>

#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

class Critical : public TracedTest {
 protected:
  static constexpr int count = 40'000;

  void damage(int copy, std::size_t index, std::size_t byte = 0, char bits = 1) {
    guarded.begin().copies()->copies[copy][index * sizeof(long) + byte] ^= bits;
  }
  bool copies_agree() {
    char** copies = guarded.begin().copies()->copies;
    return std::ranges::all_of(std::array{0, 1, 2}, [&](int k) {
      return std::memcmp(copies[k], plain.data(), count * sizeof(long)) == 0;
    });
  }

  std::vector<long> plain = seeded_values<long>(count, -1000, 1000);
  critical_vector<long> guarded{plain.begin(), plain.end()};
};

TEST_F(Critical, TenThousandFaultsBetweenRandomCallsLoseNothing) {
  std::minstd_rand random(7);
  std::size_t faults = 0;
  for (int round = 0; round < 500; ++round) {
    // Each in an element of its own.
    for (std::size_t k = 0; k < 20; ++k, ++faults)
      damage(int(random() % 3), k * (count / 20) + random() % (count / 20), random() % 8,
             char(1 + random() % 255));
    const long at = long(random() % (count / 2)), length = long(random() % (count / 2));
    const auto both = [&](auto call) { EXPECT_EQ(call(guarded), call(plain)) << round; };
    switch (random() % 5) {
      case 0:
        both([&](auto& v) {
          return lambdajit::transform(v, v.begin(), [](long x) { return (x * 7 + 1) % 1009; }) - v.begin();
        });
        break;
      case 1:
        both([&](auto& v) { return lambdajit::reduce(v.cbegin() + at, v.cbegin() + at + length); });
        break;
      case 2:
        both([&](auto& v) { return lambdajit::sort(v.begin() + at, v.begin() + at + length / 16), 0; });
        break;
      case 3:
        both([&](auto& v) { return lambdajit::min_element(v.begin() + at, v.end()) - v.begin(); });
        break;
      default: both([&](auto& v) { return long(v[at] += v[length]); });
    }
    ASSERT_TRUE(lambdajit::equal(std::as_const(guarded), plain)) << round;
  }
  EXPECT_TRUE(copies_agree());
  EXPECT_GE(guarded.repairs(), faults - 5);  // A store may replace a damaged element.
  EXPECT_LE(guarded.repairs(), faults);
}

TEST_F(Critical, ALambdaRunsAsJitCodeAndOnlyItsFootprintIsVotedOn) {
  damage(0, 5), damage(0, count - 1);
  std::vector<long> out(1000);
  const long* first = guarded.cbegin();
  const Event call = observe(jit_on_cpu(), [&] {
                       lambdajit::for_each_index(1000, [&](int i) { out[i] = first[i]; });
                     }).last_call();
  EXPECT_EQ(out[5], plain[5]);
  EXPECT_EQ(guarded.repairs(), 1);
  EXPECT_EQ(call.device + " " + call.code, "cpu jit") << call;

  const Event writing =
      observe(jit_on_cpu(), [&] { lambdajit::for_each(guarded, [](long& x) { ++x; }); }).last_call();
  for (long& value : plain) ++value;
  EXPECT_TRUE(copies_agree());
  EXPECT_EQ(writing.device + " " + writing.code, "cpu jit") << writing;
}

TEST_F(Critical, AnElementThatThrowsLeavesTheCopiesInAgreement) {
  const auto double_until = [](long& value) {
    if (value == 999) throw std::runtime_error("stop");
    value *= 2;
  };
  EXPECT_THROW(lambdajit::for_each(guarded, double_until), std::runtime_error);
  EXPECT_THROW(std::ranges::for_each(plain, double_until), std::runtime_error);
  EXPECT_TRUE(copies_agree());
}

TEST_F(Critical, ThreeCopiesThatAllDifferAreAnError) {
  damage(0, 77, 0, 1), damage(1, 77, 0, 2);
  const auto names_it = testing::ThrowsMessage<error>(testing::HasSubstr("element 77"));
  EXPECT_THAT([&] { return guarded.load(77); }, names_it);
  EXPECT_THAT([&] { lambdajit::for_each(guarded, [](long& x) { x = 0; }); }, names_it);
  EXPECT_EQ(guarded.load(0), plain[0]);
  guarded.store(77, plain[77]);
  EXPECT_TRUE(copies_agree());
}

TEST_F(Critical, GrowingAndCopyingVoteFirst) {
  damage(0, 3);
  guarded.push_back(5);
  const critical_vector<long> copy = guarded;
  EXPECT_EQ(*(copy.cbegin() + 3), plain[3]);
  EXPECT_EQ(copy[count], 5);
  EXPECT_EQ(guarded.repairs(), 1);
  std::sort(guarded.begin(), guarded.begin() + 100);
  EXPECT_TRUE(std::is_sorted(guarded.cbegin(), guarded.cbegin() + 100));
}

}  // namespace
}  // namespace lambdajit::test
