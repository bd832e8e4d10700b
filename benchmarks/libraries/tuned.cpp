// Beside libraries that are tuned by hand, each on all threads if it has them.
#include <cblas.h>
#include <hwy/contrib/sort/vqsort.h>

#include <execution>
#include <ips4o.hpp>
#include <lambdajit/lambdajit.hpp>
#include <random>

#include "pair.hpp"

namespace libraries {
namespace {

template <class T>
void product(int n, const std::string& type, auto gemm) {
  std::vector<T> a(std::size_t(n) * n), b(a.size()), c(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = T(i % 7), b[i] = T(i % 5);
  compare("product, " + std::to_string(n) + "² " + type, "OpenBLAS",
          {.ours =
               [&] {
                 lambdajit::for_each_index(n, n, [&, n](int y, int x) {
                   T sum = 0;
                   for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
                   c[y * n + x] = sum;
                 });
               },
           .theirs =
               [&] {
                 gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a.data(), n, b.data(), n, 0,
                      c.data(), n);
               },
           .digest = [&] { return digest_of(c); }});
}

template <class T>
void sorts(const std::string& type) {
  std::vector<T> input(2'000'000), keys;
  std::ranges::generate(input, std::mt19937_64(1));
  Work work{.reset = [&] { keys = input; }, .digest = [&] { return digest_of(keys); }};
  work.ours = [&] { lambdajit::sort(std::execution::par, keys); };
  work.theirs = [&] { ips4o::parallel::sort(keys.begin(), keys.end()); };
  compare("sort, " + type, "ips4o", work);

  // Analysis finds no key in this.
  const auto less = [](T x, T y) { return (x ^ y) != 0 && (y >> (std::bit_width(x ^ y) - 1) & 1) != 0; };
  work.ours = [&] { lambdajit::sort(std::execution::par, keys, less); };
  work.theirs = [&] { ips4o::parallel::sort(keys.begin(), keys.end(), less); };
  compare("sort with no key, " + type, "ips4o", work);

  work.ours = [&] {
    const lambdajit::scope alone({.threads = 1});
    lambdajit::sort(std::execution::par, keys);
  };
  work.theirs = [&] { hwy::Sorter()(keys.data(), keys.size(), hwy::SortAscending()); };
  compare("sort on one thread, " + type, "Highway", work);
}

}  // namespace
}  // namespace libraries

int main() {
  libraries::start_table();
  for (const int n : {64, 512, 2048}) {
    libraries::product<float>(n, "float", cblas_sgemm);
    libraries::product<double>(n, "double", cblas_dgemm);
  }
  libraries::sorts<std::uint32_t>("32 bits");
  libraries::sorts<std::uint64_t>("64 bits");
}
