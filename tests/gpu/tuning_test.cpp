// Every schedule that the tuner can choose on a GPU gives the right result.
#include <set>

#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

options on_gpu_with(const std::string& schedule, tune_mode mode = tune_mode::off) {
  options given = on_gpu();
  given.schedule = schedule;
  given.tune = mode;
  return given;
}

// In place, so that a step that ran twice or never would show.
class GpuTuning : public GpuTest {
 protected:
  void map() {
    lambdajit::for_each(values.begin(), values.end(), [](unsigned& x) { x = x * 5 + 1; });
    for (unsigned& x : expected) x = x * 5 + 1;
    EXPECT_EQ(values, expected);
  }
  void sum() const {
    EXPECT_EQ(lambdajit::reduce(par, values.begin() + 1, values.end(), 7U),
              std::reduce(expected.begin() + 1, expected.end(), 7U));
  }

  std::vector<unsigned> values = seeded_values(9001, 0U, 1000U);
  std::vector<unsigned> expected = values;
};

TEST_F(GpuTuning, EveryBlockWithEveryCountOfItemsAndEveryGrid) {
  for (int block = 32; block <= 1024; block *= 2) {
    for (int items = 1; items <= 8; items *= 2) {
      for (const char* rest : {" grid=1 cache=shared", " grid=3 cache=l1", ""}) {
        const std::string pin = "items=" + std::to_string(items) + " block=" + std::to_string(block) + rest;
        const Events events = run_there([&] { map(), sum(); }, on_gpu_with(pin));
        for (const Event& call : events.of("call"))
          EXPECT_THAT(call.why, testing::EndsWith("pinned to " + pin));
      }
    }
  }
}

TEST_F(GpuTuning, ASearchEnds) {
  values.resize(700);
  expected = values;
  const auto search = [&] {
    do map();
    while (!last_tuning().is_final);
  };
  const Events events =
      run_there(search, on_gpu_with("items=1,2 block=64,128 grid=2 cache=l1,shared", tune_mode::full));
  EXPECT_GE(last_tuning().tried, 4);
  EXPECT_EQ(events.of("tune").back().device, "cuda");
}

TEST_F(GpuTuning, NoPinRegroupsAnExactSum) {
  const std::vector<float> reals = seeded_values(9001, -1.0F, 1.0F);
  std::set<float> sums;
  for (const char* pin : {"", "items=8 block=32 grid=2"}) {
    options given = on_gpu_with(pin);
    given.math = math_mode::exact;
    run_there([&] { sums.insert(lambdajit::reduce(par, reals.begin(), reals.end())); }, given);
  }
  EXPECT_EQ(sums.size(), 1U);
}

}  // namespace
}  // namespace lambdajit::test
