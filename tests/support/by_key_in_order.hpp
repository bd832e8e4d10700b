// What the algorithms by key mean, as plain loops with the default operators.
#pragma once

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

namespace lambdajit::test::in_order {

template <class Keys, class Values>
void stable_sort_by_key(Keys first, Keys last, Values values) {
  std::vector<std::pair<std::iter_value_t<Keys>, std::iter_value_t<Values>>> pairs;
  pairs.reserve(last - first);
  for (std::ptrdiff_t i = 0; i < last - first; ++i) pairs.emplace_back(first[i], values[i]);
  std::stable_sort(pairs.begin(), pairs.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  for (const auto& [key, value] : pairs) *first++ = key, *values++ = value;
}

template <class Keys, class Values>
void sort_by_key(Keys first, Keys last, Values values) {
  in_order::stable_sort_by_key(first, last, values);
}

template <class Keys, class Values>
std::pair<Keys, Values> unique_by_key(Keys first, Keys last, Values values) {
  std::pair out{first, values};
  for (Keys key = first; key != last; ++key, ++values) {
    if (key == first || *key != out.first[-1]) *out.first++ = *key, *out.second++ = *values;
  }
  return out;
}

template <class Keys, class Values, class Out>
std::pair<Out, Out> reduce_by_key(Keys first, Keys last, Values values, Out keys_out, Out result) {
  while (first != last) {
    const auto key = *first;
    auto sum = *values++;
    while (++first != last && *first == key) sum += *values++;
    *keys_out++ = key, *result++ = sum;
  }
  return {keys_out, result};
}

template <class Keys, class Values, class Out>
Out inclusive_scan_by_key(Keys first, Keys last, Values values, Out result) {
  std::iter_value_t<Values> sum{};
  for (Keys key = first; key != last; ++key, ++values)
    *result++ = sum = key != first && *key == key[-1] ? sum + *values : *values;
  return result;
}

template <class Keys, class Values, class Out>
Out exclusive_scan_by_key(Keys first, Keys last, Values values, Out result) {
  std::iter_value_t<Values> sum{};
  for (Keys key = first; key != last; ++key) {
    if (key != first && *key != key[-1]) sum = {};
    *result++ = std::exchange(sum, sum + *values++);
  }
  return result;
}

template <class Places, class In, class Out>
Out gather(Places first, Places last, In source, Out result) {
  return std::transform(first, last, result, [&](auto place) { return source[place]; });
}

template <class In, class Places, class Out>
void scatter(In first, In last, Places places, Out result) {
  for (; first != last; ++first, ++places) result[*places] = *first;
}

}  // namespace lambdajit::test::in_order
