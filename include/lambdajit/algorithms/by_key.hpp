// Thrust's algorithms on a range of keys and a range of values.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "../detail/keyed_ranges.hpp"
#include "../detail/segments.hpp"
#include "../zip_iterator.hpp"
#include "neighbours.hpp"
#include "sort.hpp"

namespace lambdajit {
namespace detail {

template <class Keys, class Function>
auto on_keys(Function function) {
  return wrap<reference_t<Keys>, reference_t<Keys>>(std::move(function), [](auto& test, auto&& a, auto&& b) {
    return static_cast<bool>(test(std::get<0>(a), std::get<0>(b)));
  });
}

template <class... Its>
constexpr void require_random_access() {
  static_assert(can_split<Its...>,
                "the algorithms by key need random-access iterators, and none of a vector<bool>");
}

// Both are stable, which leaves one right result, and so needs no policy.
struct sort_by_key_adapter {
  template <class Context, class Keys, class Values, class Less = std::less<>>
  static void run(Context context, Keys first, Keys last, Values values, Less less = {}) {
    require_random_access<Keys, Values>();
    sort_range<sort_kind::stable>(context, length(first, last), make_zip_iterator(first, values),
                                  on_keys<Keys>(std::move(less)));
  }
};

struct unique_by_key_adapter {
  template <class Context, class Keys, class Values, class Equal = std::equal_to<>>
  static std::pair<Keys, Values> run(Context context, Keys first, Keys last, Values values,
                                     Equal equal = {}) {
    require_random_access<Keys, Values>();
    const auto pairs = make_zip_iterator(first, values);
    const std::int64_t kept =
        unique_adapter::run(context, pairs, pairs + length(first, last), on_keys<Keys>(std::move(equal))) -
        pairs;
    return {advanced(first, kept), advanced(values, kept)};
  }
};

// A scan may write over its keys, which its neighbours have yet to read. Calls `code(keys)` with some that
// last.
template <class Keys, class Out, class Code>
void with_lasting_keys(Keys first, Keys last, [[maybe_unused]] Out result, Code code) {
  if constexpr (is_contiguous<Keys>() && is_contiguous<Out>()) {
    if (static_cast<const void*>(pointer_of(first)) == pointer_of(result)) {
      const std::vector<value_t<Keys>> copy(first, last);
      return code(copy.begin());
    }
  } else if constexpr (std::is_same_v<Keys, Out>) {
    if (first == result) {
      const std::vector<value_t<Keys>> copy(first, last);
      return code(copy.begin());
    }
  }
  code(first);
}

template <class T, class Keys, class Values, class Equal>
auto runs_of(Keys keys, std::int64_t count, Values values, Equal equal) {
  return [values, ends = run_ends<Keys, Equal>{keys, count - 1, std::move(equal)}](std::int64_t i) {
    return run_so_far<T>{static_cast<T>(*advanced(values, i)), ends(i) ? 1 : 0};
  };
}

template <class Out>
auto stores_sums(Out result) {
  return [result](std::int64_t i, const auto& run) { *advanced(result, i) = run.sum; };
}

struct inclusive_scan_by_key_adapter {
  template <class Context, class Keys, class Values, class Out, class Equal = std::equal_to<>,
            class Op = std::plus<>>
  static Out run(Context context, Keys first, Keys last, Values values, Out result, Equal equal = {},
                 Op op = {}) {
    require_random_access<Keys, Values, Out>();
    using T = value_t<Values>;
    const std::int64_t count = length(first, last);
    with_lasting_keys(first, last, result, [&](auto keys) {
      scan_runs<0, T>(context, count, nullptr, op, runs_of<T>(keys, count, values, equal),
                      stores_sums(result));
    });
    return advanced(result, count);
  }
};

struct exclusive_scan_by_key_adapter {
  template <class Context, class Keys, class Values, class Out, class T = value_t<Values>,
            class Equal = std::equal_to<>, class Op = std::plus<>>
  static Out run(Context context, Keys first, Keys last, Values values, Out result, T init = {},
                 Equal equal = {}, Op op = {}) {
    require_random_access<Keys, Values, Out>();
    const std::int64_t count = length(first, last);
    with_lasting_keys(first, last, result, [&](auto keys) {
      // The last value of a run is in no sum. The next run's start takes its place.
      auto make = [values, init,
                   ends = run_ends<decltype(keys), Equal>{keys, count - 1, equal}](std::int64_t i) {
        return ends(i) ? run_so_far<T>{init, 2} : run_so_far<T>{static_cast<T>(*advanced(values, i)), 0};
      };
      run_so_far<T> start{init, 0};
      scan_runs<lambdajit_call_exclusive, T>(context, count, &start, op, std::move(make),
                                             stores_sums(result));
    });
    return advanced(result, count);
  }
};

struct reduce_by_key_adapter {
  template <class Context, class Keys, class Values, class KeysOut, class Out, class Equal = std::equal_to<>,
            class Op = std::plus<>>
  static std::pair<KeysOut, Out> run(Context context, Keys first, Keys last, Values values, KeysOut keys_out,
                                     Out result, Equal equal = {}, Op op = {}) {
    require_random_access<Keys, Values, KeysOut, Out>();
    using T = value_t<Values>;
    const std::int64_t count = length(first, last);
    std::int64_t runs = 0;
    auto store = [=, total = &runs](std::int64_t i, const run_so_far<T>& run) {
      if (i == 0) *advanced(keys_out, 0) = *advanced(first, 0);
      if (!run.has_ended()) return;
      // It is no larger anyway, but this tells the proof so.
      const auto place = static_cast<std::int64_t>(std::min<std::uint64_t>(run.number(), i));
      *advanced(result, place) = run.sum;
      if (i < count - 1) {
        *advanced(keys_out, place + 1) = *advanced(first, i + 1);
      } else {
        *total = place + 1;
      }
    };
    scan_runs<lambdajit_call_packs, T>(context, count, nullptr, std::move(op),
                                       runs_of<T>(first, count, values, std::move(equal)), std::move(store));
    return {advanced(keys_out, runs), advanced(result, runs)};
  }
};

// The outputs need only be as long as there are runs.
struct reduce_by_key_range_form {
  template <class Call, class Keys, class Values, class KeysOut, class Out, class Equal = std::equal_to<>,
            class... Op>
  static auto run(Call call, Keys&& keys, Values&& values, KeysOut&& keys_out, Out&& result, Equal equal = {},
                  Op... op) {
    const auto ends = ends_of(keys);
    const std::int64_t count = length(ends.first, ends.second);
    const std::int64_t room = std::min(known_length(keys_out), known_length(result));
    const run_ends<std::decay_t<decltype(ends.first)>, Equal> is_end{ends.first, count - 1, equal};
    if (room < count &&
        room < std::count_if(counting_iterator<std::int64_t>(0), counting_iterator(count), is_end))
      fail("reduce_by_key was given an output that is shorter than the number of runs");
    return beside_keys<1>::run(call, keys, values, start_of(keys_out), start_of(result), std::move(equal),
                               std::move(op)...);
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::sort_by_key_adapter, detail::beside_keys<1>> sort_by_key{},
    stable_sort_by_key{};
inline constexpr detail::algorithm<detail::unique_by_key_adapter, detail::beside_keys<1>> unique_by_key{};
inline constexpr detail::algorithm<detail::inclusive_scan_by_key_adapter, detail::beside_keys<2>>
    inclusive_scan_by_key{};
inline constexpr detail::algorithm<detail::exclusive_scan_by_key_adapter, detail::beside_keys<2>>
    exclusive_scan_by_key{};
inline constexpr detail::algorithm<detail::reduce_by_key_adapter, detail::reduce_by_key_range_form>
    reduce_by_key{};

}  // namespace lambdajit
