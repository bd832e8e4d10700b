// Every algorithm, ours and the library's, on elements of the type that the macro ELEMENT names.
#include <execution>
#include <lambdajit/lambdajit.hpp>
#include <memory>
#include <numeric>

#include "every_algorithm_inputs.hpp"
#include "tests/support/by_key_in_order.hpp"

namespace every_algorithm {
namespace {

template <class Call>
void keep_result(Call call) {
  if constexpr (std::is_void_v<decltype(call())>) {
    call();
  } else {
    auto result = call();
    asm volatile("" : : "r"(&result) : "memory");
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define SIDE(function, ...)                             \
  [](Inputs& inputs) {                                  \
    auto& d = static_cast<Ranges<T>&>(inputs);          \
    keep_result([&] { return function(__VA_ARGS__); }); \
  }
#define CONTEST(has_par, changes, name, ...) \
  all.push_back({#name, has_par, changes, SIDE(std::name, __VA_ARGS__), SIDE(lambdajit::name, __VA_ARGS__)})
#define BOTH(changes, name, ...)              \
  CONTEST(false, changes, name, __VA_ARGS__); \
  CONTEST(true, changes, name, std::execution::par, __VA_ARGS__)
#define BY_KEY(changes, name, ...)                                                          \
  all.push_back({#name, false, changes, SIDE(lambdajit::test::in_order::name, __VA_ARGS__), \
                 SIDE(lambdajit::name, __VA_ARGS__)})
#define READS(...) BOTH(false, __VA_ARGS__)
#define CHANGES(...) BOTH(true, __VA_ARGS__)
#define NO_POLICY(...) CONTEST(false, false, __VA_ARGS__)
#define ENDS(range) d.range.begin(), d.range.end()
#define AROUND(range, place) d.range.begin(), d.range.begin() + d.place, d.range.end()
#define OUT d.out.begin()
#define IS_LOW \
  Below<T> { d.median }
#define IS_COMMON \
  Below<T> { d.rare }
#define IS_RARE \
  NotBelow<T> { d.rare }
// NOLINTEND(bugprone-macro-parentheses)

template <class T>
using Held = std::conditional_t<std::is_trivially_copyable_v<T>, T, const T&>;

template <class T>
struct Below {
  Held<T> limit;
  bool operator()(const T& value) const { return value < limit; }
};

template <class T>
struct NotBelow {
  Held<T> limit;
  bool operator()(const T& value) const { return !(value < limit); }
};

template <class T>
struct Doubled {
  T operator()(const T& value) const { return Combine{}(value, value); }
};

template <class T>
struct DoubleInPlace {
  void operator()(T& value) const { value = Combine{}(value, value); }
};

template <class T>
struct Constant {
  Held<T> value;
  T operator()() const { return value; }
};

template <class T>
void add_maps(std::vector<Contest>& all) {
  CHANGES(for_each, ENDS(a), DoubleInPlace<T>{});
  CHANGES(for_each_n, d.a.begin(), d.n, DoubleInPlace<T>{});
  READS(transform, ENDS(a), OUT, Doubled<T>{});
  READS(copy, ENDS(a), OUT);
  READS(copy_n, d.a.begin(), d.n, OUT);
  CHANGES(move, ENDS(a), OUT);
  CHANGES(swap_ranges, ENDS(a), OUT);
  READS(fill, ENDS(out2), d.rare);
  READS(fill_n, OUT, d.n, d.rare);
  READS(generate, ENDS(out2), Constant<T>{d.rare});
  READS(generate_n, OUT, d.n, Constant<T>{d.rare});
  CHANGES(replace, ENDS(a), d.rare, d.median);
  CHANGES(replace_if, ENDS(a), IS_LOW, d.median);
  READS(replace_copy, ENDS(a), OUT, d.rare, d.median);
  READS(replace_copy_if, ENDS(a), OUT, IS_LOW, d.median);
  CHANGES(reverse, ENDS(a));
  READS(reverse_copy, ENDS(a), OUT);
  CHANGES(rotate, AROUND(a, middle));
  READS(rotate_copy, AROUND(a, middle), OUT);
  // libstdc++ has these only without a policy.
  CONTEST(false, true, shift_left, ENDS(a), d.middle);
  CONTEST(false, true, shift_right, ENDS(a), d.middle);
  READS(adjacent_difference, ENDS(a), OUT, Combine{});
  if constexpr (std::is_arithmetic_v<T>) NO_POLICY(iota, ENDS(out2), T());
}

// Only where an object may be made over another, and need not be destroyed.
template <class T>
void add_raw_memory(std::vector<Contest>& all) {
  READS(uninitialized_copy, ENDS(a), OUT);
  READS(uninitialized_copy_n, d.a.begin(), d.n, OUT);
  READS(uninitialized_move, ENDS(a), OUT);
  NO_POLICY(uninitialized_move_n, d.a.begin(), d.n, OUT);
  READS(uninitialized_fill, ENDS(out2), d.rare);
  READS(uninitialized_fill_n, OUT, d.n, d.rare);
  READS(uninitialized_value_construct, ENDS(out2));
  READS(uninitialized_value_construct_n, OUT, d.n);
  READS(uninitialized_default_construct, ENDS(out2));
  READS(uninitialized_default_construct_n, OUT, d.n);
  READS(destroy, ENDS(out2));
  READS(destroy_n, OUT, d.n);
}

template <class T>
void add_sums(std::vector<Contest>& all) {
  READS(reduce, ENDS(a), d.median, Combine{});
  READS(transform_reduce, ENDS(a), d.median, Combine{}, Doubled<T>{});
  NO_POLICY(accumulate, ENDS(a), d.median, Combine{});
  NO_POLICY(inner_product, ENDS(a), d.twin.begin(), d.median, Combine{}, Combine{});
  READS(count, ENDS(a), d.rare);
  READS(count_if, ENDS(a), IS_LOW);
  READS(inclusive_scan, ENDS(a), OUT, Combine{});
  READS(exclusive_scan, ENDS(a), OUT, d.median, Combine{});
  READS(transform_inclusive_scan, ENDS(a), OUT, Combine{}, Doubled<T>{});
  READS(transform_exclusive_scan, ENDS(a), OUT, d.median, Combine{}, Doubled<T>{});
  NO_POLICY(partial_sum, ENDS(a), OUT, Combine{});
  READS(min_element, ENDS(a));
  READS(max_element, ENDS(a));
  READS(minmax_element, ENDS(a));
}

template <class T>
void add_selections(std::vector<Contest>& all) {
  READS(copy_if, ENDS(a), OUT, IS_LOW);
  CHANGES(remove, ENDS(a), d.rare);
  CHANGES(remove_if, ENDS(a), IS_LOW);
  READS(remove_copy, ENDS(a), OUT, d.rare);
  READS(remove_copy_if, ENDS(a), OUT, IS_LOW);
  CHANGES(unique, ENDS(a));
  READS(unique_copy, ENDS(a), OUT);
  CHANGES(partition, ENDS(a), IS_LOW);
  CHANGES(stable_partition, ENDS(a), IS_LOW);
  READS(partition_copy, ENDS(a), OUT, d.out2.begin(), IS_LOW);
}

template <class T>
void add_searches(std::vector<Contest>& all) {
  READS(find, ENDS(a), d.rare);
  READS(find_if, ENDS(a), IS_RARE);
  READS(find_if_not, ENDS(a), IS_COMMON);
  READS(find_first_of, ENDS(a), ENDS(pattern));
  READS(all_of, ENDS(a), IS_COMMON);
  READS(any_of, ENDS(a), IS_RARE);
  READS(none_of, ENDS(a), IS_RARE);
  READS(adjacent_find, ENDS(a));
  READS(mismatch, ENDS(a), d.twin.begin());
  READS(equal, ENDS(a), d.twin.begin());
  READS(lexicographical_compare, ENDS(a), ENDS(twin));
  READS(search, ENDS(a), ENDS(pattern));
  READS(find_end, ENDS(a), ENDS(pattern));
  READS(search_n, ENDS(a), d.middle / 8 + 2, d.rare);
  READS(is_sorted, ENDS(a));
  READS(is_sorted_until, ENDS(a));
  READS(is_heap, ENDS(heap));
  READS(is_heap_until, ENDS(a));
  READS(is_partitioned, ENDS(a), IS_LOW);
}

template <class T>
void add_orderings(std::vector<Contest>& all) {
  CHANGES(sort, ENDS(a));
  CHANGES(stable_sort, ENDS(a));
  CHANGES(partial_sort, AROUND(a, middle));
  READS(partial_sort_copy, ENDS(a), OUT, OUT + d.middle);
  CHANGES(nth_element, AROUND(a, middle));
  CHANGES(inplace_merge, AROUND(runs, border));
  READS(merge, ENDS(sorted), ENDS(other), OUT);
  READS(includes, ENDS(sorted), ENDS(other));
  READS(set_union, ENDS(sorted), ENDS(other), OUT);
  READS(set_intersection, ENDS(sorted), ENDS(other), OUT);
  READS(set_difference, ENDS(sorted), ENDS(other), OUT);
  READS(set_symmetric_difference, ENDS(sorted), ENDS(other), OUT);
}

// The library has none of these, so they run beside plain loops.
template <class T>
void add_keyed(std::vector<Contest>& all) {
  BY_KEY(true, stable_sort_by_key, ENDS(a), d.out2.begin());
  BY_KEY(true, unique_by_key, ENDS(a), d.out2.begin());
  BY_KEY(false, reduce_by_key, ENDS(sorted), d.a.begin(), d.out2.begin(), OUT);
  BY_KEY(false, inclusive_scan_by_key, ENDS(sorted), d.a.begin(), OUT);
  BY_KEY(false, exclusive_scan_by_key, ENDS(sorted), d.a.begin(), OUT);
  BY_KEY(false, gather, lambdajit::counting_iterator<long>(0), lambdajit::counting_iterator<long>(d.n),
         d.a.begin(), OUT);
  BY_KEY(false, scatter, ENDS(a), lambdajit::counting_iterator<long>(0), OUT);
}

template <class T>
bool add_type(const char* name) {
  std::vector<Contest> all;
  add_maps<T>(all);
  if constexpr (std::is_trivially_copyable_v<T>) add_raw_memory<T>(all);
  add_sums<T>(all);
  add_selections<T>(all);
  add_searches<T>(all);
  add_orderings<T>(all);
  if constexpr (std::is_arithmetic_v<T>) add_keyed<T>(all);
  const auto make = [](Shape shape, std::size_t count) -> std::unique_ptr<Inputs> {
    return std::make_unique<Ranges<T>>(shape, count);
  };
  element_types().push_back({name, make, std::move(all)});
  return true;
}

#define QUOTED(name) #name
#define NAME_OF(type) QUOTED(type)
[[maybe_unused]] const bool is_added = add_type<ELEMENT>(NAME_OF(ELEMENT));

}  // namespace
}  // namespace every_algorithm
