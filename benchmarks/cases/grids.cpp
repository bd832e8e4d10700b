// Grids behind a flat index, split by `/` and `%` with sizes that come at run time.
#include "../contender.hpp"

namespace grids {

// Times `body(index, out)` over `count` indices, and checks it against the plain loop.
template <class T>
void time_indices(benchmark::State& state, int count, std::size_t out_size, auto body) {
  std::vector<T> out(out_size), expected(out_size);
  time_calls(state, [&] {
    contender::for_each(par_unseq, Counter(0), Counter(count),
                        [body, to = out.data()](int i) { body(i, to); });
  });
  for (int i = 0; i < count; ++i) body(i, expected.data());
  require_each(out, [&](std::size_t i) { return expected[i]; });
}

}  // namespace grids

CASE(flat_grid_2d) {
  const int width = at_run_time(1202), height = at_run_time(802);
  const auto field = random_vector<float>(width * height, 0, 1);
  grids::time_indices<float>(state, (width - 2) * (height - 2), field.size(),
                             [width, u = field.data()](int k, float* out) {
                               const int at = (k / (width - 2) + 1) * width + k % (width - 2) + 1;
                               out[at] = u[at - 1] + u[at + 1] + u[at - width] + u[at + width] - 4 * u[at];
                             });
}

CASE(flat_grid_3d) {
  const int nx = at_run_time(120), ny = at_run_time(90), nz = at_run_time(80);
  const auto field = random_vector<float>(nx * ny * nz, 0, 1);
  grids::time_indices<float>(state, nx * ny * nz, field.size(), [=, u = field.data()](int i, float* out) {
    const int x = i % nx, y = i / nx % ny, z = i / (nx * ny);
    if (x == 0 || x == nx - 1 || y == 0 || y == ny - 1 || z == 0 || z == nz - 1) return;
    out[i] = (u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx] + u[i - nx * ny] + u[i + nx * ny]) / 6;
  });
}

CASE(banded_matrix) {
  const int rows = at_run_time(200'000), far = at_run_time(400);
  const std::vector<int> offsets{-far, -2, -1, 0, 1, 2, far};
  const auto bands = random_vector<double>(offsets.size() * rows, -1, 1),
             x = random_vector<double>(rows, 0, 1, 2);
  grids::time_indices<double>(state, rows, rows, [&](int row, double* out) {
    double sum = 0;
    for (std::size_t band = 0; band < offsets.size(); ++band) {
      const int column = row + offsets[band];
      if (column >= 0 && column < rows) sum += bands[band * rows + row] * x[column];
    }
    out[row] = sum;
  });
}
