#include "runtime/model/settings.hpp"

#include <gmock/gmock.h>

namespace lambdajit::test {
namespace {

Settings parse(const std::string& name, const std::string& value) {
  return parse_settings({{"LAMBDAJIT_" + name, value}});
}

TEST(ParseSettings, BlankMeansTheDefault) {
  for (const char* name : {"DEVICE", "JIT", "MATH", "LOG", "THREADS", "CACHE_SIZE", "CACHE_DIR", "TRACE"}) {
    const Settings settings = parse(name, " \t");
    EXPECT_EQ(settings.error, nullptr) << name;
    EXPECT_EQ(settings.cache.size_limit, 512U << 20);
    EXPECT_EQ(settings.cache.folder, parse_settings({}).cache.folder);
    EXPECT_EQ(settings.trace_path, "");
    EXPECT_FALSE(settings.watches_every_call());
  }
}

TEST(ParseSettings, CaseAndBlanksAreIgnored) {
  EXPECT_EQ(parse("DEVICE", " Serial\n").device, device::serial);
  EXPECT_EQ(parse("JIT", "ALWAYS ").jit, jit_mode::always);
  EXPECT_EQ(parse("MATH", "Exact").math, math_mode::exact);
  EXPECT_EQ(parse("LOG", " CALLS").log, log_mode::calls);
  EXPECT_EQ(parse("THREADS", " 12 ").threads, 12);
}

TEST(ParseSettings, APathKeepsItsCase) {
  EXPECT_EQ(parse("CACHE_DIR", " /Some Where ").cache.folder, "/Some Where");
}

TEST(ParseSettings, DevicesHaveOtherNamesAndNumbers) {
  EXPECT_EQ(parse("DEVICE", "tbb").device, device::cpu);
  EXPECT_EQ(parse("DEVICE", "gpu").device, device::cuda);
  EXPECT_EQ(parse("DEVICE", "CUDA:3").device, device::cuda);
  EXPECT_EQ(parse("DEVICE", "cuda:3").cuda_index, 3);
}

TEST(ParseSettings, SizesTakeAUnit) {
  EXPECT_EQ(parse("CACHE_SIZE", "0").cache.size_limit, 0U);
  EXPECT_EQ(parse("CACHE_SIZE", "010").cache.size_limit, 10U);
  EXPECT_EQ(parse("CACHE_SIZE", "3k").cache.size_limit, 3U << 10);
  EXPECT_EQ(parse("CACHE_SIZE", "3 M").cache.size_limit, 3U << 20);
  EXPECT_EQ(parse("CACHE_SIZE", "8G").cache.size_limit, std::uint64_t{8} << 30);
}

TEST(ParseSettings, AnErrorNamesTheVariableItsValueAndWhatIsValid) {
  const struct {
    std::string name, valid;
    std::vector<std::string> values;
  } cases[] = {
      {"DEVICE", "cuda:N", {"fpga", "cuda:", "cuda:-1", "cuda:x", "cuda:1:2", "cpu:0", "cuda:99999999999"}},
      {"JIT", "always", {"1", "always off"}},
      {"MATH", "relaxed", {"fast"}},
      {"LOG", "summary", {"verbose"}},
      {"THREADS", "whole number", {"0", "-2", "1.5", "4x", "0x4", "99999999999"}},
      {"CACHE_SIZE",
       "K, M or G",
       {"-1", "1.5G", "G", "1T", "1KB", "99999999999999G", "99999999999999999999"}},
  };
  for (const auto& [name, valid, values] : cases) {
    for (const std::string& value : values) {
      using ::testing::HasSubstr;
      EXPECT_THAT(parse(name, value).error,
                  AllOf(HasSubstr("LAMBDAJIT_" + name), HasSubstr('"' + value + '"'), HasSubstr(valid)));
    }
  }
}

TEST(ParseSettings, ASettingOfALaterVersionIsAnError) {
  EXPECT_THAT(parse("NOVELTY", "1").error, ::testing::HasSubstr("LAMBDAJIT_NOVELTY is not a setting"));
}

}  // namespace
}  // namespace lambdajit::test
