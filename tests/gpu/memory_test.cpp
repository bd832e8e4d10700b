// What is copied to the GPU and back, and what is left alone.
#include <sys/mman.h>

#include <span>

#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

using GpuMemory = GpuTest;

constexpr int length = 4096;
int global_table[300];

TEST_F(GpuMemory, OnlyWhatIsReadGoesAndOnlyWhatIsWrittenReturns) {
  const auto in = seeded_values<int>(3 * length, 0, 99);
  std::vector<double> out(3 * length, -1);
  const Events events = run_there([&] {
    lambdajit::for_each(Count(length), Count(2 * length), [&](int i) { out[i] = in[i] + in[i + 1]; });
  });
  EXPECT_EQ(bytes_copied(events, "to device"), 4 * (length + 1));
  EXPECT_EQ(bytes_copied(events, "to host"), 8 * length);
  for (int i = 0; i < 3 * length; ++i) ASSERT_EQ(out[i], i / length == 1 ? in[i] + in[i + 1] : -1);
}

TEST_F(GpuMemory, HeapStackAndGlobalData) {
  std::iota(std::begin(global_table), std::end(global_table), at_run_time(7));
  std::array<int, 300> on_stack{};
  on_stack.fill(at_run_time(1000));
  const auto heap = seeded_values<int>(300, 0, 9);
  const std::span<const int> view(heap);
  const auto picks = seeded_values<int>(length, 0, 299);
  std::vector<int> out(length);
  const auto gather = [&, view](int k) {
    return global_table[k] + on_stack[k] + view[k] + "0123456789"[k % 10U];
  };
  run_there([&] { lambdajit::transform(picks.begin(), picks.end(), out.begin(), gather); });
  for (int i = 0; i < length; ++i) ASSERT_EQ(out[i], gather(picks[i]));
}

TEST_F(GpuMemory, BytesBetweenStridedWritesSurvive) {
  struct Record {
    short a, b;
    int kept, c;
  };
  std::vector<Record> records(length, {1, 2, 3, 4});
  const Events events = run_there([&] {
    lambdajit::for_each(records.rbegin(), records.rend(), [](Record& r) { r.a = 5, r.b = 6, r.c = 7; });
  });
  EXPECT_EQ(bytes_copied(events, "to device"), 0);
  for (const Record& r : records) ASSERT_EQ(std::tuple(r.a, r.b, r.kept, r.c), std::tuple(5, 6, 3, 7));
}

// A store to a read-only page would end the test, even of the value that is there.
TEST_F(GpuMemory, NoByteIsStoredThatNoElementWrote) {
  auto* out =
      static_cast<int*>(mmap(nullptr, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(out + 1024, 4096, PROT_READ), 0);
  auto wanted = seeded_values<int>(3 * 1024, 0, 2);
  std::fill_n(wanted.begin() + 1024, 1024, 0);
  run_there([&] {
    lambdajit::for_each(Count(0), Count(3 * 1024), [&, out](int i) {
      if (wanted[i] != 0) out[i] = i;
    });
  });
  for (int i = 0; i < 3 * 1024; ++i) ASSERT_EQ(out[i], wanted[i] != 0 ? i : 0);
  munmap(out, 3 * 4096);
}

TEST_F(GpuMemory, AReadThatOnlyMayHappenStopsAtUnmappedPages) {
  auto* pages =
      static_cast<int*>(mmap(nullptr, 2 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + 1024, 4096, PROT_NONE), 0);
  std::iota(pages, pages + 1024, 1);
  std::vector<char> present(2048);
  std::fill_n(present.begin(), 1024, 1);
  std::vector<int> out(2048);
  run_there([&] {
    lambdajit::transform(Count(0), Count(2048), out.begin(),
                         [&, pages](int i) { return present[i] != 0 ? pages[i] : -1; });
  });
  for (int i = 0; i < 2048; ++i) ASSERT_EQ(out[i], i < 1024 ? i + 1 : -1);
  munmap(pages, 2 * 4096);
}

TEST_F(GpuMemory, AliasedPointersStayAliased) {
  std::vector<int> values(length, 1);
  int* const a = at_run_time(values.data());
  int* const b = at_run_time(values.data());
  run_there([&] {
    lambdajit::for_each(Count(0), Count(length), [=](int i) {
      a[i] += i;
      b[i] *= 2;
      a[i] += 1;
    });
  });
  for (int i = 0; i < length; ++i) ASSERT_EQ(values[i], 2 * (1 + i) + 1);
}

TEST_F(GpuMemory, AddressesKeepTheirHostMeaning) {
  struct Node {
    const Node* self;
    const int* global;
    long index;
  };
  std::vector<Node> nodes(length);
  run_there([&] {
    lambdajit::for_each(nodes.begin(), nodes.end(), [base = nodes.data()](Node& node) {
      node = {&node, &global_table[3], &node - base};
    });
  });
  for (int i = 0; i < length; ++i) {
    ASSERT_EQ(std::tuple(nodes[i].self, nodes[i].global, nodes[i].index),
              std::tuple(&nodes[i], &global_table[3], i));
  }
}

TEST_F(GpuMemory, APointerChosenFromTwoArraysOrALocal) {
  const auto choice = seeded_values<int>(length, 0, 2);
  std::vector<int> left(length, -1);
  std::vector<int> right = left;
  std::vector<int> out(length);
  run_there([&] {
    lambdajit::transform(par, Count(0), Count(length), out.begin(), [&](int i) {
      int spare[3] = {-1, -1, -1};
      *(choice[i] == 0 ? &left[i] : choice[i] == 1 ? &right[i] : &spare[i % 3]) = i;
      return spare[0] + spare[1] + spare[2] + 2;
    });
  });
  for (int i = 0; i < length; ++i) {
    ASSERT_EQ(std::tuple(left[i], right[i], out[i]),
              std::tuple(choice[i] == 0 ? i : -1, choice[i] == 1 ? i : -1, choice[i] == 2 ? i : -1));
  }
}

TEST_F(GpuMemory, RowsAndScatters) {
  const int columns = at_run_time(37);
  std::vector<short> grid(200 * (columns + 1), -1);
  std::vector<int> order(length);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::minstd_rand(1));
  std::vector<int> inverse(length + 1, -1);
  run_there([&] {
    lambdajit::for_each(Count(0), Count(200), [&](int row) {
      for (int k = 0; k < columns; ++k) grid[row * (columns + 1) + k] = short(row + k);
    });
    lambdajit::for_each(par, Count(0), Count(length), [&](int i) { inverse[order[i]] = i; });
  });
  for (int i = 0; i < int(grid.size()); ++i) ASSERT_EQ(grid[i], i % 38 == 37 ? -1 : i / 38 + i % 38);
  for (int i = 0; i < length; ++i) ASSERT_EQ(inverse[order[i]], i);
  EXPECT_EQ(inverse[length], -1);
}

TEST_F(GpuMemory, DeviceMemoryIsUsedWhereItLies) {
  const auto values = seeded_values<int>(length, 0, length - 1);
  const DeviceArray<int> in(values);
  const DeviceArray<int> out(values);
  const DeviceArray<int> scalars(std::vector{3, 100});
  const Events events = run_there([&] {
    lambdajit::transform(in.begin(), in.end(), out.begin(),
                         [table = in.begin(), gain = scalars.begin()](int v) { return *gain * table[v]; });
  });
  EXPECT_EQ(events.count("copy"), 0);
  const std::vector<int> got = out.values();
  for (int i = 0; i < length; ++i) ASSERT_EQ(got[i], 3 * values[values[i]]);

  std::vector<int> on_host(length);
  run_there([&] {
    lambdajit::copy(in.begin(), in.end(), on_host.begin());
    lambdajit::for_each(in.begin(), in.end(), [total = scalars.begin() + 1](int v) { *total += v; });
    EXPECT_EQ(lambdajit::reduce(par, in.begin(), in.end() - 1, 0L),
              std::reduce(values.begin(), values.end() - 1, 0L));
  });
  EXPECT_EQ(on_host, values);
  EXPECT_EQ(scalars.values()[1], std::reduce(values.begin(), values.end(), 100));
}

// The last load of a window is widened to 16 bytes, and must say which of them count.
TEST_F(GpuMemory, AWindowEndsWithItsDeviceAllocation) {
  const auto values = seeded_values<int>(1024 + 7, 0, 99);
  const DeviceArray<int> in(values);
  const DeviceArray<int> out(std::vector<int>(1024));
  run_there([&] {
    lambdajit::transform(Count(0), Count(1024), out.begin(), [in = in.begin()](int i) {
      int sum = 0;
      for (int k = 0; k < 8; ++k) sum += in[i + k];
      return sum;
    });
  });
  EXPECT_EQ(out.values().back(), std::reduce(values.end() - 8, values.end()));
}

TEST_F(GpuMemory, AGridSendsOnlyTheRowsThatItReads) {
  const int nx = at_run_time(50);
  const int pitch = at_run_time(64);
  const auto in = seeded_values<int>(pitch * 100, 0, 99);
  std::vector<int> out(in.size(), -1);
  const Events events = run_there([&] {
    lambdajit::for_each(Count(0), Count(nx * 20), [=, in = in.data(), out = out.data()](int k) {
      const int at = (k / nx + 1) * pitch + k % nx + 1;
      out[at] = in[at - pitch] + in[at + 1];
    });
  });
  EXPECT_LE(bytes_copied(events, "to device"), 4 * pitch * 22);
  for (int at = 0; at < pitch * 100; ++at) {
    const bool is_inside = at / pitch >= 1 && at / pitch <= 20 && at % pitch >= 1 && at % pitch <= nx;
    ASSERT_EQ(out[at], is_inside ? in[at - pitch] + in[at + 1] : -1) << at;
  }
}

TEST_F(GpuMemory, ACallOnDeviceMemoryThatCannotRunThereIsAnError) {
  const std::vector<int> values(length, 1);
  const DeviceArray<int> data(values);
  const scope forced(on_gpu());
  const auto says = [](const char* text) { return ::testing::ThrowsMessage<error>(HasSubstr(text)); };
  EXPECT_THAT(
      [&] {
        lambdajit::transform(data.begin(), data.end() - 1, data.begin() + 1, [](int v) { return v + 1; });
      },
      says("element i writes what element i+1 reads"));
  EXPECT_THAT([&] { lambdajit::for_each(par, data.begin(), data.end(), [](int& v) { v = std::rand(); }); },
              says("`rand`"));
  EXPECT_THAT([&] { lambdajit::for_each(par, data.begin(), data.end(), [](int& v) { asm(""
                                                                                        : "+r"(v)); }); },
              says("inline assembly"));
  EXPECT_EQ(data.values(), values);
}

}  // namespace
}  // namespace lambdajit::test
