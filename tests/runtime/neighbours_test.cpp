// Gathers in which the data only chooses between neighbours.
#include <sys/mman.h>

#include <climits>

#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

class Neighbours : public RuntimeTest {
 protected:
  static constexpr int count = 1024;
  static constexpr std::size_t page = count * sizeof(float);

  // `values` fills one page between two that may not be read.
  void SetUp() override {
    pages_ = static_cast<char*>(mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(pages_ + page, page, PROT_READ | PROT_WRITE), 0);
    values = reinterpret_cast<float*>(pages_ + page);
    std::copy_n(in.rbegin(), count, values);
  }
  void TearDown() override { munmap(pages_, 3 * page); }

  // Compares `function` on the indices with the plain loop.
  template <class Function>
  void expect_loads(Function function) {
    std::vector<float> expected(count), got(count);
    const CountingIterator<int> begin(0);
    std::transform(begin, begin + count, expected.begin(), function);
    const Event call = observe(jit_on_cpu(), [&] {
                         lambdajit::transform(begin, begin + count, got.begin(), function);
                       }).last_call();
    EXPECT_EQ(how(call), "cpu jit") << call;
    EXPECT_EQ(got, expected);
    // On other processors LLVM may make no gathers.
    if (__builtin_cpu_supports("avx512vl")) EXPECT_THAT(call.reason, HasSubstr("in place of gathers"));
  }

  float* values = nullptr;

 private:
  char* pages_ = nullptr;
};

TEST_F(Neighbours, OnlyTheChosenOneIsRead) {
  in[0] = -1;
  in[count - 1] = 1;
  expect_loads([&](int i) { return values[in[i] > 0 ? i - 1 : i + 1] / 3; });
}

TEST_F(Neighbours, TwoChoicesAndAFixedPlace) {
  in[0] = in[1] = in[count - 1] = 0;
  const int far = at_run_time(count + 5);
  expect_loads([&](int i) {
    const int near = in[i] > 0 ? i - 2 : i;
    return values[in[i] > 5000 ? far : near] / values[in[i] < 0 ? 7 : near];
  });
}

TEST_F(Neighbours, AnIndexThatWrapsAroundIsStillRight) {
  const unsigned shift = at_run_time(UINT_MAX - 499);
  std::fill_n(in.begin(), 500, 0);
  expect_loads([&](int i) { return values[in[i] > 0 ? unsigned(i) + shift : unsigned(i)] / 3; });
}

}  // namespace
}  // namespace lambdajit::test
