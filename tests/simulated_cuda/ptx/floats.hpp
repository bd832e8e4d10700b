// Floating-point values as register bits. The host's IEEE arithmetic does the work for 32 and 64 bits;
// the two 16-bit formats are rounded here from a double.
#pragma once

#include <bit>
#include <cfenv>
#include <cmath>

#include "ptx/program.hpp"

namespace simulated_cuda {

class RoundingScope {
 public:
  explicit RoundingScope(Rounding rounding) : changed_(rounding != Rounding::nearest) {
    constexpr int host_modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    if (changed_) std::fesetround(host_modes[static_cast<int>(rounding)]);
  }
  ~RoundingScope() {
    if (changed_) std::fesetround(FE_TONEAREST);
  }

 private:
  bool changed_;
};

inline int fraction_bits(Type type) {
  if (type.bits == 16) return type.kind == Kind::brain_float ? 7 : 10;
  return type.bits == 32 ? 23 : 52;
}

inline uint64_t sign_bit(Type type) { return uint64_t{1} << (type.bits - 1); }
inline uint64_t canonical_nan(Type type) { return sign_bit(type) - 1; }
inline uint64_t infinity_bits(Type type) {
  return canonical_nan(type) >> fraction_bits(type) << fraction_bits(type);
}

inline uint64_t flush_subnormal(uint64_t bits, Type type) {
  return (bits & infinity_bits(type)) == 0 ? bits & sign_bit(type) : bits;
}

inline float to_single(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }

inline double to_double(uint64_t bits, Type type) {
  if (type.bits == 64) return std::bit_cast<double>(bits);
  if (type.bits == 32) return to_single(bits);
  if (type.kind == Kind::brain_float) return to_single(bits << 16);
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

inline uint64_t bits_of(double value) { return std::bit_cast<uint64_t>(value); }
inline uint64_t bits_of(float value) {
  return std::isnan(value) ? 0x7FFFFFFF : std::bit_cast<uint32_t>(value);
}

inline double round_to_integer(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::zero: return std::trunc(value);
    case Rounding::down: return std::floor(value);
    case Rounding::up: return std::ceil(value);
    default: return std::nearbyint(value);
  }
}

inline uint64_t round_to_16_bits(double value, Type type, Rounding rounding) {
  if (std::isnan(value)) return canonical_nan(type);
  const uint64_t sign = std::signbit(value) ? sign_bit(type) : 0;
  const uint64_t infinity = infinity_bits(type);
  if (std::isinf(value)) return sign | infinity;
  const int fraction = fraction_bits(type);
  const int least_exponent = type.kind == Kind::brain_float ? -126 : -14;
  const int exponent = value == 0 ? least_exponent : std::max(std::ilogb(value), least_exponent);
  const double steps = std::fabs(round_to_integer(std::ldexp(value, fraction - exponent), rounding));
  // The leading bit of `steps` carries into the exponent field, which also covers subnormals.
  const uint64_t magnitude =
      (static_cast<uint64_t>(exponent - least_exponent) << fraction) + static_cast<uint64_t>(steps);
  const bool may_overflow =
      rounding == Rounding::nearest || rounding == (sign != 0 ? Rounding::down : Rounding::up);
  return sign | std::min(magnitude, may_overflow ? infinity : infinity - 1);
}

// Truncates and marks an inexact result in its last bit, so rounding it again is as good as rounding once.
template <typename Compute>
double rounded_to_odd(Compute compute) {
  const RoundingScope scope(Rounding::zero);
  std::feclearexcept(FE_INEXACT);
  const volatile double value = compute();
  return std::bit_cast<double>(bits_of(value) | (std::fetestexcept(FE_INEXACT) != 0));
}

inline uint64_t one_bits(Type type) { return infinity_bits(type) >> 1 & infinity_bits(type); }

// Applies .ftz, .sat and .relu to a result.
inline uint64_t finish_float(uint64_t bits, const Instruction& instruction, bool flush) {
  const Type type = instruction.type;
  if (flush) bits = flush_subnormal(bits, type);
  if (!instruction.saturate && !instruction.relu) return bits;
  if (std::isnan(to_double(bits, type))) return instruction.saturate ? 0 : canonical_nan(type);
  if ((bits & sign_bit(type)) != 0) return 0;
  return instruction.saturate ? std::min(bits, one_bits(type)) : bits;
}

}  // namespace simulated_cuda
