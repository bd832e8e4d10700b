// reverse, rotate and shift.
#pragma once

#include <algorithm>
#include <utility>

#include "../detail/buffer.hpp"
#include "../detail/pieces.hpp"
#include "../detail/short_cuts.hpp"
#include "copy.hpp"

namespace lambdajit {
namespace detail {

struct reverse_adapter {
  template <class Context, class It>
  static void run(Context context, It first, It last) {
    if constexpr (can_split<It>) {
      map(context, length(first, last) / 2, first, backwards<It>{last}, none{}, swap_elements{});
    } else {
      in_order(context, why_not_split<It>(), first, last, [&] { std::reverse(first, last); });
    }
  }
};

// Gives iterators, since an element that is only read may lie within its iterator and end with it.
template <class It>
struct places_backwards {
  using difference_type = std::int64_t;
  using iterator_category = std::random_access_iterator_tag;
  using value_type = It;
  using pointer = void;
  using reference = It;
  It end;
  It operator*() const { return advanced(end, -1); }
  places_backwards& operator++() { return *this = *this + 1; }
  places_backwards operator+(difference_type count) const { return {advanced(end, -count)}; }
};

struct reverse_copy_adapter {
  template <class Context, class In, class Out>
  static Out run(Context context, In first, In last, Out result) {
    if constexpr (can_jump<In> && can_split<Out>) {
      const std::int64_t count = length(first, last);
      map(context, count, places_backwards<In>{last}, result, none{},
          [](In from, auto&& to) { std::forward<decltype(to)>(to) = *from; });
      return advanced(result, count);
    } else {
      return in_order(context, why_not_split<In, Out>(), first, last,
                      [&] { return std::reverse_copy(first, last, result); });
    }
  }
};

// Puts the `right` elements before the `left` ones, on this thread.
template <class It>
void rotate_inline(It first, std::int64_t left, std::int64_t right) {
  if constexpr (is_contiguous<It>() && has_plain_elements<It>) {
    // A short side waits here while the other moves in one go.
    char waiting[1024];
    const auto left_size = static_cast<std::size_t>(left) * sizeof(value_t<It>);
    const auto right_size = static_cast<std::size_t>(right) * sizeof(value_t<It>);
    char* const bytes = reinterpret_cast<char*>(std::addressof(*first));
    if (left_size <= std::min(right_size, sizeof waiting)) {
      __builtin_memcpy(waiting, bytes, left_size);
      __builtin_memmove(bytes, bytes + left_size, right_size);
      __builtin_memcpy(bytes + right_size, waiting, left_size);
      return;
    }
    if (right_size <= sizeof waiting) {
      __builtin_memcpy(waiting, bytes + left_size, right_size);
      __builtin_memmove(bytes + right_size, bytes, left_size);
      __builtin_memcpy(bytes, waiting, right_size);
      return;
    }
  }
  std::rotate(first, advanced(first, left), advanced(first, left + right));
}

// Swaps the shorter side into its place for as long as that is a good share of the work. Reversals, which can
// be shared out however short a side is, store every element twice.
template <class Context, class It>
void rotate_sides(Context context, It first, std::int64_t left, std::int64_t right) {
  using swap_kernel = map_kernel<It, It, none, swap_elements>;
  using reverse_kernel = map_kernel<It, backwards<It>, none, swap_elements>;
  const auto may_run_inline = [] {
    return may_take_short_cut<Context, swap_kernel, It, swap_elements>() ||
           may_take_short_cut<Context, reverse_kernel, It, swap_elements>();
  };
  const std::int64_t good_share = std::max<std::int64_t>((left + right) / 16, may_run_inline() ? 1024 : 1);
  std::int64_t begin = 0;
  while (std::min(left, right) >= good_share) {
    const std::int64_t shorter = std::min(left, right), middle = begin + left;
    map(context, shorter, advanced(first, middle - shorter), advanced(first, middle), none{},
        swap_elements{});
    if (left <= right) {
      begin += shorter, right -= shorter;
    } else {
      left -= shorter;
    }
  }
  if (left == 0 || right == 0) return;
  const It from = advanced(first, begin), middle = advanced(from, left), to = advanced(middle, right);
  if constexpr (is_contiguous<It>() || is_segmented<It>) {
    if (may_run_inline()) return run_user_code<Context>([&] { detail::rotate_inline(from, left, right); });
  }
  reverse_adapter::run(context, from, middle);
  reverse_adapter::run(context, middle, to);
  reverse_adapter::run(context, from, to);
}

struct rotate_adapter {
  template <class Context, class It>
  static It run(Context context, It first, It middle, It last) {
    if constexpr (may_reorder<Context, std::equal_to<>, It>) {
      run_in_parts(context, length(first, last), [&](Context part) {
        detail::rotate_sides(part, first, length(first, middle), length(middle, last));
      });
      return advanced(first, length(middle, last));
    } else {
      return in_order(context, why_not_reorder<Context, It>(), first, last,
                      [&] { return std::rotate(first, middle, last); });
    }
  }
};

struct rotate_copy_adapter {
  template <class Context, class In, class Out>
  static Out run(Context context, In first, In middle, In last, Out result) {
    if constexpr (can_jump<In> && can_split<Out>) {
      run_in_parts(context, length(first, last), [&](Context part) {
        result = copy_adapter::run(part, first, middle, copy_adapter::run(part, middle, last, result));
      });
      return result;
    } else {
      return in_order(context, why_not_split<In, Out>(), first, last,
                      [&] { return std::rotate_copy(first, middle, last, result); });
    }
  }
};

#ifdef __cpp_lib_shift
// Only `distance` elements at a time can move independently. Gives false if that makes too many rounds.
template <bool Rightwards, class Context, class It>
bool shift_in_rounds(Context context, It first, std::int64_t count, std::int64_t distance) {
  constexpr std::int64_t most_rounds = 16;
  if (distance <= 0 || distance >= count || count / distance > most_rounds) return false;
  // Such short rounds are not worth a call each.
  if (distance < 16 &&
      may_take_short_cut<Context, map_kernel<It, It, none, move_element>, It, move_element>())
    return false;
  run_in_parts(context, count, [&](Context part) {
    for (std::int64_t done = distance; done < count; done += distance) {
      const std::int64_t size = std::min(distance, count - done);
      if constexpr (!Rightwards) {
        map(part, size, advanced(first, done), advanced(first, done - distance), none{}, move_element{});
      } else if constexpr (copies_as_bytes<It, It>()) {  // Forwards is faster, and the order cannot show.
        const It from = advanced(first, count - done - size);
        map(part, size, from, advanced(from, distance), none{}, move_element{});
      } else {
        const backwards<It> from{advanced(first, count - done)};
        map(part, size, from, advanced(from, -distance), none{}, move_element{});
      }
    }
  });
  return true;
}

template <class It>
constexpr const char* why_not_shift() {
  return can_split<It> ? "each element takes the place of a near one, which has to move first"
                       : why_not_split<It>();
}

struct shift_left_adapter {
  template <class Context, class It>
  static It run(Context context, It first, It last, difference_t<It> distance) {
    if constexpr (is_trivial_call<Context, It>) {
      if (is_unwatched()) return std::shift_left(first, last, distance);
    }
    if constexpr (can_split<It>) {
      if (shift_in_rounds<false>(context, first, length(first, last), distance))
        return advanced(last, -distance);
    }
    return in_order(context, why_not_shift<It>(), first, last,
                    [&] { return std::shift_left(first, last, distance); });
  }
};

struct shift_right_adapter {
  template <class Context, class It>
  static It run(Context context, It first, It last, difference_t<It> distance) {
    if constexpr (is_trivial_call<Context, It>) {
      if (is_unwatched()) return std::shift_right(first, last, distance);
    }
    if constexpr (can_split<It>) {
      if (shift_in_rounds<true>(context, first, length(first, last), distance)) {
        return advanced(first, distance);
      }
    }
    return in_order(context, why_not_shift<It>(), first, last,
                    [&] { return std::shift_right(first, last, distance); });
  }
};
#endif

}  // namespace detail

inline constexpr detail::algorithm<detail::reverse_adapter, detail::whole> reverse{};
inline constexpr detail::algorithm<detail::reverse_copy_adapter, detail::whole> reverse_copy{};
inline constexpr detail::algorithm<detail::rotate_adapter, detail::around_middle<detail::as_given>> rotate{};
inline constexpr detail::algorithm<detail::rotate_copy_adapter, detail::around_middle<detail::as_given>>
    rotate_copy{};
#ifdef __cpp_lib_shift
inline constexpr detail::algorithm<detail::shift_left_adapter, detail::one_range<detail::as_given>>
    shift_left{};
inline constexpr detail::algorithm<detail::shift_right_adapter, detail::one_range<detail::as_given>>
    shift_right{};
#endif

}  // namespace lambdajit
