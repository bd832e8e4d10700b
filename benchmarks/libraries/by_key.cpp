// The algorithms by key beside Thrust on oneTBB, which comes with the CUDA Toolkit.
#include <cstdio>

#if __has_include(<thrust/sort.h>)
#include <thrust/gather.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/scatter.h>
#include <thrust/sort.h>
#include <thrust/system/tbb/execution_policy.h>
#include <thrust/unique.h>

#include <execution>
#include <lambdajit/lambdajit.hpp>
#include <numeric>
#include <random>

#include "pair.hpp"

#define COMPARE(name, note, before, ...)                                            \
  libraries::compare(                                                               \
      #name + std::string(note), "Thrust",                                          \
      {[&] { before; }, [&] { lambdajit::name(std::execution::par, __VA_ARGS__); }, \
       [&] { thrust::name(thrust::tbb::par, __VA_ARGS__); }, [&] { return libraries::digest_of(out); }})

int main() {
  libraries::start_table();
  constexpr int n = 4'000'000;
  std::vector<int> keys(n), values(n), other(n), out(n), places(n);
  std::mt19937 random(1);
  for (int& value : values) value = int(random() % 100);
  for (const int length : {4, 10'000}) {
    for (int i = 1; i < n; ++i) keys[i] = keys[i - 1] + int(random() % length == 0);
    const std::string note = ", runs of " + std::to_string(length);
    COMPARE(reduce_by_key, note, , keys.begin(), keys.end(), values.begin(), other.begin(), out.begin());
    COMPARE(inclusive_scan_by_key, note, , keys.begin(), keys.end(), values.begin(), out.begin());
    COMPARE(exclusive_scan_by_key, note, , keys.begin(), keys.end(), values.begin(), out.begin());
    COMPARE(unique_by_key, note, (other = keys, out = keys), other.begin(), other.end(), out.begin());
  }
  std::iota(places.begin(), places.end(), 0);
  std::ranges::shuffle(places, random);
  COMPARE(stable_sort_by_key, "", (other = places, out = values), other.begin(), other.end(), out.begin());
  COMPARE(gather, "", , places.begin(), places.end(), values.begin(), out.begin());
  COMPARE(scatter, "", , values.begin(), values.end(), places.begin(), out.begin());
}
#else
int main() { return std::puts("The algorithms by key are left out, as Thrust was not found.") < 0; }
#endif
