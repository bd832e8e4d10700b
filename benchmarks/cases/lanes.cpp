// Lambdas with a loop, an exit or a maths call of their own, which compilers leave as scalar code.
// Each `time_` function takes the code that solves its problem, so that rivals share the data and the check.
#include "../contender.hpp"

namespace lanes {

struct Plane {
  int width = at_run_time(768), height = at_run_time(512), limit = at_run_time(200);
  float left = -2.25F, top = -1, step = 3.0F / float(width);

  int escape_time(int pixel) const {
    const int row = pixel / width;
    const float cx = left + step * float(pixel % width), cy = top + step * float(row);
    float x = 0, y = 0;
    int count = 0;
    for (; count < limit && x * x + y * y <= 4; ++count) {
      const float next = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next;
    }
    return count;
  }
};

void time_mandelbrot(benchmark::State& state, auto solve) {
  const Plane plane;
  std::vector<int> counts(std::size_t(plane.width) * plane.height);
  time_calls(state, [&] { solve(plane, counts.data()); });
  // On the set's edge, one fused multiply-add changes the count.
  int different = 0;
  for (int pixel = 0; pixel < std::ssize(counts); ++pixel)
    different += counts[pixel] != plane.escape_time(pixel);
  require(different < std::ssize(counts) / 100);
}

struct Body {
  float x, y, z, mass;
};

struct Pull {
  float x, y, z;
};

constexpr float softening = 0.01F;

Pull pull_on(const Body& body, const std::vector<Body>& bodies) {
  Pull sum{};
  for (const Body& other : bodies) {
    const float dx = other.x - body.x, dy = other.y - body.y, dz = other.z - body.z;
    const float squared = dx * dx + dy * dy + dz * dz + softening;
    const float scale = other.mass / (squared * std::sqrt(squared));
    sum = {sum.x + scale * dx, sum.y + scale * dy, sum.z + scale * dz};
  }
  return sum;
}

void time_nbody(benchmark::State& state, auto solve) {
  const int count = at_run_time(4096);
  const auto numbers = random_vector<float>(4 * count, 0, 1);
  std::vector<Body> bodies(count);
  for (int i = 0; i < count; ++i)
    bodies[i] = {numbers[4 * i], numbers[4 * i + 1], numbers[4 * i + 2], numbers[4 * i + 3] / float(count)};
  std::vector<Pull> pulls(count);
  time_calls(state, [&] { solve(bodies, pulls.data()); });
  for (int i = 0; i < count; ++i) {
    const Pull expected = pull_on(bodies[i], bodies);
    require(agree(pulls[i].x, expected.x) && agree(pulls[i].y, expected.y) && agree(pulls[i].z, expected.z));
  }
}

// Black and Scholes, for calls with a strike of 1.
struct Market {
  float rate = at_run_time(0.03F), volatility = at_run_time(0.3F);

  float price(float spot, float years) const {
    const float spread = volatility * std::sqrt(years);
    const float d = (std::log(spot) + rate * years) / spread + spread / 2;
    return spot * normal_below(d) - std::exp(-rate * years) * normal_below(d - spread);
  }

  // Abramowitz and Stegun, 26.2.17.
  static float normal_below(float d) {
    const float k = 1 / (1 + 0.2316419F * std::abs(d));
    const float series =
        k * (0.31938153F + k * (-0.356563782F + k * (1.781477937F + k * (-1.821255978F + k * 1.330274429F))));
    const float tail = 0.39894228F * std::exp(-d * d / 2) * series;
    return d > 0 ? 1 - tail : tail;
  }
};

void time_option_price(benchmark::State& state, auto solve) {
  const Market market;
  const auto spots = random_vector<float>(within_cache, 0.5, 1.5),
             years = random_vector<float>(spots.size(), 0.1, 3, 2);
  std::vector<float> prices(spots.size());
  time_calls(state, [&] { solve(market, spots, years, prices.data()); });
  require_each(prices, [&](std::size_t i) { return market.price(spots[i], years[i]); });
}

}  // namespace lanes

CASE(mandelbrot) {
  lanes::time_mandelbrot(state, [](const lanes::Plane& plane, int* counts) {
    contender::transform(par_unseq, Counter(0), Counter(plane.width * plane.height), counts,
                         [plane](int pixel) { return plane.escape_time(pixel); });
  });
}

CASE(nbody) {
  lanes::time_nbody(state, [](const std::vector<lanes::Body>& bodies, lanes::Pull* pulls) {
    contender::transform(par_unseq, bodies.begin(), bodies.end(), pulls,
                         [&](const lanes::Body& body) { return lanes::pull_on(body, bodies); });
  });
}

CASE(option_price) {
  lanes::time_option_price(
      state, [](lanes::Market market, const auto& spots, const auto& years, float* prices) {
        contender::transform(par_unseq, spots.begin(), spots.end(), years.begin(), prices,
                             [market](float spot, float term) { return market.price(spot, term); });
      });
}
