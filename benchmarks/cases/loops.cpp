// Lambdas with loops of many shapes: over a window, a row, a table, digits, or until something converges.
#include "../contender.hpp"

namespace loops {

// Times `function(index)` for `count` indices, and checks it against the plain loop.
void time_indices(benchmark::State& state, int count, auto function) {
  std::vector<decltype(function(0))> out(count);
  time_calls(state,
             [&] { contender::transform(par_unseq, Counter(0), Counter(count), out.begin(), function); });
  require_each(out, [&](std::size_t i) { return function(int(i)); });
}

struct Point {
  float x, y, z;
};

}  // namespace loops

CASE(clamped_convolution) {
  const int width = at_run_time(1000), height = at_run_time(500), radius = at_run_time(2);
  const auto image = random_vector<std::uint8_t>(std::size_t(width) * height, 0, 255);
  const auto weights = random_vector<int>(25, 1, 9);
  loops::time_indices(state, width * height, [&](int i) {
    int sum = 0;
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        const int y = std::clamp(i / width + dy, 0, height - 1), x = std::clamp(i % width + dx, 0, width - 1);
        sum += weights[(dy + radius) * (2 * radius + 1) + dx + radius] * image[y * width + x];
      }
    }
    return sum;
  });
}

CASE(matrix_times_vector) {
  const int side = at_run_time(1000);
  const auto matrix = random_vector<float>(std::size_t(side) * side, 0, 1),
             x = random_vector<float>(side, 0, 1, 2);
  loops::time_indices(state, side, [&](int row) {
    float sum = 0;
    for (int k = 0; k < side; ++k) sum += matrix[row * side + k] * x[k];
    return sum;
  });
}

CASE(pairs_within_cutoff) {
  const int count = at_run_time(1500);
  const auto numbers = random_vector<float>(3UL * count, 0, 1);
  std::vector<loops::Point> points;
  for (std::size_t k = 0; k < numbers.size(); k += 3)
    points.push_back({numbers[k], numbers[k + 1], numbers[k + 2]});
  loops::time_indices(state, count, [&, cutoff = at_run_time(0.1F)](int i) {
    float energy = 0;
    for (int j = 0; j < count; ++j) {
      if (j == i) continue;
      const float dx = points[i].x - points[j].x, dy = points[i].y - points[j].y,
                  dz = points[i].z - points[j].z;
      const float squared = dx * dx + dy * dy + dz * dz;
      if (squared < cutoff) energy += (cutoff - squared) / (squared + 0.01F);
    }
    return energy;
  });
}

CASE(hash_keys) {
  const int count = at_run_time(1 << 18), length = at_run_time(16);
  const auto bytes = random_vector<std::uint8_t>(std::size_t(count) * length, 0, 255);
  loops::time_indices(state, count, [&](int key) {
    std::uint32_t hash = 2166136261U;
    for (int k = 0; k < length; ++k) hash = (hash ^ bytes[key * length + k]) * 16777619U;
    return hash;
  });
}

CASE(modular_power) {
  const std::uint64_t modulus = at_run_time(998'244'353), exponent = at_run_time(65'537);
  loops::time_indices(state, 1 << 17, [=](int i) {
    std::uint64_t result = 1, base = i;
    for (std::uint64_t bits = exponent; bits != 0; bits >>= 1, base = base * base % modulus) {
      if ((bits & 1) != 0) result = result * base % modulus;
    }
    return result;
  });
}

CASE(binary_search) {
  auto edges = random_vector<float>(at_run_time(200), 0, 1);
  std::ranges::sort(edges);
  const auto values = random_vector<float>(1 << 18, 0, 1, 2);
  time_transform(state, values, values.size(), [&](float value) {
    return int(std::upper_bound(edges.begin(), edges.end(), value) - edges.begin());
  });
}

CASE(newton) {
  const auto anomalies = random_vector<double>(1 << 17, 0, 3);
  time_transform(state, anomalies, anomalies.size(), [eccentricity = at_run_time(0.6)](double mean) {
    double angle = mean;
    double step = 1;
    while (std::abs(step) > 1e-12) {
      step = (angle - eccentricity * std::sin(angle) - mean) / (1 - eccentricity * std::cos(angle));
      angle -= step;
    }
    return angle;
  });
}

// The worst kind for lanes: most elements end at once, and a few take hundreds of times as long.
CASE(trial_division) {
  loops::time_indices(state, at_run_time(1 << 17), [](int number) {
    for (int divisor = 2; divisor * divisor <= number; ++divisor) {
      if (number % divisor == 0) return divisor;
    }
    return number;
  });
}
