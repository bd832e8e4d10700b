// Steps with no policy that call the library: for scratch memory, or about characters.
#include <cctype>
#include <charconv>
#include <clocale>
#include <complex>
#include <cstring>
#include <filesystem>
#include <lambdajit/algorithms/for_each_index.hpp>

#include "lambdajit/algorithms/find.hpp"
#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

using Library = ProofTest;

TEST_F(Library, ScratchThatAStepFreesIsItsOwn) {
  const auto smooth = [&](std::size_t width) {
    return [this, width](int i) {
      std::vector<int> window(width);
      for (std::size_t k = 0; k < width; ++k) window[k] = in[i + k % 8] * 3;
      out[i] = window[index[i] % width];
    };
  };
  expect_parallel(n, smooth(5 + index[0] % 2));
  expect_refused("allocates or frees memory", n, smooth(9000));
}

TEST_F(Library, TheLargestLimitIsNoLimit) {
  std::ranges::fill(out, 0x01010100);
  const auto length_at = [&](std::size_t limit) {
    return [this, limit](int i) {
      out[i + 1] = 1 + int(strnlen(reinterpret_cast<const char*>(&out[i]), limit));
    };
  };
  const auto direct = length_at(SIZE_MAX);
  EXPECT_EQ(compare(jit_on_cpu(), n, runs_of(direct)).device, "serial");

  std::vector<const char*> texts(n);
  for (int i = 0; i < n; ++i) texts[i] = reinterpret_cast<const char*>(&out[i]);
  const auto through_pointer = [&](int i) { out[i + 1] = 1 + int(strnlen(texts[i], SIZE_MAX)); };
  EXPECT_EQ(compare(jit_on_cpu(), n, runs_of(through_pointer)).device, "serial");
}

TEST_F(Library, ParsingAndComplexProductsArePure) {
  std::vector<std::string> texts;
  for (const int value : in) texts.push_back(std::to_string(value) + ".5e1");
  expect_remedy("a pass over the pointers", n, [&](int i) {
    const std::string& text = texts[i];
    double parsed = 0;
    char* end = nullptr;
    std::from_chars(text.data(), text.data() + text.size(), parsed);
    out[i] = int(std::strtod(text.c_str(), &end) + parsed) + int(end - text.data());
  });
  expect_parallel(n, [&](int i) {
    out[i] = int((std::complex<double>(in[i], 2) * std::complex<double>(3, other[i])).real());
  });

  // It writes where the others do.
  char* rest = nullptr;
  expect_refused("calls `strtod`", n, [&](int i) { out[i] = int(std::strtod(texts[i].c_str(), &rest)); });
}

TEST_F(Library, ChangingCaseIsALookUp) {
  const auto step = [&](int i) { out[i] = std::toupper(in[i] % 700) + 1000 * std::tolower(i % 700 - 300); };
  options given = jit_on_cpu();
  given.dump = folder() / "dump";
  observe(given, [&] { for_each_index(n, step); });
  for (int i = 0; i < n; ++i)
    ASSERT_EQ(out[i], std::toupper(in[i] % 700) + 1000 * std::tolower(i % 700 - 300));
  std::string assembly;
  for (const auto& file : std::filesystem::directory_iterator(folder() / "dump"))
    assembly += file.path().extension() == ".s" ? read_file(file.path()) : "";
  EXPECT_NE(assembly.find("__ctype_tolower_loc"), std::string::npos);
}

TEST_F(Library, WorkersTakeTheCallersLocale) {
  const auto step = [&](int i) {
    out[i] = std::tolower(in[i] & 255) + (std::isalpha(in[i] & 255) != 0 ? 1000 : 0);
  };
  expect_parallel(n, step);

  const locale_t own = newlocale(LC_ALL_MASK, "C.UTF-8", nullptr);
  ASSERT_NE(own, nullptr);
  const locale_t usual = uselocale(own);
  std::vector<locale_t> seen(400'000);
  observe(jit_on_cpu(), [&] {
    lambdajit::for_each(__pstl::execution::par, seen.begin(), seen.end(),
                        [](locale_t& each) { each = uselocale(nullptr); });
  });
  uselocale(usual);
  EXPECT_EQ(std::ranges::count(seen, own), seen.size());
  freelocale(own);
}

TEST_F(Library, ASearchRunsAheadOnlyOnCharacters) {
  std::vector<int> text(n, 'x');
  text[n / 2] = ' ', text[n / 2 + 1] = 1 << 30;
  const auto device_for = [&](auto is_space) {
    const Events events = observe(jit_on_cpu(), [&] {
      EXPECT_EQ(lambdajit::find_if(text.begin(), text.end(), is_space) - text.begin(), n / 2);
    });
    return events.last_call().device;
  };
  EXPECT_EQ(device_for([](int letter) { return std::isspace(letter & 255) != 0; }), "cpu");
  EXPECT_EQ(device_for([](int letter) { return std::isspace(letter) != 0; }), "serial");
}

}  // namespace
}  // namespace lambdajit::test
