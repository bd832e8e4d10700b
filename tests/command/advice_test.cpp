// Each piece of advice is followed: the obstacle is then gone, and the result is still right.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <execution>
#include <lambdajit/lambdajit.hpp>
#include <numeric>
#include <random>

#include "tests/support/inputs.hpp"
#include "tests/support/process.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

class FollowingAdvice : public TracedTest {
 protected:
  static constexpr int n = 5000;
  static constexpr auto& par = std::execution::par;

  // Both start from the same `out`, and must leave the same.
  void follow(const char* advice, const std::function<void()>& before, const std::function<void()>& after) {
    const std::vector<int> start = out;
    const Event advised = observe(jit_on_cpu(), before).last_call();
    EXPECT_THAT(advised.reason, testing::HasSubstr(advice));
    EXPECT_EQ(advised.device, "serial");
    const std::vector<int> expected = out;
    out = start;
    EXPECT_EQ(observe(jit_on_cpu(), after).last_call().device, "cpu");
    EXPECT_TRUE(out == expected);
  }

  std::vector<int> in = seeded_values(n, 1, 1000, 1), out = seeded_values(n, 1, 1000, 2);
};

TEST_F(FollowingAdvice, ParForDistinctIndices) {
  std::vector<long> places(n);
  std::iota(places.rbegin(), places.rend(), 0);
  const auto store = [&](int i) {
    for (int k = 0; k < in[i]; ++k) out[places[i]] = k;
  };
  follow("pass `par`", [&] { for_each_index(n, store); }, [&] { for_each_index(par, n, store); });
}

TEST_F(FollowingAdvice, ATestOfTheIndex) {
  const std::vector<long> places(in.begin(), in.end());
  const int* from = in.data();
  const auto scan = [&](auto read) {
    lambdajit::transform_inclusive_scan(places, out.begin(), std::plus(), read);
  };
  follow(
      "test the index against the array's length", [&] { scan([=](long at) { return from[at]; }); },
      [&] { scan([=](long at) { return at >= 0 && at < n ? from[at] : 0; }); });
}

TEST_F(FollowingAdvice, ParForAnOperatorThatMayBeRegrouped) {
  const auto divisor = [](int a, int b) { return std::gcd(a, b); };
  follow(
      "if any grouping will do, pass `par`", [&] { lambdajit::inclusive_scan(in, out.begin(), divisor); },
      [&] { lambdajit::inclusive_scan(par, in, out.begin(), divisor); });
}

TEST_F(FollowingAdvice, ParForAComparatorWithNoKey) {
  const auto less = [](int x, int y) {
    return x != y && (y >> (std::bit_width(unsigned(x ^ y)) - 1) & 1) != 0;
  };
  follow("pass `par`", [&] { lambdajit::sort(out, less); }, [&] { lambdajit::sort(par, out, less); });
}

TEST_F(FollowingAdvice, ParForASearchThatMayTestAll) {
  const auto divides = [](int x) { return 997 % x == 0; };
  follow(
      "if all may be tested, pass `par`", [&] { out[0] = int(lambdajit::find_if(in, divides) - in.begin()); },
      [&] { out[0] = int(lambdajit::find_if(par, in, divides) - in.begin()); });
}

TEST_F(FollowingAdvice, ACaptureByValue) {
  const int& first = out[0];
  const auto scale = [&](int i, int factor) {
    if (in[i] != in[0]) out[i] *= factor;
  };
  follow(
      "capture it by value", [&] { for_each_index(n, [&](int i) { scale(i, first); }); },
      [&] { for_each_index(n, [&, first](int i) { scale(i, first); }); });
}

TEST_F(FollowingAdvice, AReductionForASum) {
  double sum = 0;
  follow(
      "use `reduce` with `par`",
      [&] { lambdajit::for_each(in, [&](int x) { sum += x; }), out[0] = int(sum); },
      [&] { out[0] = int(lambdajit::reduce(par, in, 0.0)); });
}

TEST_F(FollowingAdvice, ThereIsNoneWhereParWouldBeARace) {
  std::minstd_rand random(1);
  const auto reason_of = [&](auto function) {
    return observe(jit_on_cpu(), [&] { for_each_index(n - 1, function); }).last_call().reason;
  };
  EXPECT_THAT(reason_of([&](int i) { out[i] = int(random()); }), testing::Not(testing::HasSubstr("`par`")));
  EXPECT_THAT(reason_of([&](int i) { out[i + 1] += out[i]; }), testing::Not(testing::HasSubstr("`par`")));
}

TEST_F(FollowingAdvice, AStableSortForTies) {
  const auto less = [](int x, int y) { return x / 8 < y / 8; };
  const auto keys = [&] { std::ranges::transform(out, out.begin(), [](int x) { return x / 8; }); };
  follow(
      "use `stable_sort`", [&] { lambdajit::sort(out, less), keys(); },
      [&] { lambdajit::stable_sort(out, less), keys(); });
}

TEST_F(FollowingAdvice, ANullForAnUnusedPointer) {
  const auto add = [&](const int* extra) {
    lambdajit::transform_inclusive_scan(in, out.begin(), std::plus(),
                                        [=](int x) { return x < 0 ? *extra + x : x; });
  };
  follow(
      "make an unused pointer null", [&] { add(reinterpret_cast<const int*>(at_run_time(1L << 40))); },
      [&] { add(nullptr); });
}

TEST_F(FollowingAdvice, ParForAnEquivalence) {
  const auto same = [](int x, int y) { return (x - y) % 3 == 0; };
  const auto clear_from = [&](auto end) { std::fill(end, out.end(), 0); };
  follow(
      "if it is an equivalence, pass `par`", [&] { clear_from(lambdajit::unique(out, same)); },
      [&] { clear_from(lambdajit::unique(par, out, same)); });
}

TEST_F(FollowingAdvice, ParForAMergeThatMayCompareAll) {
  const auto less = [](int x, int y) { return -1'000'000 / x < -1'000'000 / y; };
  std::ranges::sort(in);
  const auto merge = [&](auto... policy) {
    lambdajit::merge(policy..., in.begin(), in.begin() + n / 2, in.begin() + n / 3, in.begin() + n / 2,
                     out.begin(), less);
  };
  follow("if all may be compared, pass `par`", [&] { merge(); }, [&] { merge(par); });
}

TEST_F(FollowingAdvice, ParForAFileThatWillNotFault) {
  write_file(folder() / "numbers", std::string(n, 'a'));
  const int file = open((folder() / "numbers").c_str(), O_RDONLY);
  const auto* bytes = static_cast<const char*>(mmap(nullptr, n, PROT_READ, MAP_SHARED, file, 0));
  const auto before = std::signal(SIGBUS, [](int) { std::abort(); });
  const auto read = [&](auto... policy) {
    lambdajit::transform(policy..., bytes, bytes + n, out.begin(), [](char c) { return c + 1; });
  };
  follow("if no fault is expected, pass `par`", [&] { read(); }, [&] { read(par); });
  std::signal(SIGBUS, before);
  munmap(const_cast<char*>(bytes), n);
  close(file);
}

TEST_F(FollowingAdvice, ABuildFlagForASearchThatCallsMaths) {
  write_file(folder() / "app.cpp", R"(#include <cmath>
#include <lambdajit/algorithms/find.hpp>
double values[5000];
int main() {
  values[4000] = 9;
  return lambdajit::find_if(values, values + 5000, [](double x) { return std::sqrt(x) > 2; }) != values + 4000;
})");
  const char* const driver = PREFIX "/bin/lambdajit++";
  const auto run_with = [&](const char* flag) {
    EXPECT_EQ(run_process({driver, "-O1", flag, folder() / "app.cpp", "-o", folder() / "app"}).status, 0);
    EXPECT_EQ(run_process({folder() / "app"},
                          {{"LAMBDAJIT_DEVICE", "cpu"}, {"LAMBDAJIT_TRACE", folder() / "run.json"}})
                  .status,
              0);
    return read_trace(folder() / "run.json").last_call();
  };
  EXPECT_THAT(run_with("-fmath-errno").reason, testing::HasSubstr("build with -fno-math-errno"));
  EXPECT_EQ(run_with("-fno-math-errno").device, "cpu");
}

}  // namespace
}  // namespace lambdajit::test
