// Steps that collide, append, throw or follow pointers, and share threads by noting their writes.
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>

#include "lambdajit/algorithms/filter.hpp"
#include "lambdajit/algorithms/transform.hpp"
#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

using Scatters = ProofTest;
using Appends = ProofTest;
using Stops = ProofTest;
using LooseReads = ProofTest;

constexpr const char* own_table = "each thread has its own table";
constexpr const char* in_order = "are applied in order";
constexpr const char* collected = "what the elements append is collected in order";
constexpr const char* held_back = "only once no earlier one has thrown";
constexpr const char* checked = "each read through a pointer is checked";

// Readable memory with none after it.
class LastPage {
 public:
  LastPage() { mprotect(pages_ + size, size, PROT_NONE); }
  LastPage(const LastPage&) = delete;
  LastPage& operator=(const LastPage&) = delete;
  ~LastPage() { munmap(pages_, 2 * size); }

  const std::uint8_t* last_bytes(std::size_t count) const {
    return static_cast<std::uint8_t*>(std::memset(pages_ + size - count, 9, count));
  }

 private:
  static constexpr std::size_t size = 4096;
  char* pages_ =
      static_cast<char*>(mmap(nullptr, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

bool says(const Event& call, const char* words) {
  return call.device == "cpu" && call.why.find(words) != std::string::npos;
}

TEST_F(Scatters, ANewExtremeIsAnUpdateUnlessSomethingElseSeesIt) {
  expect_remedy(own_table, n, [&](int i) {
    if (in[i] > table[index[i]]) table[index[i]] = in[i];
  });
  expect_remedy(own_table, n, [&](int i) {
    const int value = in[i];
    if (value <= table[index[i] & 3]) table[index[i] & 3] = value;
  });
  expect_refused("what another", n, [&](int i) {
    const int value = in[i];
    if (value > table[index[i]]) table[index[i]] = value, out[i] = 1;
  });
}

TEST_F(Scatters, FieldsOfOneEntryShareTheirPlace) {
  for (const int entries : {3, 7, 16}) {
    expect_remedy(own_table, n, [&, entries](int i) {
      const int value = in[i];
      int* entry = reinterpret_cast<int (*)[4]>(table.data())[index[i] % unsigned(entries)];
      if (value < 0) return;
      entry[2] -= 3, entry[0] += value, entry[3] ^= 5, entry[1] += 7;
    });
  }
}

TEST_F(Scatters, EachIntegerUpdateGetsATable) {
  expect_remedy(own_table, n, [&](int i) { ++table[index[i]]; });
  std::vector<int>& bins = out;
  bins.resize(64), bins.shrink_to_fit();
  expect_remedy("own table for `bins`", n, [&](int i) { bins[index[i]] += 2; });
  expect_remedy(own_table, n, [&](int i) { table[index[i]] -= in[i]; });
  expect_remedy(own_table, n, [&](int i) { table[index[i]] ^= in[i]; });
  expect_remedy(own_table, n, [&](int i) { table[index[i]] |= 1 << i % 29; });
  expect_remedy(own_table, n, [&](int i) { table[index[i] & 3] &= ~(1 << i % 2); });
  expect_remedy(own_table, n, [&](int i) { table[index[i]] = std::min(int{table[index[i]]}, int{in[i]}); });
  expect_remedy(own_table, n,
                [&](int i) { table[index[i] & 3] = std::max(int{table[index[i] & 3]}, int{in[i]}); });
  expect_remedy(own_table, n, [&](int i) {
    if (in[i] > 0) table[index[i]] += i;
  });
}

TEST_F(Scatters, FieldsOfAGroupAreUpdatedApart) {
  struct Group {
    std::int64_t count;
    int weight;
    std::uint8_t seen;
    bool operator==(const Group&) const = default;
  };
  for (const int groups : {4, 32}) {
    std::vector<Group> totals(groups, {5, 3, 0});
    const auto add = [&](int i) {
      if (in[i] < -300) return;
      Group& group = totals[index[i] % groups];
      group.count += in[i] * group.weight;
      group.seen += 3;
    };
    std::for_each(CountingIterator(0), CountingIterator(n), add);
    const std::vector<Group> expected = std::exchange(totals, std::vector<Group>(groups, {5, 3, 0}));
    const Events events =
        observe(jit_on_cpu(), [&] { lambdajit::for_each(CountingIterator(0), CountingIterator(n), add); });
    EXPECT_TRUE(totals == expected);
    EXPECT_TRUE(says(events.last_call(), own_table)) << events;
  }
}

TEST_F(Scatters, StoresAndFloatingSumsKeepTheirOrder) {
  expect_remedy(in_order, n, [&](int i) { table[index[i]] = i; });
  std::vector<float> sums(64), expected(64);
  for (int i = 0; i < n; ++i) expected[index[i]] += 1 / float(in[i] | 1);
  const Events events = observe(jit_on_cpu(), [&] {
    lambdajit::for_each(CountingIterator(0), CountingIterator(n),
                        [&](int i) { sums[index[i]] += 1 / float(in[i] | 1); });
  });
  EXPECT_EQ(sums, expected);
  EXPECT_TRUE(says(events.last_call(), in_order)) << events;
}

TEST_F(Scatters, UpdatesThatDoNotCommuteAreInterleaved) {
  expect_remedy(in_order, n, [&](int i) {
    table[index[i]] += in[i] & 15;
    table[index[n - 1 - i]] ^= i;
  });
  const auto two = [&](unsigned& sum, unsigned& mask) {
    return [&](int i) {
      sum += in[i];
      mask ^= i;
    };
  };
  expect_remedy(in_order, n, two(unsigned_cell, unsigned_cell));
}

TEST_F(Scatters, MisalignedEntriesGetNoTable) {
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = unsigned;
  auto* entries = reinterpret_cast<Unaligned*>(reinterpret_cast<char*>(out.data()) + 1);
  expect_remedy(in_order, n, [=, this](int i) { entries[index[i] & 63] += 0x01ffffff; });
}

TEST_F(Scatters, ABinThatIsAlsoReadRunsInOrder) {
  const auto ticket = [&](int i) { out[i] = table[index[i]]++; };
  EXPECT_EQ(compare(jit_on_cpu(), n, runs_of(ticket)).device, "serial");
  const auto chain = [&](int i) { table[index[i]] += table[index[n - 1 - i]] & 1; };
  EXPECT_EQ(compare(jit_on_cpu(), n, runs_of(chain)).device, "serial");
}

TEST_F(Scatters, RelaxedAtomicsUnderParGetATable) {
  std::vector<int> expected(64), bins(64);
  for (int i = 0; i < n; ++i) expected[index[i]] += in[i];
  const auto run = [&](auto add) {
    std::ranges::fill(bins, 0);
    const Events events = observe(jit_on_cpu(), [&] {
      lambdajit::for_each(__pstl::execution::par, CountingIterator(0), CountingIterator(n), add);
    });
    EXPECT_EQ(bins, expected);
    return events.last_call();
  };
  EXPECT_FALSE(says(run([&](int i) { std::atomic_ref(bins[index[i]]) += in[i]; }), own_table));
  EXPECT_FALSE(says(
      run([&](int i) { out[i] = __atomic_fetch_add(&bins[index[i]], in[i], __ATOMIC_RELAXED); }), own_table));
  EXPECT_TRUE(
      says(run([&](int i) { __atomic_fetch_add(&bins[index[i]], in[i], __ATOMIC_RELAXED); }), own_table));
}

template <class T, class Make>
void expect_same_vector(int count, Make make,
                        const std::function<Event(const std::function<void()>&)>& observe) {
  std::vector<T> expected, got;
  const auto append_to = [&](std::vector<T>& values) {
    return [&](int i) {
      if (i % 7 < 5) values.push_back(make(i));
    };
  };
  std::for_each(CountingIterator(0), CountingIterator(count), append_to(expected));
  const Event call =
      observe([&] { lambdajit::for_each(CountingIterator(0), CountingIterator(count), append_to(got)); });
  EXPECT_TRUE(got == expected);
  EXPECT_EQ(got.capacity(), expected.capacity());
  EXPECT_TRUE(says(call, collected)) << call;
}

TEST_F(Appends, LeaveTheSameContentsAndCapacity) {
  struct Hit {
    double distance;
    int id;
    bool operator==(const Hit&) const = default;
  };
  const auto traced = [&](const std::function<void()>& code) {
    return observe(jit_on_cpu(), code).last_call();
  };
  expect_same_vector<int>(50'021, [](int i) { return 3 * i; }, traced);
  expect_same_vector<char>(50'021, [](int i) { return char(i); }, traced);
  expect_same_vector<double>(50'021, [](int i) { return i / 3.0; }, traced);
  expect_same_vector<Hit>(50'021, [](int i) { return Hit{i / 3.0, i}; }, traced);
}

TEST_F(Appends, ServeABackInserter) {
  const std::vector<int> values = seeded_values(50'021, -99, 99, 5);
  std::vector<int> expected, got;
  const auto is_odd = [](int value) { return value % 2 != 0; };
  std::transform(values.begin(), values.end(), std::back_inserter(expected), std::negate());
  std::copy_if(values.begin(), values.end(), std::back_inserter(expected), is_odd);
  const Events events = observe(jit_on_cpu(), [&] {
    lambdajit::transform(values.begin(), values.end(), std::back_inserter(got), std::negate());
    lambdajit::copy_if(values.begin(), values.end(), std::back_inserter(got), is_odd);
  });
  EXPECT_EQ(got, expected);
  for (const Event& call : events.of("call")) EXPECT_TRUE(says(call, collected)) << call;
}

TEST_F(Appends, OneThatLooksAtItsOwnVectorRunsInOrder) {
  appended.reserve(4 * n);
  const auto last = [&](int i) { appended.push_back(appended.back() ^ in[i]); };
  EXPECT_EQ(compare(jit_on_cpu(), n, runs_of(last)).device, "serial");
  const auto size = [&](int i) { appended.push_back(int(appended.size()) + i); };
  EXPECT_EQ(compare(jit_on_cpu(), n, runs_of(size)).device, "serial");
  const int* earlier = appended.data();
  const auto alias = [&](int i) { appended.push_back(earlier[i] + 1); };
  EXPECT_EQ(compare(jit_on_cpu(), n, runs_of(alias)).device, "serial");
}

TEST_F(Stops, NothingAfterAThrowTakesEffect) {
  const auto step = [&](int i) {
    ++table[index[i]];
    if (in[i] > 1000) throw i;
    out[i] = in[i];
    cell += i;
  };
  expect_remedy(held_back, n, step);
  for (const int first_bad : {n - 1, 613, 64, 0}) {
    in[first_bad] = 1001;
    compare(jit_on_cpu(), n, runs_of(step));
  }
}

TEST_F(Stops, StepsAfterAThrowDoNoHarm) {
  for (int& divisor : other) divisor |= 1;
  const auto step = [&](int i) {
    if (in[i] > 1000) throw i;
    out[i] = 1000 / other[i] + table[index[i]];
  };
  expect_remedy(held_back, n, step);
  in[500] = 1001;
  std::fill(other.begin() + 501, other.begin() + 550, 0);
  std::fill(index.begin() + 550, index.end(), 1 << 30);
  compare(jit_on_cpu(), n, runs_of(step));
}

TEST_F(Stops, ASpanThatOnlyAThrowProtectsIsNotReadPastItsEnd) {
  const LastPage page;
  const std::span<const std::uint8_t> bytes(page.last_bytes(400), 400);
  in[400] = 1001;
  const auto step = [&](int i) {
    if (in[i] > 1000) throw i;
    out[i] = bytes[i];
  };
  compare(jit_on_cpu(), n, runs_of(step));
}

TEST_F(Stops, AStepAfterAThrowLeavesNoErrno) {
  std::vector<double> roots(n);
  for (int& value : in) value = std::abs(value);
  in[500] = 1001, in[501] = in[700] = -1;
  const auto root = [](int value) { return value > 1000 ? throw value : std::sqrt(value); };
  int seen = -1;
  observe(jit_on_cpu(), [&] {
    errno = 0;
    try {
      lambdajit::transform(in.begin(), in.begin() + n, roots.begin(), root);
    } catch (int) {
      seen = errno;
    }
  });
  EXPECT_EQ(seen, 0);
  EXPECT_EQ(roots[499], std::sqrt(in[499]));
}

TEST_F(Stops, ARareCallRunsInOrderAndSeesEarlierSteps) {
  in[900] = 1001;
  expect_remedy("elements ran in order, in the program's own code", n, [&](int i) {
    out[i] = in[i] + 1;
    if (in[i] > 1000) cell = std::snprintf(nullptr, 0, "%d", out[i - 1] * out[i + 1]);
  });
}

TEST_F(Stops, AReadOfTheStepsOwnWriteRunsInOrder) {
  const auto step = [to = out.data(), from = out.data(), this](int i) {
    if (in[i] > 1000) throw i;
    to[i] = in[i];
    other[i] = from[i];
  };
  EXPECT_EQ(compare(jit_on_cpu(), n, runs_of(step)).device, "serial");
}

TEST_F(LooseReads, MayGoAnywhereButToWhatTheCallWrites) {
  std::vector<const int*> sources(n);
  for (int i = 0; i < n; ++i) sources[i] = &in[index[i]];
  const auto step = [&](int i) { out[i] = *sources[i] + 1; };
  expect_remedy(checked, n, step);
  sources[700] = &out[699], sources[701] = &out[700], sources[702] = &out[n - 1];
  compare(jit_on_cpu(), n, runs_of(step));
}

TEST_F(LooseReads, ServeLookUpsByString) {
  std::vector<std::string> names;
  std::unordered_map<std::string, int> hashed;
  std::map<std::string, int> sorted;
  for (int i = 0; i < n; ++i) {
    names.push_back(std::string(index[i], 'x') + std::to_string(in[i]));
    if (i % 3 != 0) hashed[names[i]] = sorted[names[i]] = i;
  }
  const auto look_up_in = [&](const auto& map) {
    return [&](int i) {
      const auto found = map.find(names[i]);
      out[i] = found != map.end() ? found->second : -1;
    };
  };
  expect_remedy(checked, n, look_up_in(hashed));
  expect_remedy(checked, n, look_up_in(sorted));
}

TEST_F(LooseReads, TheLibrarysComparisonsAreReads) {
  const std::size_t bytes = sizeof(int) * (1 + index[0] % 3);
  expect_parallel(n, [&](int i) { out[i] = std::memcmp(&in[i], &other[i], bytes) < 0 ? 1 : 0; });
  expect_refused("through `out`", n,
                 [&](int i) { out[i + 1] = std::memcmp(&in[i], &out[i], bytes) < 0 ? 1 : -1; });
}

TEST_F(Scatters, ANarrowReadUnderAConditionStopsAtTheLastPage) {
  const LastPage page;
  for (const int length : {500, 512, 517}) {
    const std::uint8_t* bytes = page.last_bytes(length);
    for (int i = 0; i < n; ++i) other[i] = i < length && in[i] > 0 ? 1 : 0;
    options lanes = jit_on_cpu();
    lanes.schedule = "vectoriser=lanes";
    const auto step = [&, bytes](int i) {
      if (other[i] != 0) out[i] = bytes[i];
    };
    const Event call = compare(lanes, n, runs_of(step));
    EXPECT_TRUE(says(call, "one element per SIMD lane,")) << call;
  }
}

}  // namespace
}  // namespace lambdajit::test
