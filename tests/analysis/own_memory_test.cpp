// Calls under `par` whose steps use `thread_local`s, allocate, or have a total that owns memory.
#include <gmock/gmock.h>

#include "lambdajit/algorithms/numeric.hpp"
#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

using __pstl::execution::par;
using ::testing::HasSubstr;
using ::testing::Not;

thread_local std::array<int, 8> window;
thread_local int calls_on_thread = 0;

class OwnMemory : public ProofTest {
 protected:
  template <class Function>
  Event run(Function step, int threads = 4) {
    return compare(
        {.device = device::cpu, .jit = jit_mode::always, .threads = threads}, n,
        {[&](int count) { std::for_each(CountingIterator(0), CountingIterator(count), step); },
         [&](int count) { lambdajit::for_each(par, CountingIterator(0), CountingIterator(count), step); }});
  }

  int width = 4 + index[0] / 100;
};

TEST_F(OwnMemory, AnArrayForEachThreadKeepsTheSlotsButGetsNoLanes) {
  const Event call = run([&](int i) {
    for (int k = 0; k < width; ++k) window[k] = in[i + k] * 3;
    out[i] = window[index[i] % 4];
  });
  EXPECT_EQ(call.code, "jit");
  EXPECT_THAT(call.why, HasSubstr("specialised on `width`"));
  EXPECT_THAT(call.why, HasSubstr("share their thread's variables"));
}

TEST_F(OwnMemory, SoDoesAVectorThatGrows) {
  const Event call = run([&](int i) {
    thread_local std::vector<int> line;
    line.resize(width + index[i]);
    for (std::size_t k = 0; k < line.size(); ++k) line[k] = in[i + k];
    out[i] = line[index[i]] - line[1];
  });
  EXPECT_EQ(call.code, "jit");
#ifdef __OPTIMIZE__
  EXPECT_THAT(call.why, HasSubstr("`width`"));
#endif
}

TEST_F(OwnMemory, ACaptureThatLeadsThereIsNoSlot) {
  const int* first = window.data();
  const Event call = run(
      [&](int i) {
        for (int k = 0; k < width; ++k) window[k] = in[i + k];
        out[i] = *first;
      },
      1);
  EXPECT_THAT(call.why, Not(HasSubstr("`width`")));
}

TEST_F(OwnMemory, NorIsStorageThatWasSwappedIn) {
  std::vector<std::vector<int>> rows(1, std::vector<int>(4));
  const int* first = rows[0].data();
  const Event call = run(
      [&](int i) {
        thread_local std::vector<int> line;
        if (i == 0) line.swap(rows[index[i] / 100]);
        for (int k = 0; k < width; ++k) line[k] = in[i + k];
        out[i] = *first;
        if (i == n - 1) line.swap(rows[index[i] / 100]);
      },
      1);
  EXPECT_THAT(call.why, Not(HasSubstr("`width`")));
}

TEST_F(OwnMemory, WithNoPolicyAThreadsVariableKeepsTheCallThere) {
  calls_on_thread = 7;
  expect_refused("uses the thread_local `calls_on_thread`", n,
                 [&](int i) { out[i] = in[i] + calls_on_thread; });
}

TEST_F(OwnMemory, ATotalMayOwnMemory) {
  const auto bins_of = [&](int value) {
    std::vector<int> bins(width);
    bins[value & 3] = value;
    return bins;
  };
  const auto add = [](std::vector<int> sum, const std::vector<int>& more) {
    for (std::size_t k = 0; k < sum.size(); ++k) sum[k] += more[k];
    return sum;
  };
  const auto join = [](std::string left, const std::string& right) { return (left += right).substr(0, 9); };
  const auto letter = [](int value) { return std::string(1, char('a' + (value & 15))); };
  const Events events = observe(jit_on_cpu(), [&] {
    EXPECT_EQ(lambdajit::transform_reduce(par, in.begin(), in.end(), std::vector<int>(4), add, bins_of),
              std::transform_reduce(in.begin(), in.end(), std::vector<int>(4), add, bins_of));
    EXPECT_EQ(lambdajit::transform_reduce(par, in.begin(), in.end(), std::string(), join, letter),
              std::transform_reduce(in.begin(), in.end(), std::string(), join, letter));
  });
  EXPECT_EQ(events.count("call"), 2);
#ifdef __OPTIMIZE__
  for (const Event& call : events.of("call")) EXPECT_EQ(call.code, "jit") << call;
#endif
}

}  // namespace
}  // namespace lambdajit::test
