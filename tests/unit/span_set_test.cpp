#include "runtime/base/span_set.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <random>

namespace lambdajit {
namespace {

std::uint64_t bits_of(const SpanSet& set) {
  std::uint64_t bits = 0;
  std::int64_t last = -1;
  for (const Span span : set) {
    EXPECT_TRUE(last < span.low && span.low < span.high);
    last = span.high;
    bits |= (std::uint64_t{1} << span.high) - (std::uint64_t{1} << span.low);
  }
  return bits;
}

TEST(SpanSet, ActsAsASetOfBits) {
  std::mt19937 random(1);
  const auto random_span = [&] {
    const auto low = std::int64_t(random() % 50);
    return Span{low, low + std::int64_t(random() % 12)};
  };
  const auto random_set = [&] {
    return (SpanSet(random_span()) | random_span() | random_span()) - random_span();
  };
  for (int round = 0; round < 2000; ++round) {
    const SpanSet a = random_set();
    const SpanSet b = random_set();
    const Span span = random_span();
    ASSERT_EQ(bits_of(a | b), bits_of(a) | bits_of(b));
    ASSERT_EQ(bits_of(a - b), bits_of(a) & ~bits_of(b));
    ASSERT_EQ(bits_of(a & b), bits_of(a) & bits_of(b));
    ASSERT_EQ(a.size(), std::popcount(bits_of(a)));
    ASSERT_EQ(a.overlaps(span), (bits_of(a) & bits_of(span)) != 0);
  }
}

}  // namespace
}  // namespace lambdajit
