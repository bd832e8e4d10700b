// Scan, select, search, extremes and sort.
#include "../contender.hpp"

CASE(scan) {
  const auto in = random_vector<std::uint32_t>(4 * within_cache, 0, 1000);
  std::vector<std::uint32_t> out(in.size());
  time_calls(state, [&] { contender::inclusive_scan(par_unseq, in.begin(), in.end(), out.begin()); });
  require_each(out, [&](std::size_t i) { return in[i] + (i == 0 ? 0 : out[i - 1]); });
}

CASE(copy_if) {
  const auto in = random_vector<float>(4 * within_cache, 0, 1);
  std::vector<float> out(in.size()), expected;
  const auto is_low = [limit = at_run_time(0.5F)](float x) { return x < limit; };
  auto end = out.begin();
  time_calls(state, [&] { end = contender::copy_if(par_unseq, in.begin(), in.end(), out.begin(), is_low); });
  std::copy_if(in.begin(), in.end(), std::back_inserter(expected), is_low);
  require(std::equal(out.begin(), end, expected.begin(), expected.end()));
}

CASE(find_if) {
  auto in = random_vector<float>(4 * within_cache, 0, 1);
  in[in.size() / 4 * 3] = 2;
  const auto is_outlier = [mean = at_run_time(0.5F)](float x) { return (x - mean) * (x - mean) > 1; };
  auto found = in.begin();
  time_calls(state, [&] {
    found = contender::find_if(par_unseq, in.begin(), in.end(), is_outlier);
    benchmark::DoNotOptimize(&found);
  });
  require(found == std::find_if(in.begin(), in.end(), is_outlier));
}

CASE(min_element) {
  const auto in = random_vector<float>(4 * within_cache, 0, 1000);
  const auto is_nearer = [goal = at_run_time(123.0F)](float a, float b) {
    return std::abs(a - goal) < std::abs(b - goal);
  };
  auto nearest = in.begin();
  time_calls(state, [&] {
    nearest = contender::min_element(par_unseq, in.begin(), in.end(), is_nearer);
    benchmark::DoNotOptimize(&nearest);
  });
  require(nearest == std::min_element(in.begin(), in.end(), is_nearer));
}

CASE(stable_sort_by_key) {
  std::vector<Record> in = random_records(within_cache), out;
  const auto by_key = [](const Record& a, const Record& b) { return a.key < b.key; };
  time_calls(
      state, [&] { contender::stable_sort(par_unseq, out.begin(), out.end(), by_key); }, [&] { out = in; });
  std::stable_sort(in.begin(), in.end(), by_key);
  require(out == in);
}

// No single key orders these, so this is a comparison sort for both contenders.
CASE(sort_by_comparison) {
  std::vector<Record> in = random_records(within_cache), out;
  const auto by_ratio = [](const Record& a, const Record& b) {
    const auto left = std::uint64_t{a.key} * (b.position + 1),
               right = std::uint64_t{b.key} * (a.position + 1);
    return left != right ? left < right : a.position < b.position;
  };
  time_calls(state, [&] { contender::sort(par_unseq, out.begin(), out.end(), by_ratio); }, [&] { out = in; });
  std::sort(in.begin(), in.end(), by_ratio);
  require(out == in);
}
