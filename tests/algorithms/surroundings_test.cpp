// What surrounds a lambda: overlaps, guard pages, odd iterators and operators, comparators that are no order.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <cfenv>
#include <climits>
#include <cmath>
#include <csignal>
#include <execution>
#include <lambdajit/lambdajit.hpp>
#include <numeric>
#include <random>

#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

using ::testing::HasSubstr;

class Surroundings : public TracedTest, public ::testing::WithParamInterface<std::string> {
 protected:
  static constexpr int n = 1 << 15;

  Events run(const std::function<void()>& code) {
    if (GetParam() == "cuda") return observe({.device = device::cuda, .jit = jit_mode::always}, code);
    if (GetParam() == "serial") return observe({.device = device::serial, .jit = jit_mode::off}, code);
    return observe(
        {.device = device::cpu, .jit = GetParam() == "jit" ? jit_mode::always : jit_mode::off, .threads = 4},
        code);
  }
  static bool is_on_threads() { return GetParam() == "jit" || GetParam() == "threads"; }

  struct Pages {
    explicit Pages(int count) : size(count * sizeof(int)) {}
    ~Pages() { munmap(data, size); }
    std::size_t size;
    int* data =
        static_cast<int*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  };
};

INSTANTIATE_TEST_SUITE_P(, Surroundings, ::testing::Values("serial", "threads", "jit", "cuda"),
                         [](const auto& info) { return info.param; });

TEST_P(Surroundings, AnOutputMayStartAnywhereInItsInput) {
  const auto is_odd = [](int v) { return v % 2 == 1; };
  for (const int shift : {-3, -1, 0, 1, 40}) {
    const auto check = [&](const char* name, auto ours, auto theirs) {
      auto got = seeded_values(n + 100, 0, 3);
      auto want = got;
      const auto end = theirs(want.data() + 50, want.data() + 50 + n, want.data() + 50 + shift) - want.data();
      run([&] {
        EXPECT_EQ(ours(got.data() + 50, got.data() + 50 + n, got.data() + 50 + shift) - got.data(), end);
      });
      EXPECT_TRUE(got == want) << name << " by " << shift;
    };
#define SAME(name, ...)                                                                         \
  check(                                                                                        \
      #name, [&](auto... ends) { return lambdajit::name(ends... __VA_OPT__(, ) __VA_ARGS__); }, \
      [&](auto... ends) { return std::name(ends... __VA_OPT__(, ) __VA_ARGS__); })
    SAME(copy);
    SAME(move);
    SAME(uninitialized_copy);
    SAME(unique_copy);
    SAME(reverse_copy);
    SAME(partial_sum, std::bit_xor<>());
    SAME(copy_if, is_odd);
    SAME(remove_copy, 2);
#undef SAME
  }
}

TEST_P(Surroundings, NothingIsStoredBeforeTheFirstRemoval) {
  const Pages pages(2 * n);
  std::iota(pages.data, pages.data + 2 * n, 0);
  ASSERT_EQ(mprotect(pages.data, n * sizeof(int), PROT_READ), 0);
  run([&] {
    EXPECT_EQ(lambdajit::remove(pages.data, pages.data + n, -1), pages.data + n);
    lambdajit::inplace_merge(pages.data, pages.data + n, pages.data + n);
    EXPECT_EQ(
        lambdajit::remove_if(pages.data, pages.data + 2 * n, [](int v) { return v >= n && v % 2 == 0; }),
        pages.data + n + n / 2);
  });
  EXPECT_EQ(pages.data[n + 1], n + 3);
  int tests = 0;
  run([&] {
    lambdajit::remove_if(pages.data + n, pages.data + 2 * n, [&](int v) { return ++tests, v == n + 9; });
  });
  EXPECT_EQ(tests, n);
}

TEST_P(Surroundings, ASearchNeitherReadsNorTrapsPastItsMatch) {
  const Pages pages(2 * n);
  ASSERT_EQ(mprotect(pages.data + n, n * sizeof(int), PROT_NONE), 0);
  pages.data[n - 1] = 1;
  const std::vector<int> zeros(2 * n);
  std::vector<int> values(n, INT_MIN);
  std::fill_n(values.begin(), 100, 1);
  values[100] = -100;
  const auto place_of_large = [&](int divisor) {
    return lambdajit::find_if(values.begin(), values.end(), [divisor](int v) { return v / divisor > 5; }) -
           values.begin();
  };
  run([&] {
    EXPECT_EQ(lambdajit::mismatch(zeros.begin(), zeros.end(), pages.data).second, pages.data + n - 1);
    EXPECT_EQ(place_of_large(-1), 100);
  });
  const Event call = run([&] { EXPECT_EQ(place_of_large(-2), 100); }).last_call();
  if (is_on_threads()) EXPECT_EQ(call.device, "cpu") << call;
}

TEST_P(Surroundings, AScanCallsTheOverloadThatTheLibraryDoes) {
  struct ByType {
    long operator()(long total, int element) const { return total + 2 * element; }
    long operator()(long a, long b) const { return a + b; }
  };
  struct ByConstancy {
    int operator()(int total, const int& element) const { return total - element; }
    int operator()(int a, int& b) const { return a + b; }
  };
  const std::vector<int> in(n, 3);
  std::vector<long> sums(n);
  std::vector<int> differences(n);
  run([&] {
    lambdajit::inclusive_scan(in.begin(), in.end(), sums.begin(), ByType{}, 0L);
    lambdajit::inclusive_scan(in.begin(), in.end(), differences.begin(), ByConstancy{}, 0);
  });
  EXPECT_EQ(std::pair(sums.back(), differences.back()), std::pair(6L * n, -3 * n));
}

TEST_P(Surroundings, AnElementMayLiveInItsIterator) {
  struct Stashing {
    using iterator_category = std::random_access_iterator_tag;
    using value_type = std::string;
    using difference_type = long;
    using pointer = const std::string*;
    using reference = const std::string&;
    long at;
    std::string text = std::string(30, 'x') + std::to_string(at);
    reference operator*() const { return text; }
    Stashing operator+(long count) const { return {at + count}; }
    Stashing& operator++() { return *this = *this + 1; }
    long operator-(const Stashing& other) const { return at - other.at; }
  };
  std::vector<std::string> out(50);
  run([&] { lambdajit::reverse_copy(Stashing{0}, Stashing{50}, out.begin()); });
  EXPECT_EQ(out[1], *Stashing{48});
}

struct Row {
  float key;
  int id;
};

TEST_P(Surroundings, UnderAPolicyAnyComparatorKeepsEveryElement) {
  using std::execution::par;
  const auto check = [&](const char* name, auto less) {
    for (const int count : {15, 100, 1100, 9000}) {
      std::vector<Row> given;
      for (const float key : seeded_values(count, 0.0F, 9.0F))
        given.push_back({given.size() % 7 == 3 ? NAN : std::floor(key), int(given.size())});
      const auto keeps = [&](const char* algorithm, auto code) {
        std::vector<Row> rows = given;
        run([&] { code(rows.begin(), rows.begin() + count / 3, rows.end()); });
        std::vector<char> seen(count);
        for (const Row& row : rows) seen.at(row.id) = 1;
        EXPECT_EQ(std::ranges::count(seen, 1), count) << algorithm << " with " << name;
      };
      keeps("sort", [&](auto first, auto, auto last) { lambdajit::sort(par, first, last, less); });
      keeps("stable_sort",
            [&](auto first, auto, auto last) { lambdajit::stable_sort(par, first, last, less); });
      keeps("inplace_merge", [&](auto... ends) { lambdajit::inplace_merge(par, ends..., less); });
      keeps("nth_element", [&](auto... ends) { lambdajit::nth_element(par, ends..., less); });
      keeps("merge", [&](auto first, auto, auto) {
        const auto middle = given.begin() + count / 3;
        lambdajit::merge(par, given.begin(), middle, middle, given.end(), first, less);
      });
    }
  };
  check("NaN keys", [](const Row& a, const Row& b) { return a.key < b.key; });
  check("a hash", [](const Row& a, const Row& b) {
    return (unsigned(a.id) * 2654435761U ^ unsigned(b.id) * 40503U) % 8 < 7;
  });
}

TEST_P(Surroundings, ARandomComparatorKeepsElementsThatOwnMemory) {
  std::vector<std::unique_ptr<int>> owners;
  for (int k = 0; k < 3000; ++k) owners.push_back(std::make_unique<int>(k));
  const auto at_random = [](const auto&, const auto&) {
    thread_local std::minstd_rand random;
    return random() % 4 != 0;
  };
  run([&] { lambdajit::sort(std::execution::par, owners.begin(), owners.end(), at_random); });
  EXPECT_EQ(std::accumulate(owners.begin(), owners.end(), 0,
                            [](int sum, const auto& owner) { return sum + *owner; }),
            3000 * 2999 / 2);
}

TEST(BoundedSort, SortsAndSelectsLikeTheLibrary) {
  std::less<> less;
  for (int count = 1; count < 3000; count += 1 + count / 3) {
    for (const int most : {0, 3, count}) {
      const auto given = seeded_values(count, 0, most, count);
      auto want = given, sorted = given, selected = given;
      std::ranges::sort(want);
      detail::bounded_sort(sorted.begin(), count, less);
      EXPECT_EQ(sorted, want);
      const auto nth = selected.begin() + count / 3;
      detail::bounded_sort(selected.begin(), count, less, count / 3);
      std::sort(selected.begin(), nth), std::sort(nth + 1, selected.end());
      EXPECT_EQ(selected, want);
    }
  }
}

TEST_P(Surroundings, MemoryThatIsMappedTwiceIsOne) {
  const Pages ring(2 * n);
  const int file = memfd_create("ring", 0);
  ASSERT_EQ(ftruncate(file, n * sizeof(int)), 0);
  for (int* half : {ring.data, ring.data + n})
    ASSERT_EQ(mmap(half, n * sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0), half);
  close(file);
  const auto add_one = [&](int from, int to) {
    return run([&] {
             lambdajit::transform(ring.data + from, ring.data + from + n / 2, ring.data + to,
                                  [](int v) { return v + 1; });
           })
        .last_call();
  };
  const Event mirrored = add_one(n - 1, 0);
  EXPECT_EQ(ring.data[n / 2 - 1], n / 2);
  const Event apart = add_one(n, n / 2);
  EXPECT_EQ(ring.data[n - 1], n / 2 + 1);
  if (!is_on_threads()) return;
  EXPECT_THAT(mirrored.reason, HasSubstr("at another address"));
  EXPECT_EQ(apart.device, "cpu") << apart;
}

TEST_P(Surroundings, AHandlerMeetsTheEndOfAFileOnTheCallersThread) {
  const Pages mapped(2 * n), plain(2 * n);
  static int file = -1;
  static int strays = 0;
  static const pid_t caller = gettid();
  file = memfd_create("grows", 0);
  ASSERT_EQ(ftruncate(file, n * sizeof(int)), 0);
  ASSERT_EQ(mmap(mapped.data, mapped.size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0), mapped.data);
  const auto before = std::signal(
      SIGBUS, [](int) { strays += int(gettid() != caller || ftruncate(file, 2 * sizeof(int) * n) != 0); });
  const auto count_zeros = [&](const int* first) {
    const auto is_zero = [](int v) { return v == 0; };
    return run([&] { EXPECT_EQ(lambdajit::count_if(first, first + 2 * n, is_zero), 2 * n); }).last_call();
  };
  const Event of_file = count_zeros(mapped.data), of_memory = count_zeros(plain.data);
  std::signal(SIGBUS, before);
  close(file);
  EXPECT_EQ(strays, 0);
  EXPECT_EQ(of_file.device + " " + of_file.code, "serial aot") << of_file;
  if (GetParam() != "jit") return;
  EXPECT_THAT(of_file.reason, HasSubstr("handles SIGBUS"));
  EXPECT_EQ(of_memory.device, "cpu") << of_memory;
}

TEST_P(Surroundings, ErrnoAndFlagsAreThoseOfTheLoop) {
  if (GetParam() == "cuda") return;  // Forcing it gives both up.
  std::vector<double> x(n, 2), y(n);
  const auto errno_of = [&](auto function) {
    int found = 0;
    const Events events = run([&] {
      errno = EBUSY;
      std::feclearexcept(FE_ALL_EXCEPT);
      lambdajit::transform(x.begin(), x.end(), y.begin(), function);
      found = std::fetestexcept(FE_DIVBYZERO) != 0 ? -errno : errno;
    });
    if (is_on_threads()) EXPECT_EQ(events.last_call().device, "cpu") << events;
    return found;
  };
  const auto logarithm = [](double v) { return std::log(v); };
  EXPECT_EQ(errno_of(logarithm), EBUSY);
  x[n - 9] = -1;
  EXPECT_EQ(errno_of([](double v) { return std::sqrt(v); }), EDOM);
  x[5] = 0;
  EXPECT_EQ(errno_of(logarithm), -EDOM);
  std::swap(x[5], x[n - 9]);
  EXPECT_EQ(errno_of(logarithm), -ERANGE);
  run([&] {
    lambdajit::transform(std::execution::par, x.begin(), x.end(), y.begin(), [](double v) {
      errno = 0;
      return std::log(v) > 9 ? 0.0 : double(errno);
    });
  });
  EXPECT_EQ(std::tuple(y[4], y[5], y[6]), std::tuple(0, EDOM, 0));
}

TEST_P(Surroundings, AnUnmaskedTrapKeepsTheProgramsOwnCode) {
  std::vector<double> x(200'000);
  x[7] = 4;
  const Event call =
      run([&] {
        feenableexcept(FE_DIVBYZERO);
        lambdajit::transform(x.begin(), x.end(), x.begin(), [](double v) { return v > 0 ? 1 / v : 0; });
        fedisableexcept(FE_DIVBYZERO);
      }).last_call();
  EXPECT_EQ(x[7], 0.25);
  EXPECT_EQ(call.device + " " + call.code, "serial aot");
  EXPECT_THAT(call.reason, HasSubstr("trap"));
}

TEST_P(Surroundings, APolicyChangesNoElementsBits) {
  if (GetParam() == "cuda") return;  // Forcing it allows the GPU's own functions.
  const auto x = seeded_values(n, 1.0, 9.0);
  const auto formula = [](double a, double b) { return (a * a - b * b) * 1e15 + std::exp(-a) * std::sin(b); };
  std::vector<double> got(n), want(n);
  std::transform(x.begin(), x.end(), x.begin(), want.begin(), formula);
  run([&] {
    lambdajit::transform(std::execution::par_unseq, x.begin(), x.end(), x.begin(), got.begin(), formula);
  });
  EXPECT_TRUE(got == want);
}

TEST_P(Surroundings, ATableInARegionCountsByItsSizeAndNotItsCapacity) {
  std::vector<float> table(16, 1), out(n);
  table.reserve(1 << 16);
  const std::vector<int> index(n);
  run([&] {
    lambdajit::region([&] {
      lambdajit::transform(index.begin(), index.end(), out.begin(), [&](int k) { return table[k]; });
      table[0] = 99;
    });
  });
  EXPECT_EQ(out.back(), 1);
}

}  // namespace
}  // namespace lambdajit::test
