// Every overload of every algorithm, as a call on one set of ranges.
#pragma once

#include <algorithm>
#include <execution>
#include <functional>
#include <iterator>
#include <memory>
#include <numeric>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "lambdajit/lambdajit.hpp"
#include "tests/support/by_key_in_order.hpp"
#include "tests/support/inputs.hpp"

namespace lambdajit::test {

// The same types as the defaults, so that two overloads share one kernel.
struct Integers {
  using value_type = int;
  static int make(int number) { return number; }
  std::less<> less;
  std::equal_to<> same;
  std::plus<> op;
  std::minus<> difference;
  std::multiplies<> pairwise;
  struct {
    bool operator()(int value) const { return value % 3 == 0; }
  } test;
  std::negate<> change;
};

// Its order is coarser than the default one, so it shows whether equal elements keep their places.
struct Strings {
  using value_type = std::string;
  using Text = const std::string&;
  static std::string make(int number) {
    return std::to_string(1000 + number) + " is too long to be held in place";
  }
  bool (*less)(Text, Text) = [](Text a, Text b) { return a.compare(0, 3, b, 0, 3) < 0; };
  bool (*same)(Text, Text) = [](Text a, Text b) { return a.compare(0, 3, b, 0, 3) == 0; };
  std::string (*op)(Text, Text) = [](Text a, Text b) { return a < b ? b : a; };
  std::string (*difference)(Text, Text) = [](Text a, Text b) { return a + '-' + b; };
  std::string (*pairwise)(Text, Text) = difference;
  bool (*test)(Text) = [](Text text) { return text[3] % 3 == 0; };
  std::string (*change)(Text) = [](Text text) { return text + '!'; };
};

// The ranges lie in one container, so one comparison also finds any stray write.
template <class Kind, class Container = std::vector<typename Kind::value_type>>
struct Ranges : Kind {
  using T = typename Kind::value_type;
  using It = typename Container::iterator;
  static constexpr bool is_random_access = std::is_same_v<Container, std::vector<T>>;
  static constexpr bool is_numeric = std::is_arithmetic_v<T>;
  struct Range {
    It first, middle, last;
  };

  explicit Ranges(std::size_t count)
      : n(int(count)), all(10 * count + 40, Kind::make(-1)), free_(all.begin()) {
    std::vector<int> numbers = seeded_values(count, 0, 40, unsigned(count));
    a = add(numbers);
    pattern = add({numbers.end() - std::min(n, 9), numbers.end() - std::min(n, 7)});
    if (n > 0) numbers[count - 1 - count / 4] = 99;
    nearly_a = add(numbers);
    std::make_heap(numbers.begin(), numbers.end() - n / 8);
    heap = add(numbers);
    std::sort(numbers.begin(), numbers.begin() + n / 3);
    std::sort(numbers.begin() + n / 3, numbers.end());
    runs = add(numbers);
    few = add({numbers.begin(), numbers.begin() + n / 3});
    std::sort(numbers.begin(), numbers.end());
    sorted = add(numbers);
    other = add({numbers.begin() + n / 2, numbers.end()});
    out = add(std::vector<int>(2 * count, -1));
    out2 = add(std::vector<int>(count, -1));
  }
  Ranges(const Ranges&) = delete;

  // A result in a form that can be compared with that of another set of ranges.
  template <class Result>
  std::string describe(const Result& result) {
    if constexpr (std::is_same_v<Result, It>) {
      return std::to_string(std::distance(all.begin(), result));
    } else if constexpr (std::is_same_v<Result, std::pair<It, It>>) {
      return describe(result.first) + " " + describe(result.second);
    } else if constexpr (std::is_arithmetic_v<Result>) {
      return std::to_string(result);
    } else if constexpr (std::is_same_v<Result, std::string>) {
      return result;
    } else {
      return {};
    }
  }

  int n;
  Container all;
  Range a, nearly_a, pattern, heap, runs, few, sorted, other, out, out2;
  T value = Kind::make(7), replacement = Kind::make(50);
  struct {
    void operator()(T& element) const { element = element + element; }
  } twice;
  struct {
    T operator()() const { return Kind::make(3); }
  } three;

 private:
  Range add(const std::vector<int>& numbers) {
    Range range{++free_, std::next(free_, std::ptrdiff_t(numbers.size() / 3)), {}};
    for (const int number : numbers) *free_++ = Kind::make(number);
    range.last = free_;
    return range;
  }
  It free_;
};

// What the standard leaves open in `a` after a call.
enum class Open {
  nothing,
  from_result,
  before_result,
  order_around_result,
  order_around_middle,
  order_from_middle,
  all
};

// `check(name, line, open, has_policy, call)`; `call(ranges, way)` makes the call in one of these ways.
struct InLibrary {};
struct WithNoPolicy {};
struct WithPar {
  static constexpr const auto& policy = std::execution::par;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a name.
#ifndef NO_POLICY_NAMESPACE
#define NO_POLICY_NAMESPACE lambdajit
#endif
#define CALL(condition, has_policy, open, name, ...)                                             \
  if constexpr (condition) {                                                                     \
    check(#name, __LINE__, Open::open, std::bool_constant<has_policy>{}, [](auto& d, auto way) { \
      if constexpr (std::is_same_v<decltype(way), WithPar>) {                                    \
        return std::name(way.policy, __VA_ARGS__);                                               \
      } else if constexpr (std::is_same_v<decltype(way), WithNoPolicy>) {                        \
        return NO_POLICY_NAMESPACE::name(__VA_ARGS__);                                           \
      } else {                                                                                   \
        return std::name(__VA_ARGS__);                                                           \
      }                                                                                          \
    });                                                                                          \
  }
#define BY_KEY(name, ...)                                                           \
  if constexpr (R::is_numeric && R::is_random_access) {                             \
    check(#name, __LINE__, Open::nothing, std::true_type{}, [](auto& d, auto way) { \
      if constexpr (std::is_same_v<decltype(way), WithPar>) {                       \
        return lambdajit::name(way.policy, __VA_ARGS__);                            \
      } else if constexpr (std::is_same_v<decltype(way), WithNoPolicy>) {           \
        return lambdajit::name(__VA_ARGS__);                                        \
      } else {                                                                      \
        return in_order::name(__VA_ARGS__);                                         \
      }                                                                             \
    });                                                                             \
  }
#define ANY(...) CALL(true, true, nothing, __VA_ARGS__)
#define OPEN(open, ...) CALL(true, true, open, __VA_ARGS__)
#define NUMBERS(...) CALL(R::is_numeric, true, nothing, __VA_ARGS__)
#define RANDOM_ACCESS(open, ...) CALL(R::is_random_access, true, open, __VA_ARGS__)
#define NO_POLICY(...) CALL(R::is_numeric, false, nothing, __VA_ARGS__)
#define ENDS(range) d.range.first, d.range.last
#define THIRDS(range) d.range.first, d.range.middle, d.range.last
// NOLINTEND(bugprone-macro-parentheses)

template <class R, class Check>
void for_every_algorithm(Check check) {
  ANY(for_each, ENDS(a), d.twice);
  ANY(for_each_n, d.a.first, d.n, d.twice);
  ANY(transform, ENDS(a), d.out.first, d.change);
  ANY(transform, ENDS(a), d.heap.first, d.out.first, d.pairwise);
  ANY(copy, ENDS(a), d.out.first);
  ANY(copy_n, d.a.first, d.n, d.out.first);
  OPEN(all, move, ENDS(a), d.out.first);
  ANY(swap_ranges, ENDS(a), d.heap.first);
  ANY(fill, ENDS(a), d.value);
  ANY(fill_n, d.a.first, d.n, d.value);
  ANY(generate, ENDS(a), d.three);
  ANY(generate_n, d.a.first, d.n, d.three);
  NO_POLICY(iota, ENDS(a), -5);
  ANY(replace, ENDS(a), d.value, d.replacement);
  ANY(replace_if, ENDS(a), d.test, d.replacement);
  ANY(replace_copy, ENDS(a), d.out.first, d.value, d.replacement);
  ANY(replace_copy_if, ENDS(a), d.out.first, d.test, d.replacement);
  ANY(reverse, ENDS(a));
  ANY(reverse_copy, ENDS(a), d.out.first);
  ANY(rotate, THIRDS(a));
  ANY(rotate_copy, THIRDS(a), d.out.first);
#ifdef __cpp_lib_shift
  OPEN(from_result, shift_left, ENDS(a), d.n / 5);
  OPEN(before_result, shift_right, ENDS(a), d.n / 5);
#endif
  NUMBERS(adjacent_difference, ENDS(a), d.out.first);
  ANY(adjacent_difference, ENDS(a), d.out.first, d.difference);
  NUMBERS(reduce, ENDS(a));
  NUMBERS(reduce, ENDS(a), 5);
  ANY(reduce, ENDS(a), d.value, d.op);
  NUMBERS(transform_reduce, ENDS(a), d.heap.first, 5);
  ANY(transform_reduce, ENDS(a), d.heap.first, d.value, d.op, d.pairwise);
  ANY(transform_reduce, ENDS(a), d.value, d.op, d.change);
  NO_POLICY(accumulate, ENDS(a), 5);
  NO_POLICY(accumulate, ENDS(a), 5, d.op);
  NO_POLICY(inner_product, ENDS(a), d.heap.first, 5);
  NO_POLICY(inner_product, ENDS(a), d.heap.first, 5, d.op, d.pairwise);
  ANY(count, ENDS(a), d.value);
  ANY(count_if, ENDS(a), d.test);
  NUMBERS(inclusive_scan, ENDS(a), d.out.first);
  ANY(inclusive_scan, ENDS(a), d.a.first, d.op);
  ANY(inclusive_scan, ENDS(a), d.out.first, d.op, d.value);
  NUMBERS(exclusive_scan, ENDS(a), d.out.first, 5);
  ANY(exclusive_scan, ENDS(a), d.a.first, d.value, d.op);
  ANY(transform_inclusive_scan, ENDS(a), d.out.first, d.op, d.change);
  ANY(transform_inclusive_scan, ENDS(a), d.out.first, d.op, d.change, d.value);
  ANY(transform_exclusive_scan, ENDS(a), d.out.first, d.value, d.op, d.change);
  NO_POLICY(partial_sum, ENDS(a), d.out.first);
  NO_POLICY(partial_sum, ENDS(a), d.out.first, d.op);
  ANY(copy_if, ENDS(a), d.out.first, d.test);
  OPEN(from_result, remove, ENDS(a), d.value);
  OPEN(from_result, remove_if, ENDS(a), d.test);
  ANY(remove_copy, ENDS(a), d.out.first, d.value);
  ANY(remove_copy_if, ENDS(a), d.out.first, d.test);
  OPEN(from_result, unique, ENDS(a));
  OPEN(from_result, unique, ENDS(a), d.same);
  ANY(unique_copy, ENDS(a), d.out.first);
  ANY(unique_copy, ENDS(a), d.out.first, d.same);
  OPEN(order_around_result, partition, ENDS(a), d.test);
  ANY(stable_partition, ENDS(a), d.test);
  ANY(partition_copy, ENDS(a), d.out.first, d.out2.first, d.test);
  ANY(find, ENDS(sorted), d.value);
  ANY(find_if, ENDS(a), d.test);
  ANY(find_if_not, ENDS(a), d.test);
  ANY(find_first_of, ENDS(sorted), ENDS(pattern));
  ANY(find_first_of, ENDS(sorted), ENDS(pattern), d.same);
  ANY(all_of, ENDS(a), d.test);
  ANY(any_of, ENDS(a), d.test);
  ANY(none_of, ENDS(a), d.test);
  ANY(adjacent_find, ENDS(a));
  ANY(adjacent_find, ENDS(a), d.same);
  ANY(mismatch, ENDS(a), d.nearly_a.first);
  ANY(mismatch, ENDS(a), d.nearly_a.first, d.same);
  ANY(mismatch, ENDS(runs), ENDS(few));
  ANY(mismatch, ENDS(runs), ENDS(few), d.same);
  ANY(equal, ENDS(a), d.nearly_a.first);
  ANY(equal, ENDS(a), d.nearly_a.first, d.same);
  ANY(equal, ENDS(a), ENDS(a));
  ANY(equal, ENDS(a), ENDS(a), d.same);
  ANY(equal, ENDS(runs), ENDS(few));
  ANY(lexicographical_compare, ENDS(a), ENDS(nearly_a));
  ANY(lexicographical_compare, ENDS(a), ENDS(nearly_a), d.less);
  ANY(lexicographical_compare, ENDS(few), ENDS(runs));
  ANY(search, ENDS(a), ENDS(pattern));
  ANY(search, ENDS(a), ENDS(pattern), d.same);
  ANY(find_end, ENDS(a), ENDS(pattern));
  ANY(find_end, ENDS(a), ENDS(pattern), d.same);
  ANY(search_n, ENDS(runs), d.n / 80, d.value);
  ANY(search_n, ENDS(runs), d.n / 80, d.value, d.same);
  ANY(is_sorted, ENDS(sorted));
  ANY(is_sorted, ENDS(sorted), d.less);
  ANY(is_sorted_until, ENDS(runs));
  ANY(is_sorted_until, ENDS(runs), d.less);
  RANDOM_ACCESS(nothing, is_heap, ENDS(heap));
  RANDOM_ACCESS(nothing, is_heap, ENDS(heap), d.less);
  RANDOM_ACCESS(nothing, is_heap_until, ENDS(heap));
  RANDOM_ACCESS(nothing, is_heap_until, ENDS(heap), d.less);
  ANY(is_partitioned, ENDS(a), d.test);
  ANY(min_element, ENDS(a));
  ANY(min_element, ENDS(a), d.less);
  ANY(max_element, ENDS(a));
  ANY(max_element, ENDS(a), d.less);
  ANY(minmax_element, ENDS(a));
  ANY(minmax_element, ENDS(a), d.less);
  RANDOM_ACCESS(nothing, sort, ENDS(a));
  RANDOM_ACCESS(nothing, sort, ENDS(a), std::greater<>());
  RANDOM_ACCESS(nothing, stable_sort, ENDS(a));
  RANDOM_ACCESS(nothing, stable_sort, ENDS(a), d.less);
  RANDOM_ACCESS(order_from_middle, partial_sort, THIRDS(a));
  RANDOM_ACCESS(order_from_middle, partial_sort, THIRDS(a), std::greater<>());
  RANDOM_ACCESS(nothing, partial_sort_copy, ENDS(a), d.out2.first, d.out2.middle);
  RANDOM_ACCESS(nothing, partial_sort_copy, ENDS(a), ENDS(out), std::greater<>());
  RANDOM_ACCESS(order_around_middle, nth_element, THIRDS(a));
  RANDOM_ACCESS(order_around_middle, nth_element, THIRDS(a), std::greater<>());
  ANY(inplace_merge, THIRDS(runs));
  ANY(inplace_merge, THIRDS(runs), d.less);
  ANY(merge, ENDS(sorted), ENDS(few), d.out.first);
  ANY(merge, ENDS(sorted), ENDS(few), d.out.first, d.less);
  ANY(includes, ENDS(sorted), ENDS(few));
  ANY(includes, ENDS(sorted), ENDS(few), d.less);
  ANY(includes, ENDS(other), ENDS(few));
  ANY(set_union, ENDS(other), ENDS(few), d.out.first);
  ANY(set_union, ENDS(other), ENDS(few), d.out.first, d.less);
  ANY(set_intersection, ENDS(other), ENDS(few), d.out.first);
  ANY(set_intersection, ENDS(other), ENDS(few), d.out.first, d.less);
  ANY(set_difference, ENDS(few), ENDS(other), d.out.first);
  ANY(set_difference, ENDS(few), ENDS(other), d.out.first, d.less);
  ANY(set_symmetric_difference, ENDS(other), ENDS(few), d.out.first);
  ANY(set_symmetric_difference, ENDS(other), ENDS(few), d.out.first, d.less);
  BY_KEY(sort_by_key, ENDS(a), d.heap.first);
  BY_KEY(stable_sort_by_key, ENDS(a), d.heap.first);
  BY_KEY(unique_by_key, ENDS(runs), d.heap.first);
  BY_KEY(reduce_by_key, ENDS(runs), d.a.first, d.out2.first, d.out.first);
  BY_KEY(inclusive_scan_by_key, ENDS(runs), d.a.first, d.out.first);
  BY_KEY(exclusive_scan_by_key, ENDS(runs), d.a.first, d.out.first);
  BY_KEY(gather, counting_iterator(0), counting_iterator(d.n), d.a.first, d.out.first);
  BY_KEY(scatter, ENDS(a), counting_iterator(0), d.out.first);
  NUMBERS(uninitialized_copy, ENDS(a), d.out.first);
  NUMBERS(uninitialized_copy_n, d.a.first, d.n, d.out.first);
  NUMBERS(uninitialized_move, ENDS(a), d.out.first);
  NUMBERS(uninitialized_move_n, d.a.first, d.n, d.out.first);
  NUMBERS(uninitialized_fill, ENDS(a), d.value);
  NUMBERS(uninitialized_fill_n, d.a.first, d.n, d.value);
  NUMBERS(uninitialized_value_construct, ENDS(a));
  NUMBERS(uninitialized_value_construct_n, d.a.first, d.n);
  NUMBERS(uninitialized_default_construct, ENDS(a));
  NUMBERS(uninitialized_default_construct_n, d.a.first, d.n);
  NUMBERS(destroy, ENDS(a));
  NUMBERS(destroy_n, d.a.first, d.n);
}

#undef CALL
#undef BY_KEY
#undef ANY
#undef OPEN
#undef NUMBERS
#undef RANDOM_ACCESS
#undef NO_POLICY
#undef ENDS
#undef THIRDS

}  // namespace lambdajit::test
