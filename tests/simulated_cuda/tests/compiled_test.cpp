// PTX from real compilers, checked against the host. The build defines the path of each that it could make.
#include <cmath>
#include <fstream>
#include <numeric>

#include "fixture.hpp"
#include "formulas.hpp"

namespace simulated_cuda {
namespace {

class Compiled : public Simulated {
 protected:
  static CUfunction load_file(const char* path, const char* name) {
    std::string ptx;
    std::getline(std::ifstream(path), ptx, '\0');
    return load(ptx, name);
  }

  static void expect_formulas_match_the_host(const char* path) {
    using formulas::Word;
    constexpr int count = 512;
    std::vector<Word> in{0, 0, 1, ~0ULL, ~0ULL, 1ULL << 63, 0x80, 0x8000, 0x80000000, 0x7FFFFFFF};
    for (Word state = 1; in.size() <= count; in.push_back(state >> (state >> 20) % 3 * 16)) {
      state = state * 0x9E3779B97F4A7C15 + 12345;
    }
    std::vector<Word> expected(count * formulas::results_per_input);
    const CUdeviceptr out = upload(expected);
    for (int index = 0; index < count; ++index) {
      formulas::evaluate(in[index], in[index + 1], &expected[index * formulas::results_per_input]);
    }
    check(launch(load_file(path, "evaluate"), 4, count / 4, upload(in), out));
    const auto actual = download<Word>(out, expected.size());
    for (size_t index = 0; index < expected.size(); ++index)
      ASSERT_EQ(actual[index], expected[index]) << index;
  }

  template <typename Float>
  static void expect_maths_near_the_host(CUfunction kernel) {
    for (const Float x : {Float{0.001}, Float{2.5}, Float{54321}}) {
      const std::vector<Float> expected{
          std::sin(x),  std::exp(x / 1000), std::log(x),           std::pow(x, Float{0.3}),
          std::atan(x), std::cbrt(x),       std::fmod(x, Float{7})};
      const CUdeviceptr values = upload(std::vector(expected.size(), x));
      check(launch(kernel, 1, 1, values));
      const auto actual = download<Float>(values, expected.size());
      for (size_t index = 0; index < expected.size(); ++index) {
        EXPECT_NEAR(actual[index] / expected[index], 1, 4 * std::numeric_limits<Float>::epsilon()) << index;
      }
    }
  }
};

#ifdef LLVM_PTX
TEST_F(Compiled, LlvmFormulas) { expect_formulas_match_the_host(LLVM_PTX); }
#endif

#ifdef NVCC_PTX
TEST_F(Compiled, NvccFormulas) { expect_formulas_match_the_host(NVCC_PTX); }

TEST_F(Compiled, SinglePassScan) {
  std::vector<int> expected(40 * 256);
  std::iota(expected.begin(), expected.end(), 1);
  const CUdeviceptr values = upload(expected);
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  check(launch(load_file(NVCC_PTX, "scan"), 40, 256, values, upload(std::vector<int>(40))));
  EXPECT_EQ(download<int>(values, expected.size()), expected);
}

TEST_F(Compiled, SpinLock) {
  const CUdeviceptr total = upload<int>({0});
  check(launch(load_file(NVCC_PTX, "count_under_lock"), 5, 90, total));
  EXPECT_EQ(download<int>(total, 1)[0], 5 * 30 * 111);
}

TEST_F(Compiled, Libdevice) {
  expect_maths_near_the_host<float>(load_file(NVCC_PTX, "single_maths"));
  expect_maths_near_the_host<double>(load_file(NVCC_PTX, "double_maths"));
}
#endif

}  // namespace
}  // namespace simulated_cuda
