// Steps that are not independent, with no policy. No policy would be right, so the peers run in order.
#include <string>
#include <unordered_map>

#include "../contender.hpp"

CASE(histogram) {
  // As in a photograph, neighbours are alike.
  auto pixels = random_vector<std::uint8_t>(4 * within_cache, 0, 3);
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] += i / 512;
  std::vector<int> bins(at_run_time(256)), expected(bins.size());
  time_calls(state, [&] {
    std::ranges::fill(bins, 0);
    contender::for_each(pixels.begin(), pixels.end(), [&](std::uint8_t pixel) { ++bins[pixel]; });
  });
  for (const std::uint8_t pixel : pixels) ++expected[pixel];
  require(bins == expected);
}

CASE(append) {
  const auto in = random_vector<float>(4 * within_cache, 0, 1);
  const auto is_low = [limit = at_run_time(0.3F)](float x) { return x < limit; };
  std::vector<float> low, expected;
  time_calls(state, [&] {
    low.clear();
    contender::copy_if(in.begin(), in.end(), std::back_inserter(low), is_low);
  });
  std::ranges::copy_if(in, std::back_inserter(expected), is_low);
  require(low == expected);
}

CASE(look_up) {
  std::vector<std::string> names;
  std::unordered_map<std::string, int> ids;
  for (const int number : random_vector<int>(within_cache / 8, 0, 100'000)) {
    names.push_back("customer number " + std::to_string(number));
    if (number % 4 == 0) ids[names.back()] = number;
  }
  const auto id_of = [&](const std::string& name) {
    const auto found = ids.find(name);
    return found != ids.end() ? found->second : -1;
  };
  std::vector<int> out(names.size());
  time_calls(state, [&] { contender::transform(names.begin(), names.end(), out.begin(), id_of); });
  require_each(out, [&](std::size_t i) { return id_of(names[i]); });
}
