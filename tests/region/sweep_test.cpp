// Stencils that fuse with maps and with each other, tile by tile.
#include "tests/region/region_test.hpp"
#include "tests/stencil/reference.hpp"

namespace lambdajit::test {
namespace {

class Sweep : public TracedTest {
 protected:
  static constexpr int rows = 301, columns = 1003;
  static constexpr Extents extents{1, rows, columns};
  static constexpr auto cross = [](auto at) { return at(-1, 0) + 2 * at(1, 0) + 3 * at(0, -1) + at(0, 1); };

  Events in_region(const std::function<void()>& body, int threads = 3) {
    options given = jit_on_cpu();
    given.threads = threads;
    return observe(given, [&] { region(body); });
  }
  static grid<unsigned, 2> whole(Values& values) { return {values, rows, columns}; }

  Values a = seeded_values(rows * columns, 1U, 1000U);
  Values b = Values(a.size()), c = b, d = b;
};

TEST_F(Sweep, TimeStepsShareOneTripEvenAroundAPeriodicGrid) {
  for (const int threads : {1, 3}) {
    Values expected = a;
    for (int step = 0; step < 6; ++step)
      expected = by_definition<2>(expected, extents, Edge::periodic, cross);
    const Events events = in_region(
        [&] {
          for (int step = 0; step < 6; ++step, a.swap(b))
            stencil(whole(a), whole(b), boundary::periodic, cross);
        },
        threads);
    EXPECT_TRUE(a == expected);
    EXPECT_EQ(count_saying(events, "fused tile by tile"), 6) << events;
    EXPECT_THAT(reasons(events).back(), HasSubstr("stage 6 of 6"));
  }
}

TEST_F(Sweep, DiscardedArraysBetweenMapsAndStencilsStayInWindows) {
  Values expected = a;
  for (unsigned& value : expected) value *= 3;
  expected = by_definition<2>(expected, extents, Edge::periodic, cross);
  for (std::size_t k = 0; k < a.size(); ++k) expected[k] = (expected[k] + a[k]) * 3;
  expected = by_definition<2>(expected, extents, Edge::periodic, cross);

  const Events events = in_region([&] {
    triple_in_archive(a, b);
    stencil(whole(b), whole(c), boundary::periodic, cross);
    lambdajit::transform(c.begin(), c.end(), a.begin(), c.begin(), std::plus());
    triple_in_archive(c, c);
    stencil(whole(c), whole(d), boundary::periodic, cross);
    discard(b);
    discard(c);
  });
  EXPECT_TRUE(d == expected);
  EXPECT_EQ(count_saying(events, "fused tile by tile"), 5) << events;
  EXPECT_EQ(count_saying(events, "stays in a sliding window"), 2) << events;
  // Only rows at the borders between threads are stored.
  EXPECT_GT(std::ranges::count(b, 0U), std::ssize(b) * 3 / 4);
  EXPECT_GT(std::ranges::count(c, 0U), std::ssize(c) * 3 / 4);
}

TEST_F(Sweep, ADiscardedArrayIsStoredIfALaterCallReadsIt) {
  const Values once = by_definition<2>(a, extents, Edge::periodic, cross);
  const Events events = in_region([&] {
    stencil(whole(a), whole(b), boundary::periodic, cross);
    stencil(whole(b), whole(c), boundary::periodic, cross);
    lambdajit::transform(Count(0), Count(rows * columns), d.begin(),
                         [last = &b.back()](int i) { return last[-i]; });
    discard(b);
  });
  EXPECT_TRUE(std::equal(d.begin(), d.end(), once.rbegin()));
  EXPECT_THAT(reasons(events),
              ElementsAre(Not(HasSubstr("window")), HasSubstr("stage 2 of 2"), HasSubstr("not fused")));
}

TEST_F(Sweep, PlanesFuseAndCapturesCountAsTheyWere) {
  const Extents box{43, 7, 1003};
  unsigned weight = 0;
  const auto step = [&](auto at) { return at(-2, 0, 0) + weight * at(1, 1, -1); };
  Values expected = a;
  for (weight = 1; weight <= 2; ++weight) expected = by_definition<3>(expected, box, Edge::mirror, step);
  const Events events = in_region([&] {
    for (weight = 1; weight <= 2; ++weight, a.swap(b))
      stencil(grid(a, box[0], box[1], box[2]), grid(b, box[0], box[1], box[2]), boundary::mirror, step);
  });
  EXPECT_TRUE(a == expected);
  EXPECT_EQ(count_saying(events, "fused tile by tile"), 2) << events;
}

TEST_F(Sweep, LargePlanesGoInStripsOfRows) {
  const Extents box{26, 203, 1003};
  const auto step = [](auto at) { return at(-1, -2, 0) + 3 * at(1, 2, 1); };
  a = seeded_values(box[0] * box[1] * box[2], 1U, 1000U);
  Values expected = b = c = a;
  const auto advance = [&](Values& now, Values& next) {
    for (int k = 0; k < 3; ++k, now.swap(next))
      stencil(grid(now, box[0], box[1], box[2]), grid(next, box[0], box[1], box[2]), boundary::clamp, step);
  };
  observe(jit_on_cpu(), [&] { advance(expected, c); });
  const Events events = in_region([&] { advance(a, b); }, 2);
  EXPECT_TRUE(a == expected);
  EXPECT_EQ(count_saying(events, "in strips of"), 3) << events;
}

TEST_F(Sweep, TheTraceSaysWhyAStencilStandsAlone) {
  const Events events = in_region([&] {
    stencil(whole(a), whole(b), boundary::periodic, cross);
    stencil(grid(b, columns, rows), grid(c, columns, rows), boundary::periodic, cross);
    stencil(grid(a, 4, columns), grid(d, 4, columns), boundary::periodic, cross);
    stencil(grid(d, 4, columns), grid(a, 4, columns), boundary::periodic, cross);
  });
  EXPECT_THAT(reasons(events),
              ElementsAre(Not(HasSubstr("fused")), HasSubstr("not fused with the call before"),
                          HasSubstr("a periodic grid is smaller"), HasSubstr("reach too far")));
}

}  // namespace
}  // namespace lambdajit::test
