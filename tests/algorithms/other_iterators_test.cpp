// The iterators of Boost, range-v3 and Thrust get JIT code with no policy.
#include <gmock/gmock.h>

#include <boost/iterator/counting_iterator.hpp>
#include <boost/iterator/permutation_iterator.hpp>
#include <boost/iterator/transform_iterator.hpp>
#include <boost/iterator/zip_iterator.hpp>
#include <lambdajit/lambdajit.hpp>
#include <range/v3/view/iota.hpp>
#include <range/v3/view/transform.hpp>
#include <range/v3/view/zip.hpp>

#if __has_include(<thrust/iterator/zip_iterator.h>)
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#endif

#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

class OtherIterators : public TracedTest {
 protected:
  static constexpr int count = 5003;
  static constexpr auto& par = __pstl::execution::par;
  struct Triple {
    int operator()(int value) const { return 3 * value; }
  };

  template <class Expected>
  void expect_compiled(Expected expected, const std::function<void()>& code) {
    const Event call = observe(jit_on_cpu(), code).last_call();
    EXPECT_EQ(call.device + " " + call.code, "cpu jit") << call;
    for (int i = 0; i < count; ++i) ASSERT_EQ(out[i], expected(i)) << call;
  }

  // `zipped` has the output, a count, and three times the input.
  template <class Zipped, class Add>
  void expect_sum(Zipped zipped, Add add) {
    expect_compiled([&](int i) { return i + 3 * in[i]; },
                    [&] { lambdajit::for_each(zipped, zipped + count, add); });
  }

  template <class Chosen>
  void expect_gather(Chosen chosen) {
    expect_compiled([&](int i) { return in[places[i]]; },
                    [&] { lambdajit::copy_n(par, chosen, count, out.begin()); });
  }

  std::vector<int> in = seeded_values(count, -99, 99), places = seeded_values(count, 0, count - 1, 2),
                   out = in;
};

TEST_F(OtherIterators, OfBoost) {
  expect_sum(
      boost::make_zip_iterator(boost::make_tuple(out.begin(), boost::make_counting_iterator(0),
                                                 boost::make_transform_iterator(in.begin(), Triple()))),
      [](auto all) { boost::get<0>(all) = boost::get<1>(all) + boost::get<2>(all); });
  expect_gather(boost::make_permutation_iterator(in.begin(), places.begin()));
}

TEST_F(OtherIterators, OfRangeV3) {
  namespace views = ::ranges::views;
  auto zipped = views::zip(out, views::iota(0, count), in | views::transform(Triple()));
  expect_sum(zipped.begin(), [](auto all) { std::get<0>(all) = std::get<1>(all) + std::get<2>(all); });
  auto chosen = places | views::transform([from = in.data()](int place) { return from[place]; });
  expect_gather(chosen.begin());
}

#if __has_include(<thrust/iterator/zip_iterator.h>)
TEST_F(OtherIterators, OfThrust) {
  expect_sum(thrust::make_zip_iterator(out.begin(), thrust::make_counting_iterator(0),
                                       thrust::make_transform_iterator(in.begin(), Triple())),
             [](auto all) { thrust::get<0>(all) = thrust::get<1>(all) + thrust::get<2>(all); });
  expect_gather(thrust::make_permutation_iterator(in.begin(), places.begin()));
}
#endif

}  // namespace
}  // namespace lambdajit::test
