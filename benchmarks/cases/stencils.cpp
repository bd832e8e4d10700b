// Pipelines of stencils with clamped edges. Ours are in a region. The peer makes one parallel loop over rows
// for each stencil, and tests for an edge only near one. halide_peer.py has the same three problems.
#include <array>

#include "../contender.hpp"

namespace stencils {

using Shape = std::array<int, 3>;  // Planes, rows and columns.

template <class T, bool NearEnd>
struct At {
  const T* values;
  Shape shape;
  int z, y, x;

  T operator()(int dy, int dx) const { return (*this)(0, dy, dx); }
  T operator()(int dz, int dy, int dx) const {
    const long row =
        long{std::clamp(z + dz, 0, shape[0] - 1)} * shape[1] + std::clamp(y + dy, 0, shape[1] - 1);
    return (values + row * shape[2])[NearEnd ? std::clamp(x + dx, 0, shape[2] - 1) : x + dx];
  }
};

// Also the sequential reference.
template <class Policy>
struct ByRows {
  static constexpr Policy policy{};

  template <int Rank, class Out, class... In>
  static void stencil(Shape shape, auto function, Out* out, const In*... in) {
    constexpr int margin = 3;
    std::for_each(policy, Counter(0), Counter(shape[0] * shape[1]), [=](int row) {
      const int z = row / shape[1], y = row % shape[1], columns = shape[2];
      Out* __restrict own = out + long{row} * columns;
      for (int x = margin; x < columns - margin; ++x) own[x] = function(At<In, false>{in, shape, z, y, x}...);
      for (int k = 0; k < margin; ++k) {
        for (const int x : {k, columns - 1 - k}) own[x] = function(At<In, true>{in, shape, z, y, x}...);
      }
    });
  }
  static void transform(auto... arguments) { std::transform(policy, arguments...); }
  static void region(auto body) { body(); }
  static void discard(const auto&) {}
};
using Sequential = ByRows<std::execution::sequenced_policy>;

#ifdef BENCHMARK_PEER
using Contender = ByRows<std::execution::parallel_unsequenced_policy>;
#else
struct Contender {
  template <int Rank>
  static void stencil(Shape shape, auto function, auto* out, const auto*... in) {
    const auto grid = [&](auto* values) {
      if constexpr (Rank == 2) {
        return lambdajit::grid(values, shape[1], shape[2]);
      } else {
        return lambdajit::grid(values, shape[0], shape[1], shape[2]);
      }
    };
    lambdajit::stencil(par_unseq, std::tuple(grid(in)...), grid(out), lambdajit::boundary::clamp, function);
  }
  static void transform(auto... arguments) { lambdajit::transform(par_unseq, arguments...); }
  static void region(auto body) { lambdajit::region(body); }
  static void discard(const auto& values) { lambdajit::discard(values); }
};
#endif

// `solve` takes a `Contender` or a `Sequential`, and the problem.
template <class Problem>
void time_and_check(benchmark::State& state, auto solve) {
  Problem timed;
  Problem expected = timed;
  const auto start = timed.result;
  time_calls(state, [&] { solve(Contender(), timed); });
  timed.result = start;
  solve(Contender(), timed);
  solve(Sequential(), expected);
  require_each(timed.result, [&](std::size_t i) { return expected.result[i]; });
}

struct Blur {
  Shape shape{1, at_run_time(4800), at_run_time(6400)};
  std::vector<std::uint16_t> in = random_vector<std::uint16_t>(std::size_t(shape[1]) * shape[2], 0, 4096);
  std::vector<std::uint16_t> across = in, result = in;
};

struct UnsharpMask {
  Shape shape{1, at_run_time(2560), at_run_time(1536)};
  int pixels = shape[1] * shape[2];
  std::vector<float> in = random_vector<float>(3 * std::size_t(pixels), 0.1, 1),
                     result = in;  // Three planes.
  std::vector<float> grey = std::vector<float>(pixels), down = grey, ratio = grey;
};

struct Jacobi {
  Shape shape{at_run_time(256), at_run_time(256), at_run_time(256)};
  std::vector<float> result = random_vector<float>(beyond_cache, 0, 1), next = result;
};

}  // namespace stencils

// The sums fit 16 bits.
CASE(blur) {
  stencils::time_and_check<stencils::Blur>(state, []<class With>(With, stencils::Blur& p) {
    const auto mean = [](int a, int b, int c) { return std::uint16_t(std::uint16_t(a + b + c) / 3); };
    With::region([&] {
      With::template stencil<2>(
          p.shape, [=](auto at) { return mean(at(0, -1), at(0, 0), at(0, 1)); }, p.across.data(),
          p.in.data());
      With::template stencil<2>(
          p.shape, [=](auto at) { return mean(at(-1, 0), at(0, 0), at(1, 0)); }, p.result.data(),
          p.across.data());
      With::discard(p.across);
    });
  });
}

// Scales each pixel by how far its grey value stands out from a Gaussian blur of seven taps.
CASE(unsharp_mask) {
  stencils::time_and_check<stencils::UnsharpMask>(state, []<class With>(With, stencils::UnsharpMask& p) {
    const auto gaussian = [](auto tap) {
      return 0.266F * tap(0) + 0.213F * (tap(-1) + tap(1)) + 0.109F * (tap(-2) + tap(2)) +
             0.036F * (tap(-3) + tap(3));
    };
    const auto to_grey = [](auto r, auto g, auto b) {
      return 0.299F * r(0, 0) + 0.587F * g(0, 0) + 0.114F * b(0, 0);
    };
    const auto blur_down = [=](auto at) { return gaussian([&](int k) { return at(k, 0); }); };
    const auto find_ratio = [=](auto grey, auto down) {
      return (2 * grey(0, 0) - gaussian([&](int k) { return down(0, k); })) / grey(0, 0);
    };
    const float* in = p.in.data();
    With::region([&] {
      With::template stencil<2>(p.shape, to_grey, p.grey.data(), in, in + p.pixels, in + 2 * p.pixels);
      With::template stencil<2>(p.shape, blur_down, p.down.data(), p.grey.data());
      With::template stencil<2>(p.shape, find_ratio, p.ratio.data(), p.grey.data(), p.down.data());
      for (const int plane : {0, p.pixels, 2 * p.pixels})
        With::transform(p.ratio.begin(), p.ratio.end(), in + plane, p.result.begin() + plane,
                        std::multiplies());
      for (const auto* scratch : {&p.grey, &p.down, &p.ratio}) With::discard(*scratch);
    });
  });
}

// Four time steps of the seven-point stencil.
CASE(jacobi_3d) {
  stencils::time_and_check<stencils::Jacobi>(state, []<class With>(With, stencils::Jacobi& p) {
    const auto relax = [](auto at) {
      return 0.4F * at(0, 0, 0) +
             0.1F * (at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1));
    };
    With::region([&] {
      for (int step = 0; step < 4; ++step, p.result.swap(p.next))
        With::template stencil<3>(p.shape, relax, p.next.data(), p.result.data());
      With::discard(p.next);
    });
  });
}
