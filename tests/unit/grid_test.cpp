// Seeded addresses in grids, against every pair of steps.
#include "runtime/proof/grid.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "runtime/compile/analysis/node_pool.hpp"
#include "runtime/proof/prove.hpp"

namespace lambdajit::test {
namespace {

// A 32-bit value of the step: its node, and what it is in each step.
struct Traced {
  NodeId node;
  std::vector<std::int32_t> values;
};

class GridMaker {
 public:
  explicit GridMaker(unsigned seed) : engine_(seed), steps(pick(2, 120)) {}

  // Mostly what programs write, with sizes that make near misses common.
  Traced address() {
    Traced k = apply(Op::add, step(), pick(0, 3) == 0 ? pick(-9, 9) : 0);
    const bool is_signed = pick(0, 1) == 0;
    const auto over = [&](const Traced& a, int b) { return apply(is_signed ? Op::sdiv : Op::udiv, a, b); };
    const auto modulo = [&](const Traced& a, int b) { return apply(is_signed ? Op::srem : Op::urem, a, b); };
    const int bits = pick(1, 3);
    const bool by_bits = pick(0, 3) == 0;
    const int nx = by_bits ? 1 << bits : pick(1, 7);
    const int ny = pick(1, 5);
    const Traced x = by_bits ? apply(Op::bit_and, k, nx - 1) : modulo(k, nx);
    const Traced row = by_bits ? apply(is_signed ? Op::ashr : Op::lshr, k, bits) : over(k, nx);
    const Traced y = pick(0, 1) == 0 ? modulo(row, ny) : over(modulo(k, nx * ny + pick(0, 9) / 9), nx);
    const Traced z = over(apply(Op::add, k, pick(0, 9) / 9), nx * ny);
    const int pitch = nx + pick(-1, 2);
    const int plane = pitch * ny + pick(-2, 2) + (pick(0, 20) == 0 ? 1 << 30 : 0);
    const Traced in_plane = apply(pick(0, 3) == 0 ? Op::sub : Op::add, apply(Op::mul, y, pitch), x);
    return apply(Op::add, apply(Op::mul, z, plane), in_plane);
  }

  Summary summary_of(const Traced& index, int distance) {
    const NodeId base = nodes_.constant(std::int64_t{1} << 40);
    const NodeId at = nodes_.binary(Op::add, base, nodes_.resize(index.node, 64, Op::sext));
    Summary summary;
    for (const AccessKind kind : {AccessKind::write, AccessKind::read}) {
      summary.accesses.push_back({absent, nodes_.offset(at, kind == AccessKind::read ? distance : 0),
                                  nodes_.constant(1), nodes_.leaf(Op::index), absent, 0, kind});
    }
    nodes_.move_used_into(summary);
    return summary;
  }

  int pick(int low, int high) { return std::uniform_int_distribution(low, high)(engine_); }

 private:
  Traced step() {
    Traced result{nodes_.resize(nodes_.leaf(Op::index), 32, Op::sext), std::vector<std::int32_t>(steps)};
    std::iota(result.values.begin(), result.values.end(), 0);
    return result;
  }

  Traced apply(Op op, const Traced& a, int b) {
    return apply(op, a, {nodes_.constant(b, 32), std::vector(steps, b)});
  }
  Traced apply(Op op, const Traced& a, const Traced& b) {
    Traced result{nodes_.binary(op, a.node, b.node), {}};
    for (int i = 0; i < steps; ++i) result.values.push_back(compute(op, a.values[i], b.values[i]));
    return result;
  }

  static std::int32_t compute(Op op, std::int32_t a, std::int32_t b) {
    const auto x = std::uint32_t(a);
    switch (op) {
      case Op::add: return std::int32_t(x + b);
      case Op::sub: return std::int32_t(x - b);
      case Op::mul: return std::int32_t(x * b);
      case Op::sdiv: return a / b;
      case Op::srem: return a % b;
      case Op::udiv: return std::int32_t(x / b);
      case Op::urem: return std::int32_t(x % b);
      case Op::ashr: return a >> b;
      case Op::lshr: return std::int32_t(x >> b);
      default: return a & b;
    }
  }

  std::minstd_rand engine_;
  NodePool nodes_;

 public:
  const int steps;
};

TEST(Grid, NeverMissesAByteOrAConflictAndProvesMostOfTheRest) {
  int independent = 0;
  int proven = 0;
  for (unsigned seed = 1; seed <= 6000; ++seed) {
    GridMaker maker(seed);
    const Traced index = maker.address();
    const int distance = maker.pick(0, 2) == 0 ? maker.pick(-8, 8) : 0;
    const int begin = maker.pick(0, 1) * maker.pick(0, maker.steps - 1);
    const Summary summary = maker.summary_of(index, distance);
    const lambdajit_call call{.skeleton = lambdajit_map, .steps = maker.steps};
    Evaluation evaluation(summary, call);
    evaluation.narrow_to(begin, maker.steps);

    std::map<std::int64_t, int> writer;
    bool conflicts = false;
    for (int i = begin; i < maker.steps; ++i) {
      conflicts |= !writer.emplace(index.values[i], i).second;
      const std::int64_t address = (std::int64_t{1} << 40) + index.values[i];
      const Footprint& print = evaluation.footprints[0];
      const std::int64_t beyond = address - print.step * i - print.offset;
      ASSERT_TRUE(address >= print.low && address < print.high) << "seed " << seed;
      ASSERT_TRUE(beyond >= 0 && beyond < print.spread + print.width) << "seed " << seed;
    }
    for (int i = begin; i < maker.steps; ++i) {
      const auto met = writer.find(std::int64_t{index.values[i]} + distance);
      conflicts |= met != writer.end() && met->second != i;
    }
    const bool is_proven = prove(summary, evaluation, call).independent();
    ASSERT_FALSE(conflicts && is_proven) << "seed " << seed;
    independent += conflicts ? 0 : 1;
    proven += is_proven ? 1 : 0;
  }
  EXPECT_GT(independent, 2000);
  EXPECT_GT(proven, independent * 2 / 3);
}

}  // namespace
}  // namespace lambdajit::test
