// Standard C++ that knows nothing of LambdaJIT. scripts/demo builds it with two compilers.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <execution>
#include <numeric>
#include <random>
#include <vector>

namespace {

template <class Work>
void timed(const char* name, int rounds, Work work) {
  const auto start = std::chrono::steady_clock::now();
  double result = 0;
  for (int round = 0; round < rounds; ++round) result += work();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf("  %-38s %6.0f ms   result %.9g\n", name, time.count(), result);
}

struct Sale {
  unsigned shop;
  float price;
};

}  // namespace

int main(int argc, char**) {
  const int n = 599 + argc, taps = 23 + argc;  // As if they were read from a file.
  std::minstd_rand random(1);
  std::vector<float> a(std::size_t(n) * n), b(a.size()), c(a.size()), weights(taps, 0.04F);
  for (float& x : a) x = float(random() % 10);
  for (float& x : b) x = float(random() % 10);
  std::vector<Sale> sales(1'000'000);
  for (Sale& sale : sales) sale = {unsigned(random()), float(random() % 100'000) / 100};

  timed("a matrix product, as three loops", 6, [&] {
    for (int y = 0; y < n; ++y) {
      for (int x = 0; x < n; ++x) {
        float sum = 0;
        for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
        c[y * n + x] = sum;
      }
    }
    return c.back();
  });
  timed("a filter, by std::transform with par", 300, [&] {
    std::transform(std::execution::par, a.begin(), a.end() - taps, c.begin(), [&](const float& first) {
      return std::inner_product(weights.begin(), weights.end(), &first, 0.0F);
    });
    return c.front();
  });
  timed("records, by std::stable_sort", 6, [&] {
    std::vector<Sale> sorted = sales;
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const Sale& x, const Sale& y) { return x.price < y.price; });
    return sorted[sorted.size() / 2].shop;
  });
}
