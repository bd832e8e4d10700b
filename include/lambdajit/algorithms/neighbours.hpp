// Algorithms that write what follows from each pair of neighbours: unique and adjacent_difference.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "../detail/buffer.hpp"
#include "../detail/in_order.hpp"
#include "../detail/map.hpp"
#include "../detail/select.hpp"
#include "../detail/trivial.hpp"
#include "is_ordered.hpp"

namespace lambdajit {
namespace detail {

// The first element has no neighbour before it, so it is copied as it is. `rest(context, second, pairs, out)`
// gives the number of further elements that it wrote.
template <class Context, class In, class Out, class Rest>
Out copy_first_then(Context context, In first, In last, Out result, Rest rest) {
  const std::int64_t count = length(first, last);
  std::int64_t written = 0;
  run_in_parts(context, count, [&](Context part) {
    if (count == 0) return;
    map(part, 1, first, none{}, result, identity{});
    written = 1 + rest(part, advanced(first, 1), count - 1, advanced(result, 1));
  });
  return advanced(result, written);
}

// What `unique` does after the first element that it drops, which is at `result`.
template <class It, class Differs>
struct unique_kernel : select_kernel<false, It, It, It, It, none, Differs> {
  using base = select_kernel<false, It, It, It, It, none, Differs>;

  void matches(std::int64_t, void* answer, void* pair) {
    auto* values = static_cast<value_t<It>*>(pair);
    *static_cast<bool*>(answer) = !this->function(values[0], values[1]);
  }

  void run_in_order(std::int64_t count, void* total) {
    It kept = advanced(this->result, -1);
    for (It next = this->source; count > 0; --count, (void)++next) {
      if (this->function(*kept, *next)) *++kept = std::move(*next);
    }
    *static_cast<std::int64_t*>(total) = length(this->result, ++kept);
  }

  static constexpr std::uint32_t call_flags = base::call_flags | lambdajit_call_unique;
  static constexpr lambdajit_element elements[] = {
      base::elements[0],
      base::elements[1],
      base::elements[2],
      {"matches", embedded_element<unique_kernel, &unique_kernel::matches>},
      {}};
};

// The library compares with the last element kept. For an equivalence, the element before will do as well.
struct unique_adapter {
  template <class Context, class It, class Equal = std::equal_to<>>
  static It run(Context context, It first, It last, Equal equal = {}) {
    if constexpr (follows_library_steps<Context, It, Equal, It>()) {
      run_in_parts(context, length(first, last), [&](Context part) {
        first = adjacent_find_adapter::run(part, first, last, equal);
        if (first == last) return;
        const It dropped = advanced(first, 1), next = advanced(first, 2);
        auto differs = negated<It, It>(std::move(equal));
        unique_kernel<It, decltype(differs)> kernel{
            {dropped, next, next, dropped, none{}, std::move(differs)}};
        std::int64_t kept = 0;
        launch(part, kernel, length(next, last), length(next, last), &kept);
        first = advanced(dropped, kept);
      });
      return first;
    } else if constexpr (may_reorder<Context, Equal, It>) {
      const It second = advanced(first, first == last ? 0 : 1);
      const std::int64_t pairs = length(second, last);
      auto differs = negated<It, It>(std::move(equal));
      if constexpr (has_plain_elements<It> || zips_plain_values<It>()) {
        return advanced(second, select_in_place(context, pairs, first, second, second, std::move(differs)));
      } else {  // Moving an element changes it, so every comparison comes first.
        std::int64_t kept = 0;
        run_in_parts(context, length(first, last), [&](Context part) {
          const buffer<bool> keeps(pairs);
          map<lambdajit_call_predicate>(part, pairs, first, second, keeps.begin(), std::move(differs));
          bool* const dropped = std::find(keeps.begin(), keeps.end(), false);
          kept = dropped - keeps.begin();
          kept += select_in_place(part, pairs - kept, dropped, none{}, advanced(second, kept), identity{});
        });
        return advanced(second, kept);
      }
    } else {
      return in_order(context, why_not_reorder<Context, It>(), first, last,
                      [&] { return std::unique(first, last, std::move(equal)); });
    }
  }
};

struct unique_copy_adapter {
  template <class Context, class In, class Out, class Equal = std::equal_to<>>
  static Out run(Context context, In first, In last, Out result, Equal equal = {}) {
    const auto in_library = [&] { return std::unique_copy(first, last, result, std::move(equal)); };
    if constexpr (may_reorder<Context, Equal, In> && can_split<Out>) {
      if (writes_over_input<Context>(first, length(first, last), result))
        return in_order(context, may_overlap, first, last, in_library);
      constexpr std::int64_t few = 256;
      if (is_built_in<Equal, In> && length(first, last) <= few && may_use_library<In, Out>())
        return run_user_code<Context>(in_library);
      return copy_first_then(context, first, last, result, [&](Context part, In second, auto pairs, Out out) {
        return select(part, pairs, first, second, second, out, none{}, negated<In, In>(std::move(equal)));
      });
    } else {
      return in_order(context, why_not_reorder<Context, In, Out>(), first, last, in_library);
    }
  }
};

// Only a policy rules out that the output is the input.
struct adjacent_difference_adapter {
  template <class Context, class In, class Out, class Op = std::minus<>>
  static Out run(Context context, In first, In last, Out result, Op op = {}) {
    if constexpr (Context::policy != lambdajit_no_policy && can_jump<In> && can_split<Out>) {
      return copy_first_then(context, first, last, result, [&](Context part, In second, auto pairs, Out out) {
        map(part, pairs, second, first, out, std::move(op));
        return pairs;
      });
    } else if constexpr (Context::policy != lambdajit_no_policy) {
      return in_order(context, why_not_split<In, Out>(), first, last, [&] {
        if (first == last) return result;
        *result = *first;
        for (In before = first; ++result, ++first != last; before = first) *result = op(*first, *before);
        return result;
      });
    } else {
      return in_order(context, why_not_reorder<Context, In, Out>(), first, last,
                      [&] { return std::adjacent_difference(first, last, result, std::move(op)); });
    }
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::unique_adapter, detail::matches_neighbours> unique{};
inline constexpr detail::algorithm<detail::unique_copy_adapter,
                                   detail::source_range<detail::skips<detail::projects<std::equal_to<>>>>>
    unique_copy{};
inline constexpr detail::algorithm<detail::adjacent_difference_adapter, detail::whole> adjacent_difference{};

}  // namespace lambdajit
