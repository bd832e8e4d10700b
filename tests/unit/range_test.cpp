// Builds seeded expressions twice: as ranges, and as the sets of values that they really take in each step.
// A range may be too wide, but must never miss a value.
#include "runtime/proof/range.hpp"

#include <gtest/gtest.h>
#include <llvm/ADT/APInt.h>

#include <array>
#include <random>
#include <vector>

namespace lambdajit::test {
namespace {

using llvm::APInt;
using Wide = __int128;

constexpr std::int64_t first_step = 2;
constexpr std::int64_t last_step = 6;

struct Sample {
  Range range;
  std::array<std::vector<APInt>, last_step + 1> values;  // By step.
};

bool has_value(const Range& range, std::int64_t step, Wide value) {
  if (value < range.min || value > range.max) return false;
  if (!range.has_form) return true;
  const Wide rest = value - Wide(range.step) * step - range.offset;
  const Wide strides =
      range.stride == 0 ? 0 : std::min<Wide>(rest / range.stride * range.stride, range.spread);
  return rest >= 0 && rest - strides <= range.slack;
}

// Whether some value of the range is congruent to `value`. A wide range gets the benefit of the doubt.
bool covers(const Range& range, std::int64_t step, const APInt& value) {
  const Wide modulus = Wide(1) << value.getBitWidth();
  Wide candidate = range.min + ((value.getSExtValue() - Wide(range.min)) % modulus + modulus) % modulus;
  for (int tries = 0; candidate <= range.max; candidate += modulus) {
    if (has_value(range, step, candidate) || ++tries == 64) return true;
  }
  return false;
}

std::optional<APInt> evaluate(Op op, const APInt& a, const APInt& b) {
  const bool is_shift = op >= Op::shl && op <= Op::ashr;
  const bool is_division = op >= Op::udiv && op <= Op::srem;
  if (is_shift && b.uge(a.getBitWidth())) return std::nullopt;
  if (is_division && (b.isZero() || (a.isMinSignedValue() && b.isAllOnes()))) return std::nullopt;
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::shl: return a.shl(b);
    case Op::lshr: return a.lshr(b);
    case Op::ashr: return a.ashr(b);
    case Op::udiv: return a.udiv(b);
    case Op::sdiv: return a.sdiv(b);
    case Op::urem: return a.urem(b);
    case Op::srem: return a.srem(b);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::smin: return llvm::APIntOps::smin(a, b);
    case Op::smax: return llvm::APIntOps::smax(a, b);
    case Op::umin: return llvm::APIntOps::umin(a, b);
    default: return llvm::APIntOps::umax(a, b);
  }
}

bool holds(Predicate predicate, const APInt& a, const APInt& b) {
  return std::array{a == b,   a != b,   a.ult(b), a.ule(b), a.ugt(b),
                    a.uge(b), a.slt(b), a.sle(b), a.sgt(b), a.sge(b)}[int(predicate)];
}

class RangeProperty : public ::testing::TestWithParam<unsigned> {
 protected:
  std::int64_t pick(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(engine_);
  }
  Predicate any_predicate() { return Predicate(pick(0, int(Predicate::sge))); }
  APInt number(std::int64_t value) const { return APInt(64, value).trunc(width); }

  // Small, or near a place where something wraps.
  Sample constant() {
    const std::array<unsigned, 6> corners{width - 1, width - 1, width - 2, width / 2, 7, 4};
    APInt value = number(pick(-6, 12));
    if (pick(0, 3) == 0) value += APInt::getOneBitSet(width, corners[pick(0, 5)]);
    Sample result{Range::exactly(value.getSExtValue())};
    result.values.fill({value});
    return result;
  }

  Sample leaf() {
    const std::int64_t kind = pick(0, 7);
    if (kind < 4) return constant();
    const std::int64_t back_edges = pick(1, 3);
    Sample result{kind < 6    ? maths.index()
                  : kind == 6 ? maths.counter(Range::exactly(back_edges), width, true)
                              : Range::anything()};
    for (std::int64_t step = first_step; step <= last_step; ++step) {
      if (kind < 6) result.values[step] = {number(step)};
      for (int k = 0; kind >= 6 && k <= back_edges; ++k) {
        result.values[step].push_back(kind == 6 ? number(k) : constant().values[0][0]);
      }
    }
    return result;
  }

  // `combine` gives the value for a pair of operands, or none.
  template <class Combine>
  Sample from_pairs(const Range& range, const Sample& a, const Sample& b, Combine combine) {
    Sample result{range};
    for (std::int64_t step = first_step; step <= last_step; ++step) {
      std::vector<APInt>& values = result.values[step];
      for (const APInt& x : a.values[step]) {
        for (const APInt& y : b.values[step]) {
          if (const std::optional<APInt> value = combine(x, y)) values.push_back(*value);
        }
      }
      for (const APInt& value : values) {
        EXPECT_TRUE(covers(range, step, value)) << value.getSExtValue() << " in step " << step << story_;
      }
      std::shuffle(values.begin(), values.end(), engine_);
      if (values.size() > 4) values.erase(values.begin() + 4, values.end());
    }
    return result;
  }

  Sample expression(int depth) {
    if (depth == 0 || HasFailure()) return leaf();
    const Sample a = expression(depth - 1);
    const Sample b = expression(int(pick(0, 1) * pick(0, depth - 1)));
    const std::int64_t kind = pick(0, 9);
    const Predicate predicate = any_predicate();
    // Sums and products most often, since they build the forms that the rest must keep or give up.
    const auto op = Op(pick(int(Op::add), int(kind < 5 ? Op::mul : Op::umax)));
    story_ =
        ::testing::PrintToString(std::tuple(kind, int(op), int(predicate), fields(a.range), fields(b.range)));

    if (kind == 0) {
      return from_pairs(maths.clamp(a.range, predicate, b.range, width), a, b, [&](auto& x, auto& y) {
        return holds(predicate, x, y) ? std::optional(x) : std::nullopt;
      });
    }
    if (kind == 1) {
      return from_pairs(maths.either(a.range, b.range), a, b,
                        [&](auto& x, auto& y) { return pick(0, 1) == 0 ? x : y; });
    }
    if (kind == 2) {
      const unsigned narrow = width / 2;
      const bool is_signed = pick(0, 1) == 0;
      return from_pairs(
          is_signed ? RangeMaths::signed_view(a.range, narrow) : *RangeMaths::unsigned_view(a.range, narrow),
          a, a, [&](auto& x, auto&) {
            return is_signed ? x.trunc(narrow).sext(width) : x.trunc(narrow).zext(width);
          });
    }
    return from_pairs(maths.binary(op, a.range, b.range, width), a, b,
                      [&](auto& x, auto& y) { return evaluate(op, x, y); });
  }

  static std::array<std::int64_t, 7> fields(const Range& r) {
    return {r.min, r.max, r.step, r.offset, r.stride, r.spread, r.slack};
  }

  const unsigned width = GetParam();
  const RangeMaths maths{first_step, last_step};

 private:
  std::mt19937_64 engine_{width};
  std::string story_;  // Of the latest operation.
};

TEST_P(RangeProperty, NoValueIsMissed) {
  int with_steps = 0;
  for (int round = 0; round < 3000 && !HasFailure(); ++round) with_steps += expression(4).range.step != 0;
  EXPECT_GT(with_steps, 100);  // Knowing nothing would pass too.
}

TEST_P(RangeProperty, AGuardKeepsEveryStepThatCanPass) {
  int narrowed = 0;
  for (int round = 0; round < 3000 && !HasFailure(); ++round) {
    const Sample a = expression(2);
    const Sample b = expression(1);
    const Predicate predicate = any_predicate();
    const Range steps = maths.guard(maths.index(), a.range, predicate, b.range, width);
    narrowed += steps.min > first_step || steps.max < last_step;
    for (std::int64_t step = first_step; step <= last_step; ++step) {
      const bool can_pass = std::ranges::any_of(a.values[step], [&](const APInt& x) {
        return std::ranges::any_of(b.values[step], [&](const APInt& y) { return holds(predicate, x, y); });
      });
      EXPECT_TRUE(!can_pass || (step >= steps.min && step <= steps.max))
          << ::testing::PrintToString(std::tuple(step, int(predicate), fields(a.range), fields(b.range)));
    }
  }
  EXPECT_GT(narrowed, 300);
}

INSTANTIATE_TEST_SUITE_P(Widths, RangeProperty, ::testing::Values(8U, 32U, 64U),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace lambdajit::test
