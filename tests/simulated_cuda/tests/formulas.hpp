// Ordinary C++ that is compiled for both the host and the device, and must give the same bits on each.
// It includes nothing, so that it needs no device headers.
#pragma once

namespace formulas {

using Word = unsigned long long;
using Wide = unsigned __int128;

inline constexpr int results_per_input = 64;

template <typename Integer>
constexpr void integers(Integer a, Integer b, Word*& out) {
  const int shift = b & (sizeof(Integer) * 8 - 1);
  const Integer divisor = (b >> shift / 2) | 2;
  const auto fold = [](Wide value) { return static_cast<Word>(value) ^ static_cast<Word>(value >> 64) * 3; };
  *out++ = fold(static_cast<Integer>(Wide(a) * Wide(b) + Wide(a) - (Wide(b) << shift)));
  *out++ = divisor + Wide{1} == 0 ? 0 : fold(a / divisor) + fold(a % divisor) * 5;
  *out++ = fold(a / 7) ^ fold(a >> shift) ^ fold(a >> 3 & 15);
  *out++ = fold(a < b ? a : b) + (a >= 5);
}

template <typename Float>
constexpr void floats(Word a, Word b, Word*& out) {
  const auto x = static_cast<Float>(static_cast<long long>(a));
  const auto y = static_cast<Float>(static_cast<unsigned>(b) | 1);
  const auto bits = [](double value) { return __builtin_bit_cast(Word, value); };
  *out++ = bits(x / y) ^ bits(x * y) * 3;
  *out++ = bits(static_cast<float>(x - y)) + (x < y);
  *out++ = static_cast<long long>(x / 3);
}

struct Pair {
  char tag;
  Word values[3];
};

[[gnu::noinline]] constexpr Pair recurse(Pair pair, int depth) {
  pair.values[depth % 3] += pair.tag++;
  if (depth == 0) return pair;
  Pair inner = recurse(pair, depth - 1);
  inner.values[0] ^= pair.values[inner.values[1] % 3];
  return inner;
}

constexpr Word choose(Word a, Word b) {
  switch (a % 7) {
    case 0: return b / (a | 1);
    case 1: return b << 13 | b >> 51;
    case 2: return ~b;
    case 3: return b * b;
    case 4: return "lookup"[b % 6];
    case 5: return recurse({1, {a, b, 3}}, b % 9).values[0];
    default: return a - b;
  }
}

constexpr void evaluate(Word a, Word b, Word* out) {
  integers<signed char>(a, b, out);
  integers<unsigned char>(a, b, out);
  integers<short>(a, b, out);
  integers<unsigned short>(a, b, out);
  integers<int>(a, b, out);
  integers<unsigned>(a, b, out);
  integers<long long>(a, b, out);
  integers<Word>(a, b, out);
  integers<__int128>(Wide{a} << 64 | b, Wide{b} * a, out);
  integers<Wide>(Wide{a} << 64 | b, Wide{b} * a, out);
  floats<float>(a, b, out);
  floats<double>(a, b, out);
  *out = choose(a, b);
}

}  // namespace formulas
