// How the program's own code goes through a piece of a search.
//
// `find(first, first2, count, function)` gives the first step that passes the test, or `count`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "contiguous.hpp"

namespace lambdajit::detail {

struct one_by_one {
  template <class First, class First2, class Function>
  static std::int64_t find(First in, First2 in2, std::int64_t count, Function& function) {
    const auto passes = [&] {
      if (call_on(function, in, in2)) return true;
      ++in, (void)++in2;
      return false;
    };
    std::int64_t i = 0;
    // Compilers do not unroll a loop with two exits.
    for (; i < count - 3; i += 4) {
      if (passes()) return i;
      if (passes()) return i + 1;
      if (passes()) return i + 2;
      if (passes()) return i + 3;
    }
    while (i < count && !passes()) ++i;
    return i;
  }
};

// For a test of whether a byte equals `function.value`.
struct by_memchr {
  template <class First, class Function>
  static std::int64_t find(First in, none, std::int64_t count, Function& function) {
    const auto byte = static_cast<value_t<First>>(function.value);
    if (count <= 0 || !function(byte)) return count;
    const value_t<First>* const start = std::addressof(*in);
    const void* const found =
        __builtin_memchr(start, static_cast<unsigned char>(byte), static_cast<std::size_t>(count));
    return found != nullptr ? static_cast<const value_t<First>*>(found) - start : count;
  }
};

// For a test of whether two integers differ, in ranges that can both be read to their ends.
struct by_blocks_of_bytes {
  template <class First, class First2, class Function>
  static std::int64_t find(First in, First2 in2, std::int64_t count, Function&) {
    if (count <= 0) return count;
    const value_t<First>* const a = std::addressof(*in);
    const value_t<First>* const b = std::addressof(*in2);
    std::int64_t i = 0;
    skip_equal<1024>(a, b, count, i);
    skip_equal<32>(a, b, count, i);
    skip_equal<8>(a, b, count, i);
    while (i < count && a[i] == b[i]) ++i;
    return i;
  }

  template <std::size_t Bytes, class T>
  static void skip_equal(const T* a, const T* b, std::int64_t count, std::int64_t& i) {
    if constexpr (constexpr auto block = static_cast<std::int64_t>(Bytes / sizeof(T)); block > 1) {
      while (count - i >= block && __builtin_memcmp(a + i, b + i, Bytes) == 0) i += block;
    }
  }
};

// Tests a block of steps with no branch, so that it vectorises. That goes past the match, as threads do
// anyway.
struct by_blocks_of_steps {
  template <class First, class First2, class Function>
  static std::int64_t find(First in, First2 in2, std::int64_t count, Function& function) {
    constexpr bool is_wide = sizeof(value_t<First>) >= 8;
#ifdef __AVX2__
    constexpr bool uses_bits = is_wide;  // Faster only where a vector can shift each lane by its own count.
#else
    constexpr bool uses_bits = false;
#endif
    constexpr int block = uses_bits ? 64 : 128;
    // As wide as an element, which spares the vectors a change of width.
    using flag = std::conditional_t<is_wide, std::uint64_t, std::uint32_t>;
    std::int64_t i = 0;
    for (; count - i >= block; i += block) {
      flag any = 0;
      if constexpr (uses_bits) {
        for (int k = 0; k < block; ++k, (void)++in, (void)++in2)
          any |= call_on(function, in, in2) ? flag{1} << k : 0;
        if (any != 0) return i + __builtin_ctzll(any);
      } else {
        flag passed[block];
        for (int k = 0; k < block; ++k, (void)++in, (void)++in2)
          any |= passed[k] = call_on(function, in, in2) ? ~flag{0} : 0;
        if (any != 0) return i + (std::find(passed, passed + block, ~flag{0}) - passed);
      }
    }
    for (; i < count && !call_on(function, in, in2); ++in, (void)++in2) ++i;
    return i;
  }
};

}  // namespace lambdajit::detail
