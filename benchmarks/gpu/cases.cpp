#include "cases.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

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

Inputs scan_wide(int n) { return {{.n = n}, random_words<std::uint64_t>(n, 0, 1e9), {}, Words(2 * n)}; }
Inputs sum(int n) { return {{.n = n}, random_words<std::uint32_t>(n, 0, 1000)}; }
Inputs histogram(int n) { return {{.n = n}, random_words<int>(n, 0, bins), {}, Words(bins)}; }

Inputs select_low(int n) {
  Inputs inputs = mapping(n, random_words(n, 0, 1), {}, 0);
  inputs.value_counts_output = true;
  return inputs;
}

Inputs sort_keys(int n) {
  return {.problem = {.n = n}, .output = random_words<std::uint32_t>(n, 0, 0x1p32), .reads_output = true};
}

Inputs sort_records(int n) {
  return {.problem = {.n = n}, .output = words_of(random_records(n)), .reads_output = true};
}

Inputs solver(int n) {
  Inputs inputs = mapping(n, random_words(n, -1, 1), Words(n));
  inputs.problem.steps = 100;
  inputs.second_is_scratch = inputs.reads_output = true;
  return inputs;
}

Inputs with_side(int side, Inputs inputs) {
  inputs.problem.n = side;
  return inputs;
}

Inputs stencil(int n) { return with_side(n, mapping(n * n, random_words(n * n, 0, 1))); }
Inputs stencil_3d(int n) { return with_side(n, mapping(n * n * n, random_words(n * n * n, 0, 1))); }
Inputs row_dots(int n) { return mapping(n, random_words(n * n, 0, 1), random_words(n, 0, 1, 2)); }
Inputs matrix_product(int n) {
  return with_side(n, mapping(n * n, random_words(n * n, 0, 1), random_words(n * n, 0, 1, 2)));
}

}  // namespace

const std::vector<Case>& all_cases() {
  static const std::vector<Case> cases{
      {"triad", &Contender::triad, 1 << 26, 5004, triad},
      {"sum", &Contender::sum, 1 << 27, 5004, sum},
      {"dot", &Contender::dot, 1 << 25, 5004, dot},
      {"scan", &Contender::scan, 1 << 26, 20'004, scan},
      {"scan_wide", &Contender::scan_wide, 1 << 25, 9004, scan_wide},
      {"select", &Contender::select, 1 << 26, 20'004, select_low},
      {"sort_keys", &Contender::sort_keys, 1 << 25, 10'004, sort_keys},
      {"sort_records", &Contender::sort_records, 1 << 24, 10'004, sort_records},
      {"stencil", &Contender::stencil, 8192, 72, stencil},
      {"stencil_3d", &Contender::stencil_3d, 384, 20, stencil_3d},
      {"matrix_product", &Contender::matrix_product, 4096, 192, matrix_product},
      {"row_dots", &Contender::row_dots, 12'000, 260, row_dots},
      {"histogram", &Contender::histogram, 1 << 25, 5004, histogram},
      {"fir", &Contender::fir, 1 << 25, 2500, fir},
      {"polynomial", &Contender::polynomial, 1 << 25, 2500, polynomial},
      {"nbody", &Contender::nbody, 1 << 16, 260, nbody},
      {"option_price", &Contender::option_price, 1 << 25, 1100, option_price},
      {"solver", &Contender::solver, 1 << 22, 300, solver},
  };
  return cases;
}

const Case& case_named(const std::string& name) {
  const auto found = std::ranges::find(all_cases(), name, &Case::name);
  if (found == all_cases().end()) throw std::runtime_error("there is no case " + name);
  return *found;
}
