// Floating-point arithmetic in every format, packed or not.
#include "ptx/floats.hpp"
#include "ptx/statement.hpp"
#include "ptx/thread.hpp"

namespace simulated_cuda {
namespace {

// The operations before `min` round their result; the rest select or change bits.
enum Operation : uint8_t {
  add,
  sub,
  mul,
  fma,
  div,
  rcp,
  sqrt,
  rsqrt,
  sin,
  cos,
  lg2,
  ex2,
  tanh,
  min,
  max,
  abs,
  neg,
  copysign
};

template <typename Float>
Float compute(uint8_t operation, Float a, Float b, Float c) {
  switch (operation) {
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case fma: return std::fma(a, b, c);
    case div: return a / b;
    case rcp: return 1 / a;
    case sqrt: return std::sqrt(a);
    case rsqrt: return 1 / std::sqrt(static_cast<double>(a));
    case sin: return std::sin(a);
    case cos: return std::cos(a);
    case lg2: return std::log2(a);
    case ex2: return std::exp2(a);
    default: return std::tanh(a);
  }
}

uint64_t rounded(const Instruction& instruction, uint64_t a, uint64_t b, uint64_t c) {
  const Type type = instruction.type;
  const auto in_double = [&] {
    return compute(instruction.mode, to_double(a, type), to_double(b, type), to_double(c, type));
  };
  if (type.bits == 16) return round_to_16_bits(rounded_to_odd(in_double), type, instruction.rounding);
  const RoundingScope scope(instruction.rounding);
  if (type.bits == 64) return bits_of(in_double());
  return bits_of(compute(instruction.mode, to_single(a), to_single(b), to_single(c)));
}

uint64_t extremum(const Instruction& instruction, uint64_t a, uint64_t b) {
  const double x = to_double(a, instruction.type);
  const double y = to_double(b, instruction.type);
  if (std::isunordered(x, y)) {
    const bool propagates_nan = instruction.variant != 0;
    if (propagates_nan || std::isnan(x) == std::isnan(y)) return canonical_nan(instruction.type);
    return std::isnan(x) ? b : a;
  }
  const bool a_is_less = x == y ? std::signbit(x) : x < y;
  return a_is_less == (instruction.mode == min) ? a : b;
}

uint64_t lane_result(const Instruction& instruction, uint64_t a, uint64_t b, uint64_t c) {
  const uint64_t sign = sign_bit(instruction.type);
  switch (instruction.mode) {
    case min:
    case max: {
      const uint64_t of_two = extremum(instruction, a, b);
      return instruction.count == 3 ? extremum(instruction, of_two, c) : of_two;
    }
    case abs: return a & ~sign;
    case neg: return a ^ sign;
    case copysign: return (a & sign) | (b & ~sign);
    default: return rounded(instruction, a, b, c);
  }
}

void run_general(Thread& thread, const Instruction& instruction) {
  const Type type = instruction.type;
  uint64_t result = 0;
  for (int shift = 0; shift < type.bits * type.lanes; shift += type.bits) {
    const auto input = [&](int index) {
      const uint64_t bits = thread.read(instruction.operands[index]) >> shift & type.mask();
      return instruction.flush ? flush_subnormal(bits, type) : bits;
    };
    const uint64_t bits = lane_result(instruction, input(1), input(2), input(3));
    result |= finish_float(bits, instruction, instruction.flush) << shift;
  }
  thread.write(instruction.operands[0], result);
}

// The common case: one lane, rounded to nearest, no other modifier.
template <typename Float, typename Bits>
void run_plain(Thread& thread, const Instruction& instruction) {
  const auto input = [&](int index) {
    return std::bit_cast<Float>(static_cast<Bits>(thread.read(instruction.operands[index])));
  };
  thread.write(instruction.operands[0], bits_of(compute(instruction.mode, input(1), input(2), input(3))));
}

// As in add.f32.f16: every source but the last has 16 bits.
void run_mixed(Thread& thread, const Instruction& instruction) {
  const auto input = [&](int index) {
    const Type type = index < instruction.count ? instruction.source_type : instruction.type;
    return bits_of(static_cast<float>(to_double(thread.read(instruction.operands[index]), type)));
  };
  const uint64_t bits = rounded(instruction, input(1), input(2), input(3));
  thread.write(instruction.operands[0], finish_float(bits, instruction, false));
}

struct Row {
  std::string_view opcodes;
  Operation first;  // Of the first opcode; the others follow in order.
  int sources;
  std::string_view types;
  std::string_view precisions;  // The four IEEE modes come first where they apply.
  bool needs_precision;
};

constexpr std::string_view ieee = "rn rz rm rp";
constexpr std::string_view arithmetic_types = "f32 f64 f16 f16x2 bf16 bf16x2 f32x2";
constexpr std::string_view selection_types = "f32 f64 f16 f16x2 bf16 bf16x2";

constexpr Row rows[] = {
    {"add sub mul", add, 2, arithmetic_types, ieee, false},
    {"fma", fma, 3, arithmetic_types, ieee, true},
    {"mad", fma, 3, "f32 f64", ieee, true},
    {"div", div, 2, "f32 f64", "rn rz rm rp approx full", true},
    {"rcp sqrt", rcp, 1, "f32 f64", "rn rz rm rp approx", true},
    {"rsqrt", rsqrt, 1, "f32 f64", "approx", true},
    {"sin cos lg2", sin, 1, "f32", "approx", true},
    {"ex2 tanh", ex2, 1, "f32 f16 f16x2 bf16 bf16x2", "approx", true},
    {"min max", min, 2, selection_types, "", false},
    {"abs neg", abs, 1, selection_types, "", false},
    {"copysign", copysign, 2, "f32 f64", "", false},
};

Handler decode_row(Statement& statement, const Row& row, int position) {
  Instruction& instruction = statement.instruction;
  const Type type = instruction.type = statement.take_type(row.types);
  const int operation = instruction.mode = row.first + position;
  if (type.bits == 32 && type.lanes == 2) statement.require_target(100);
  if (type.kind == Kind::brain_float) statement.require_target(operation < fma ? 90 : 80);

  const int precision =
      row.needs_precision ? statement.choose_required(row.precisions) : statement.choose(row.precisions);
  if (precision > 0 && precision < 4) instruction.rounding = static_cast<Rounding>(precision);
  if (type.bits != 64 || operation == rcp || operation == rsqrt) instruction.flush = statement.take("ftz");
  if (type.bits != 64 && operation <= fma) instruction.saturate = statement.take("sat");
  if (type.bits == 16 && operation == fma) instruction.relu = statement.take("relu");

  statement.destination();
  instruction.count = row.sources;
  if (row.first == min) {
    instruction.variant = type.bits != 64 && statement.take("NaN");
    if (statement.remaining() == 3) {
      statement.require_target(100);
      instruction.count = 3;
    }
  }
  for (int source = 0; source < instruction.count; ++source) statement.source(type);

  if (type.bits == 32 && type.lanes == 1 && is_one_of(statement.opcode, "add sub fma") &&
      statement.has_float_type()) {
    statement.require_target(100);
    instruction.source_type = statement.take_type("f16 bf16");
    return run_mixed;
  }
  const bool plain = operation < min && type.lanes == 1 && type.bits != 16 && !instruction.flush &&
                     !instruction.saturate && instruction.rounding == Rounding::nearest;
  if (!plain) return run_general;
  return type.bits == 32 ? run_plain<float, uint32_t> : run_plain<double, uint64_t>;
}

void test_class(Thread& thread, const Instruction& instruction) {
  const uint64_t magnitude = thread.read(instruction.operands[1]) & canonical_nan(instruction.type);
  const uint64_t infinity = infinity_bits(instruction.type);
  const bool subnormal = flush_subnormal(magnitude, instruction.type) != magnitude;
  const bool finite = magnitude < infinity;
  const bool nan = magnitude > infinity;
  const bool by_mode[] = {finite, magnitude == infinity, !nan, nan, finite && !subnormal, subnormal};
  thread.write(instruction.operands[0], by_mode[instruction.mode]);
}

}  // namespace

Handler decode_float(Statement& statement) {
  if (!statement.has_float_type()) return nullptr;
  for (const Row& row : rows) {
    const int position = word_index(row.opcodes, statement.opcode);
    if (position >= 0) return decode_row(statement, row, position);
  }
  if (statement.opcode != "testp") return nullptr;
  statement.instruction.mode =
      statement.choose_required("finite infinite number notanumber normal subnormal");
  statement.instruction.type = statement.take_type("f32 f64");
  statement.destination();
  statement.source(statement.instruction.type);
  return test_class;
}

}  // namespace simulated_cuda
