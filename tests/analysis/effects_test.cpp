// What a lambda can do besides reading and writing memory.
#include <pthread.h>

#include <atomic>
#include <bit>
#include <cassert>
#include <cmath>
#include <csetjmp>
#include <cstdlib>

#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

using Effects = ProofTest;

thread_local int bias_of_thread = 0;

[[gnu::noinline]] int square(int value) { return value * value; }
[[gnu::noinline]] void store_next(int* place) { place[1] = place[0]; }
int fibonacci(int k) { return k < 2 ? k : fibonacci(k - 1) + fibonacci(k - 2); }
int count_leaves(int depth, int& leaves) {
  return depth == 0 ? ++leaves : count_leaves(depth - 1, leaves) ^ count_leaves(depth / 2, leaves);
}

TEST_F(Effects, CalleesInTheSameFileAreAnalysed) {
  expect_parallel(n, [&](int i) { out[i] = square(in[i]); });
  expect_refused("element i+1 reads", n, [&](int i) { store_next(&out[i]); });
}

TEST_F(Effects, RecursionMustTouchNoMemory) {
  expect_parallel(n, [&](int i) { out[i] = fibonacci(index[i] % 10); });
  expect_refused("count_leaves`, whose accesses cannot be bounded", n,
                 [&](int i) { out[i] = count_leaves(index[i] % 4, cell); });
}

TEST_F(Effects, MathsFunctionsArePureAndOtherOutsideCallsAreNot) {
  expect_parallel(n, [&](int i) { out[i] = int(1000 * std::sin(in[i]) + std::pow(index[i], 1.5)); });
  unsigned& seed = unsigned_cell;
  expect_refused("calls `rand_r`, whose effects are unknown", n, [&](int i) { out[i] = rand_r(&seed); });
}

TEST_F(Effects, FmaxAndFminTakeTheSameZeroAsTheProgram) {
  const std::vector<float> values{-0.0F, 0.0F, NAN, 1, -1};
  expect_parallel(n, [&, zero = at_run_time(0.0F)](int i) {
    const float v = values[i % 5U];
    out[i] = std::bit_cast<int>(std::fmax(v, zero));
    out[n + i] = std::bit_cast<int>(std::fmin(-zero, v));
    out[2 * n + i] = std::bit_cast<int>(std::fmax(v, 0.0F));
    out[3 * n + i] = std::bit_cast<int>(std::fmin(v, zero));
  });
}

TEST_F(Effects, AnOutsideFunctionIsNotTakenAtItsWord) {
  expect_refused("calls `pthread_self`", n, [&](int i) { out[i] = int(pthread_self() >> 12); });
}

TEST_F(Effects, ACallThroughAPointerKeepsItsOrder) {
  const auto next = at_run_time(+[](int& counter) { return counter++; });
  expect_refused("every element updates the same variable", n, [&](int i) { out[i] = next(cell); });
  const auto outside = at_run_time(&rand_r);
  expect_refused("`rand_r` through a pointer", n, [&](int i) { out[i] = outside(&unsigned_cell); });
}

TEST_F(Effects, ALocalStaticIsHarmlessOnceItIsInitialised) {
  const auto look_up = [&](int i) {
    static const std::array<int, 4> weights{1, 2, 3, std::rand()};
    out[i] = weights[index[i] % 4U];
  };
  const Event first = observe(jit_on_cpu(), [&] { runs_of(look_up).ours(n); }).last_call();
  EXPECT_TRUE(first.code == "aot" || first.why.find("ran in order") != std::string::npos) << first;
  expect_parallel(n, look_up);
}

TEST_F(Effects, AllocationIsAnEffect) {
  expect_refused("an element ", n, [&](int i) {
    const std::vector<int> copy(in.begin(), in.begin() + index[i] + 1);
    out[i] = copy[copy.size() / 2];
  });
}

TEST_F(Effects, AnExceptionStopsTheElementsAfterIt) {
  expect_refused("may throw an exception", n, [&](int i) {
    if (in[i] > 990) throw i;
    out[i] = i;
  });
}

TEST_F(Effects, AThrowThatNoElementReachesDoesNotCount) {
  const auto checked = [&](int size) {
    return [=, this](int i) {
      if (i >= size) throw i;
      out.at(i) = in.at(i);
    };
  };
  expect_parallel(n, checked(n));
  expect_refused("may throw an exception", n, checked(n - 1));
}

TEST_F(Effects, ACaughtExceptionStillGivesTheRightResult) {
  expect_refused("it has a try block; move that out of the lambda", 50, [&](int i) {
    try {
      if (in[i] > 0) throw i;
    } catch (int value) {
      out[i] = value;
    }
  });
}

TEST_F(Effects, AnAbortNeedsNoOrderButAnExitDoes) {
  expect_parallel(n, [&](int i) {
    assert(in[i] < 5000);
    if (in[i] < -5000) std::abort();
    if (other[i] < -5000) __builtin_trap();
    if (other[i] > 5000) std::terminate();
    out[i] = in[i];
  });
  expect_refused("calls `exit`", n, [&](int i) {
    if (in[i] > 5000) std::exit(1);
    out[i] = in[i];
  });
  expect_refused("longjmp`", n, [&, target = at_run_time<std::jmp_buf*>(nullptr)](int i) {
    if (in[i] > 5000) std::longjmp(*target, 1);
    out[i] = in[i];
  });
}

TEST_F(Effects, AtomicsKeepTheirOrder) {
  expect_refused("uses an atomic", n, [&](int i) { out[i] = std::atomic_ref(cell).fetch_add(1); });
  expect_refused("uses an atomic", n,
                 [&](int i) { out[i] = std::atomic_ref(cell).load(std::memory_order_relaxed); });
}

TEST_F(Effects, VolatileKeepsItsOrder) {
  expect_refused("accesses volatile memory", n, [&](int i) { out[i] = static_cast<volatile int&>(cell); });
  expect_refused("accesses volatile memory", n, [&](int i) { static_cast<volatile int&>(out[i]) = i; });
}

TEST_F(Effects, AThreadLocalIsTheCallersOwn) {
  bias_of_thread = at_run_time(7);
  expect_refused("bias_of_thread`", n, [&](int i) { out[i] = bias_of_thread; });
  expect_parallel(n, [&, bias = bias_of_thread](int i) { out[i] = bias; });
}

TEST_F(Effects, InlineAssemblyIsOpaque) {
  expect_refused("it has inline assembly", n, [&](int i) {
    int value = in[i];
    asm("" : "+r"(value));
    out[i] = value;
  });
}

}  // namespace
}  // namespace lambdajit::test
