// Integer, bit and predicate arithmetic, as a table. Inputs are extended to 64 bits by their type, so
// one formula serves every width; whatever lands above the width is ignored by the next reader.
#include <bit>

#include "ptx/statement.hpp"
#include "ptx/thread.hpp"

namespace simulated_cuda {
namespace {

using Wide = unsigned __int128;

struct Inputs {
  uint64_t raw(int index) const { return thread.read(instruction.operands[index]) >> lane_shift; }
  uint32_t word(int index) const { return raw(index); }
  uint64_t a() const { return type.extend(raw(1)); }
  uint64_t b() const { return type.extend(raw(2)); }
  uint64_t c() const { return type.extend(raw(3)); }
  bool negative(uint64_t value) const { return type.is_signed() && static_cast<int64_t>(value) < 0; }
  bool a_is_less() const { return negative(a()) != negative(b()) ? negative(a()) : a() < b(); }

  Thread& thread;
  const Instruction& instruction;
  Type type = instruction.type;
  int lane_shift = 0;
};

using In = const Inputs&;
using Formula = uint64_t (*)(In);

template <Formula Compute>
void scalar(Thread& thread, const Instruction& instruction) {
  thread.write(instruction.operands[0], Compute({thread, instruction}));
}

template <Formula Compute>
void packed(Thread& thread, const Instruction& instruction) {
  const uint64_t high = Compute({thread, instruction, instruction.type, 16});
  thread.write(instruction.operands[0], (Compute({thread, instruction}) & 0xFFFF) | high << 16);
}

uint64_t low_bits(uint32_t count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

uint64_t first(In x) { return x.a(); }
uint64_t second(In x) { return x.b(); }
uint64_t third(In x) { return x.c(); }
uint64_t sum(In x) { return x.a() + x.b(); }
uint64_t difference(In x) { return x.a() - x.b(); }
uint64_t product(In x) { return x.a() * x.b(); }
uint64_t minimum(In x) { return x.a_is_less() ? x.a() : x.b(); }
uint64_t maximum(In x) { return x.a_is_less() ? x.b() : x.a(); }
uint64_t negation(In x) { return -x.a(); }
uint64_t absolute(In x) { return x.negative(x.a()) ? -x.a() : x.a(); }
uint64_t distance(In x) { return maximum(x) - minimum(x); }
uint64_t bit_and(In x) { return x.raw(1) & x.raw(2); }
uint64_t bit_or(In x) { return x.raw(1) | x.raw(2); }
uint64_t bit_xor(In x) { return x.raw(1) ^ x.raw(2); }
uint64_t bit_not(In x) { return ~x.raw(1); }
uint64_t is_zero(In x) { return x.a() == 0; }
uint64_t population(In x) { return std::popcount(x.a()); }
uint64_t leading_zeros(In x) { return x.type.bits - std::bit_width(x.a()); }

uint64_t high_product(In x) {
  const auto widen = [&](uint64_t value) { return x.negative(value) ? ~Wide{~value} : Wide{value}; };
  return widen(x.a()) * widen(x.b()) >> x.type.bits;
}

template <int Shift>
uint64_t product_24(In x) {
  const Type narrow{x.type.kind, 24};
  return narrow.extend(x.raw(1)) * narrow.extend(x.raw(2)) >> Shift;
}

template <Formula Compute>
uint64_t plus_third(In x) {
  return Compute(x) + x.raw(3);
}

template <Formula Compute>
uint64_t saturated(In x) {
  return std::clamp<int64_t>(Compute(x), INT32_MIN, INT32_MAX);
}

template <Formula Compute>
uint64_t relu(In x) {
  return std::max<int64_t>(Compute(x), 0);
}

// The device does not trap on a zero divisor; its result is unspecified.
uint64_t quotient(In x) {
  if (x.b() == 0) return ~uint64_t{0};
  const uint64_t magnitude = absolute(x) / (x.negative(x.b()) ? -x.b() : x.b());
  return x.negative(x.a()) != x.negative(x.b()) ? -magnitude : magnitude;
}

uint64_t remainder(In x) { return x.b() == 0 ? ~uint64_t{0} : x.a() - quotient(x) * x.b(); }

enum Carry { carry_in = 1, carry_out = 2, carry_through = 3 };

// Subtraction adds the complement, so it leaves the flag set when there was no borrow. The PTX manual
// reads the other way round, but nvcc's 128-bit division follows subc.cc with addc and relies on this.
template <Formula Left, Formula Right, int Uses, bool Subtracts = false>
uint64_t carrying(In x) {
  const uint64_t right = Subtracts ? ~Right(x) : Right(x);
  const bool carry = (Uses & carry_in) != 0 ? x.thread.carry : Subtracts;
  const Wide result = Wide{Left(x) & x.type.mask()} + (right & x.type.mask()) + carry;
  if ((Uses & carry_out) != 0) x.thread.carry = (result >> x.type.bits & 1) != 0;
  return result;
}

uint64_t shift_left(In x) { return x.word(2) >= 64 ? 0 : x.raw(1) << x.word(2); }

uint64_t shifted_right(In x, uint32_t count) {
  if (x.type.is_signed()) return static_cast<int64_t>(x.a()) >> std::min(count, 63U);
  return count >= 64 ? 0 : x.a() >> count;
}

uint64_t shift_right(In x) { return shifted_right(x, x.word(2)); }

uint64_t word_pair(In x) { return x.raw(2) << 32 | x.word(1); }

template <bool Clamps>
uint32_t bit_count(uint32_t count) {
  return Clamps ? std::min(count, 32U) : count & 31;
}

template <bool Left, bool Clamps>
uint64_t funnel_shift(In x) {
  const uint32_t count = bit_count<Clamps>(x.word(3));
  return Left ? word_pair(x) << count >> 32 : word_pair(x) >> count;
}

uint64_t extended_field(In x, uint64_t field, uint32_t length) {
  return length == 0 ? 0 : Type{x.type.kind, static_cast<uint8_t>(std::min(length, 64U))}.extend(field);
}

uint64_t extract_field(In x) { return extended_field(x, shifted_right(x, x.word(2) & 255), x.word(3) & 255); }

template <bool Clamps>
uint64_t extend_low_bits(In x) {
  return extended_field(x, x.a(), bit_count<Clamps>(x.word(2)));
}

template <bool Clamps>
uint64_t bit_mask(In x) {
  return low_bits(bit_count<Clamps>(x.word(2))) << bit_count<Clamps>(x.word(1));
}

uint64_t insert_field(In x) {
  const uint32_t position = x.word(3) & 255;
  if (position >= 64) return x.b();
  const uint64_t field = low_bits(x.word(4) & 255) << position;
  return (x.b() & ~field) | (x.a() << position & field);
}

uint64_t reverse_bits(In x) {
  uint64_t reversed = 0;
  for (int bit = 0; bit < x.type.bits; ++bit) reversed = reversed << 1 | (x.a() >> bit & 1);
  return reversed;
}

template <bool AsShift>
uint64_t find_top_bit(In x) {
  const int width = std::bit_width(x.negative(x.a()) ? ~x.a() : x.a());
  return AsShift && width != 0 ? x.type.bits - width : width - 1;
}

uint64_t permute_bytes(In x) {
  uint64_t result = 0;
  for (int position = 0; position < 4; ++position) {
    const uint32_t selector = x.word(3) >> 4 * position;
    const uint64_t byte = word_pair(x) >> 8 * (selector & 7) & 255;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 255 : byte) << 8 * position;
  }
  return result;
}

uint64_t truth_table(In x) {
  uint64_t result = 0;
  for (int row = 0; row < 8; ++row) {
    const auto literal = [&](int index) {
      return (row >> (3 - index) & 1) != 0 ? x.raw(index) : ~x.raw(index);
    };
    if ((x.word(4) >> row & 1) != 0) result |= literal(1) & literal(2) & literal(3);
  }
  return result;
}

struct Row {
  std::string_view operation;
  std::string_view types;
  int sources;
  Handler run;
  Handler run_packed = nullptr;
};

constexpr std::string_view numbers = "s32 s64 u32 u64 s16 u16";
constexpr std::string_view packable = "s32 s64 u32 u64 s16 u16 s16x2 u16x2";
constexpr std::string_view long_numbers = "s32 s64 u32 u64";
constexpr std::string_view short_numbers = "s32 u32 s16 u16";
constexpr std::string_view logical = "b32 b64 b16 pred";

constexpr Row rows[] = {
    {"add", packable, 2, scalar<sum>, packed<sum>},
    {"sub", numbers, 2, scalar<difference>},
    {"add.sat", "s32", 2, scalar<saturated<sum>>},
    {"sub.sat", "s32", 2, scalar<saturated<difference>>},
    {"mul.lo", numbers, 2, scalar<product>},
    {"mul.hi", numbers, 2, scalar<high_product>},
    {"mul.wide", short_numbers, 2, scalar<product>},
    {"mad.lo", numbers, 3, scalar<plus_third<product>>},
    {"mad.hi", numbers, 3, scalar<plus_third<high_product>>},
    {"mad.wide", short_numbers, 3, scalar<plus_third<product>>},
    {"and", logical, 2, scalar<bit_and>},
    {"or", logical, 2, scalar<bit_or>},
    {"xor", logical, 2, scalar<bit_xor>},
    {"not", logical, 1, scalar<bit_not>},
    {"cnot", "b16 b32 b64", 1, scalar<is_zero>},
    {"shl", "b32 b64 b16", 2, scalar<shift_left>},
    {"shr", "s32 s64 u32 u64 s16 u16 b32 b64 b16", 2, scalar<shift_right>},
    {"div", numbers, 2, scalar<quotient>},
    {"rem", numbers, 2, scalar<remainder>},
    {"neg", "s16 s32 s64", 1, scalar<negation>},
    {"abs", "s16 s32 s64", 1, scalar<absolute>},
    {"min", packable, 2, scalar<minimum>, packed<minimum>},
    {"max", packable, 2, scalar<maximum>, packed<maximum>},
    {"min.relu", "s32 s16x2", 2, scalar<relu<minimum>>, packed<relu<minimum>>},
    {"max.relu", "s32 s16x2", 2, scalar<relu<maximum>>, packed<relu<maximum>>},
    {"sad", numbers, 3, scalar<plus_third<distance>>},
    {"mul24.lo", "s32 u32", 2, scalar<product_24<0>>},
    {"mul24.hi", "s32 u32", 2, scalar<product_24<16>>},
    {"mad24.lo", "s32 u32", 3, scalar<plus_third<product_24<0>>>},
    {"mad24.hi", "s32 u32", 3, scalar<plus_third<product_24<16>>>},
    {"add.cc", long_numbers, 2, scalar<carrying<first, second, carry_out>>},
    {"addc", long_numbers, 2, scalar<carrying<first, second, carry_in>>},
    {"addc.cc", long_numbers, 2, scalar<carrying<first, second, carry_through>>},
    {"sub.cc", long_numbers, 2, scalar<carrying<first, second, carry_out, true>>},
    {"subc", long_numbers, 2, scalar<carrying<first, second, carry_in, true>>},
    {"subc.cc", long_numbers, 2, scalar<carrying<first, second, carry_through, true>>},
    {"mad.lo.cc", long_numbers, 3, scalar<carrying<product, third, carry_out>>},
    {"madc.lo", long_numbers, 3, scalar<carrying<product, third, carry_in>>},
    {"madc.lo.cc", long_numbers, 3, scalar<carrying<product, third, carry_through>>},
    {"mad.hi.cc", long_numbers, 3, scalar<carrying<high_product, third, carry_out>>},
    {"madc.hi", long_numbers, 3, scalar<carrying<high_product, third, carry_in>>},
    {"madc.hi.cc", long_numbers, 3, scalar<carrying<high_product, third, carry_through>>},
    {"popc", "b32 b64", 1, scalar<population>},
    {"clz", "b32 b64", 1, scalar<leading_zeros>},
    {"brev", "b32 b64", 1, scalar<reverse_bits>},
    {"bfind", long_numbers, 1, scalar<find_top_bit<false>>},
    {"bfind.shiftamt", long_numbers, 1, scalar<find_top_bit<true>>},
    {"bfe", long_numbers, 3, scalar<extract_field>},
    {"bfi", "b32 b64", 4, scalar<insert_field>},
    {"szext.wrap", "s32 u32", 2, scalar<extend_low_bits<false>>},
    {"szext.clamp", "s32 u32", 2, scalar<extend_low_bits<true>>},
    {"bmsk.wrap", "b32", 2, scalar<bit_mask<false>>},
    {"bmsk.clamp", "b32", 2, scalar<bit_mask<true>>},
    {"shf.l.wrap", "b32", 3, scalar<funnel_shift<true, false>>},
    {"shf.l.clamp", "b32", 3, scalar<funnel_shift<true, true>>},
    {"shf.r.wrap", "b32", 3, scalar<funnel_shift<false, false>>},
    {"shf.r.clamp", "b32", 3, scalar<funnel_shift<false, true>>},
    {"prmt", "b32", 3, scalar<permute_bytes>},
    {"lop3", "b32", 4, scalar<truth_table>},
};

}  // namespace

Handler decode_integer(Statement& statement) {
  const std::string operation = statement.operation();
  for (const Row& row : rows) {
    if (row.operation != operation) continue;
    statement.take_operation();
    statement.instruction.type = statement.take_type(row.types);
    statement.destination();
    for (int source = 0; source < row.sources; ++source) statement.source();
    if (statement.instruction.type.lanes == 1) return row.run;
    statement.require_target(90);
    return row.run_packed;
  }
  return nullptr;
}

}  // namespace simulated_cuda
