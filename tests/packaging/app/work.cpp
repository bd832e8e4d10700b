// A user's code: a map, a sum under `par`, and a chain that must stay in order. Gives 0 if all are right.
#include <cmath>
#include <functional>
#include <lambdajit/lambdajit.hpp>
#include <vector>

#ifdef __GLIBCXX__
constexpr auto par = __pstl::execution::par;  // Without <execution>, which takes seconds to compile.
#else
constexpr const auto& par = std::execution::par;
#endif

[[gnu::visibility("default")]] int work(const char* mistake) {
  constexpr int n = 10'000;
  const std::vector<double> table{1, 4, 9, 16};
  const int shift = mistake != nullptr ? 4 : 0;  // Reads past the table.
  std::vector<int> values(n);
  for (int i = 0; i < n; ++i) values[i] = i;

  lambdajit::transform(values.begin(), values.end(), values.begin(),
                       [&](int i) { return int(std::sqrt(table[i % 4 + shift])); });
  const long sum = lambdajit::transform_reduce(par, values.begin(), values.end(), 0L, std::plus<>(),
                                               [](int x) { return std::lround(std::exp2(double(x))); });
  lambdajit::transform(values.begin(), values.end() - 1, values.begin() + 1, [](int x) { return x + 1; });
  return sum == 30L * n / 4 && values.back() == n ? 0 : 1;
}
