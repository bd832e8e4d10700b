#include "cases.hpp"

#include <algorithm>
#include <cstring>

#include "benchmarks/inputs.hpp"

namespace {

template <class T>
Words words_of(const std::vector<T>& values) {
  Words words(values.size() * sizeof(T) / sizeof(std::uint32_t));
  std::memcpy(words.data(), values.data(), values.size() * sizeof(T));
  return words;
}

template <class T = float>
Words random_words(int count, double low, double high, int seed = 1) {
  return words_of(random_vector<T>(count, low, high, seed));
}

// A map of floats with 32 terms.
Inputs mapping(int n, Words first, Words second = {}, float tolerance = 1e-4F) {
  Inputs inputs{{.n = n, .term_count = 32, .factor = 0.5F}, std::move(first), std::move(second), Words(n)};
  std::ranges::copy(random_vector<float>(32, -1, 1, 3), inputs.problem.terms);
  inputs.tolerance = tolerance;
  return inputs;
}

Inputs triad(int n) { return mapping(n, random_words(n, -1, 1), random_words(n, -1, 1, 2)); }
Inputs dot(int n) { return {{.n = n}, random_words<double>(n, 0, 1), random_words<double>(n, 0, 1, 2)}; }
Inputs fir(int n) { return mapping(n, random_words(n + 32, -1, 1)); }
Inputs polynomial(int n) { return mapping(n, random_words(n, -1, 1)); }
// The pulls cancel, so rounding errors are large beside their sum.
Inputs nbody(int n) { return mapping(n, random_words(4 * n, 0, 1), {}, 1e-6F * float(n)); }
Inputs option_price(int n) { return mapping(n, random_words(n, 50, 150), random_words(n, 0.1, 3, 2)); }
Inputs scan(int n) { return mapping(n, random_words<std::uint32_t>(n, 0, 1000), {}, 0); }

Inputs select_low(int n) {
  Inputs inputs = mapping(n, random_words(n, 0, 1), {}, 0);
  inputs.value_counts_output = true;
  return inputs;
}

Inputs sort(int n) {
  return {.problem = {.n = n}, .output = words_of(random_records(n)), .reads_output = true};
}

Inputs solver(int n) {
  Inputs inputs = mapping(n, random_words(n, -1, 1), Words(n));
  inputs.problem.steps = 100;
  inputs.second_is_scratch = inputs.reads_output = true;
  return inputs;
}

Inputs stencil(int side) {
  Inputs inputs = mapping(side * side, random_words(side * side, 0, 1));
  inputs.problem.n = side;
  return inputs;
}

}  // namespace

const std::vector<Case>& all_cases() {
  static const std::vector<Case> cases{
      {"triad", &Contender::triad, 1 << 26, 5004, triad},
      {"dot", &Contender::dot, 1 << 25, 5004, dot},
      {"fir", &Contender::fir, 1 << 25, 2500, fir},
      {"polynomial", &Contender::polynomial, 1 << 25, 2500, polynomial},
      {"nbody", &Contender::nbody, 1 << 16, 260, nbody},
      {"option_price", &Contender::option_price, 1 << 25, 1100, option_price},
      {"scan", &Contender::scan, 1 << 26, 9004, scan},
      {"select", &Contender::select, 1 << 26, 9004, select_low},
      {"sort", &Contender::sort, 1 << 24, 5004, sort},
      {"solver", &Contender::solver, 1 << 22, 300, solver},
      {"stencil", &Contender::stencil, 8192, 70, stencil},
  };
  return cases;
}
