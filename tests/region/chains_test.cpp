// Random chains of calls over overlapping ranges of one buffer give the same with and without a region.
#include <random>

#include "tests/region/region_test.hpp"

namespace lambdajit::test {
namespace {

// Makes the same calls for the same seed. Results, and what a fence shows, steer the later calls.
class Chain {
 public:
  Chain(unsigned seed, int rows, int columns, bool likes_stencils)
      : rows_(rows),
        columns_(columns),
        likes_stencils_(likes_stencils),
        random_(seed),
        values_(seeded_values<unsigned>(arrays * (rows + 4) * columns, 0, 1000, seed)) {}

  void run(int calls) {
    for (int k = 0; k < calls; ++k) likes_stencils_&& pick(2) == 0 ? stencil_call() : other_call();
    if (pick(2) == 0) drop(array(pick(arrays)));
  }

  // With zeros for what was discarded.
  Values result() {
    if (dropped_ != nullptr) std::fill_n(dropped_, size(), 0);
    values_.push_back(seen_);
    return values_;
  }

 private:
  static constexpr int arrays = 3;

  int pick(int count) { return int(random_() % count); }
  int size() const { return rows_ * columns_; }
  unsigned* array(int number) { return &values_[(number * (rows_ + 4) + 2) * columns_]; }
  // Mostly a whole array, so that calls fuse; otherwise one that is shifted by an element or a row.
  unsigned* place(int number) {
    return array(number) + (pick(5) != 0 ? 0 : std::array{-1, 1, columns_, -columns_}[pick(4)]);
  }
  unsigned* place() { return place(pick(arrays)); }
  void drop(unsigned* first) { discard(dropped_ = first, first + size()); }

  void other_call() {
    unsigned* x = place();
    unsigned* y = place();
    unsigned* out = place();
    const int n = size() - (pick(8) == 0 ? columns_ : 0);
    const unsigned salt = seen_ + pick(100);
    switch (pick(likes_stencils_ ? 5 : 11)) {
      case 0: return void(lambdajit::transform(x, x + n, out, [salt](unsigned v) { return 3 * v + salt; }));
      case 1:
        return void(
            lambdajit::transform(x, x + n, y, out, [](unsigned v, unsigned w) { return v ^ (w >> 1); }));
      case 2: return void(lambdajit::for_each(x, x + n, [&salt](unsigned& v) { v += salt; }));
      case 3:
        return void(lambdajit::for_each(Count(0), Count(n), [=](int i) { out[i] = x[i - 1] + x[i + 1]; }));
      case 4:
        return void(lambdajit::for_each(Count(0), Count(n), [=](int i) {
          if (x[i] % 3 == 0) out[i] = y[i] + 1;
        }));
      case 5: return void(lambdajit::transform(x, x + n, out, [y](unsigned v) { return v + y[9]; }));
      case 6:
        seen_ += pick(2) == 0 ? lambdajit::transform_reduce(x, x + n, y, 0U)
                              : lambdajit::reduce(policy::par, x, x + n, 0U);
        return;
      case 7: return void(lambdajit::inclusive_scan(x, x + n, out == x || std::abs(out - x) >= n ? out : x));
      case 8:
        if (std::abs(out - x) >= n)
          seen_ += lambdajit::copy_if(x, x + n, out, [](unsigned v) { return v % 4 != 0; }) - out;
        return;
      case 9:
        fence(x + 5, x + 6);
        seen_ += x[5]++;
        return;
      default: discard(out, out + n); lambdajit::fill(out, out + n, salt);
    }
  }

  void stencil_call() {
    const int from = pick(arrays);
    const grid in(place(from), rows_, columns_);
    const grid out(place((from + 1 + pick(2)) % arrays), rows_, columns_);
    const int reach = pick(3);
    const auto inside = [&](const auto& whole) { return whole.sub({2, 1}, {rows_ - 4, columns_ - 2}); };
    const auto mix = [reach](auto at) { return at(-reach, 1) + 3 * at(reach, -1) + unsigned(at.index(0)); };
    switch (pick(4)) {
      case 0: return stencil(in, out, boundary::periodic, mix);
      case 1: return stencil(in, out, boundary::mirror, mix);
      case 2: return stencil(inside(in), inside(out), boundary::halo, mix);
      default:
        return stencil(in, out, boundary::clamp, [&reach](auto at) { return at(1, 0) - at(-1, 0) + reach; });
    }
  }

  const int rows_, columns_;
  const bool likes_stencils_;
  std::minstd_rand random_;
  Values values_;
  unsigned seen_ = 0;
  unsigned* dropped_ = nullptr;
};

class Chains : public TracedTest {
 protected:
  // Gives how many calls say `fused`.
  int check(unsigned seeds, int rows, int columns, bool likes_stencils, const options& given,
            const char* fused) {
    int count = 0;
    for (unsigned seed = 1; seed <= seeds; ++seed) {
      Chain plain(seed, rows, columns, likes_stencils), deferred(seed, rows, columns, likes_stencils);
      {
        const scope in_order({.device = device::serial, .jit = jit_mode::off});
        plain.run(7);
      }
      const Events events = observe(given, [&] { region([&] { deferred.run(7); }); });
      EXPECT_TRUE(plain.result() == deferred.result()) << "seed " << seed << events;
      count += count_saying(events, fused);
    }
    return count;
  }

  // For a longer run.
  static unsigned seeds(unsigned usual) {
    const char* asked = std::getenv("CHAIN_SEEDS");
    return asked != nullptr ? std::stoul(asked) : usual;
  }
};

TEST_F(Chains, InFusedCode) { EXPECT_GT(check(seeds(40), 50, 101, false, jit_on_cpu(), "in one pass"), 20); }

TEST_F(Chains, WhileCodeIsBeingCompiled) {
  const options compiles_when_it_pays{.device = device::cpu, .threads = 4};
  EXPECT_GT(check(seeds(300), 50, 101, false, compiles_when_it_pays, "in one pass"), 50);
}

TEST_F(Chains, OnTheGpu) {
  const options on_gpu{.device = device::cuda, .jit = jit_mode::always};
  EXPECT_GT(check(seeds(10), 12, 45, false, on_gpu, "in one pass"), 0);
  EXPECT_GT(check(seeds(8), 12, 45, true, on_gpu, "the radius is"), 0);
}

TEST_F(Chains, WithStencils) {
  options two_threads = jit_on_cpu();
  two_threads.threads = 2;
  EXPECT_GT(check(seeds(30), 150, 1030, true, two_threads, "tile by tile"), 60);
}

}  // namespace
}  // namespace lambdajit::test
