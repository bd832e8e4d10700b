// Each size of value is packed in another way, and so are stretches in which all steps pass, or none.
#include <lambdajit/algorithms/partition.hpp>

#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

struct Wide {
  Wide(int number = 0)
      : number(number), others{number + 1, number + 2} {}  // NOLINT(google-explicit-constructor)
  operator int() const { return number; }                  // NOLINT(google-explicit-constructor)
  bool operator==(const Wide&) const = default;
  int number, others[2];
};

template <class T>
struct Packing : RuntimeTest {};
using Values = ::testing::Types<std::uint8_t, short, int, double, Wide>;
TYPED_TEST_SUITE(Packing, Values);

TYPED_TEST(Packing, KeepsBothSidesInOrder) {
  auto numbers = seeded_values(5003, 0, 99);
  std::sort(numbers.begin() + 1000, numbers.begin() + 3000);
  const std::vector<TypeParam> values(numbers.begin(), numbers.end());
  const auto is_low = [](const TypeParam& value) { return int(value) < 40; };
  std::vector<TypeParam> low(values.size()), high = low, wanted_low = low, wanted_high = low;
  std::partition_copy(values.begin(), values.end(), wanted_low.begin(), wanted_high.begin(), is_low);
  const Event call = this->observe(jit_on_cpu(),
                                   [&] {
                                     lambdajit::partition_copy(values.begin(), values.end(), low.begin(),
                                                               high.begin(), is_low);
                                   })
                         .last_call();
  EXPECT_EQ(call.code, "jit") << call;
  EXPECT_TRUE(low == wanted_low && high == wanted_high);
}

}  // namespace
}  // namespace lambdajit::test
