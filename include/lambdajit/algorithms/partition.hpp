// partition_copy, stable_partition and partition.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "../detail/buffer.hpp"
#include "../detail/select.hpp"
#include "../detail/short_cuts.hpp"
#include "find.hpp"
#include "memory.hpp"
#include "reorder.hpp"

namespace lambdajit {
namespace detail {

struct partition_copy_adapter {
  template <class Context, class In, class Out, class Out2, class Predicate>
  static std::pair<Out, Out2> run(Context context, In first, In last, Out passed, Out2 failed,
                                  Predicate predicate) {
    if constexpr (can_jump<In> && can_split<Out, Out2>) {
      const std::int64_t count = length(first, last);
      const std::int64_t kept =
          select(context, count, first, none{}, first, passed, failed, std::move(predicate));
      return {advanced(passed, kept), advanced(failed, count - kept)};
    } else {
      return in_order(context, why_not_split<In, Out, Out2>(), first, last,
                      [&] { return std::partition_copy(first, last, passed, failed, std::move(predicate)); });
    }
  }
};

// Passes over the elements at the front that are in place, and gives whether all the others fail. Both
// searches end at once on a range that is far from partitioned.
template <class Context, class It, class Predicate>
bool skip_partitioned([[maybe_unused]] Context context, [[maybe_unused]] It& first, [[maybe_unused]] It last,
                      [[maybe_unused]] const Predicate& predicate) {
  if constexpr (std::is_copy_constructible_v<Predicate>) {
    if (!may_use_library<It>()) return false;
    const auto first_that = [&](bool passes, It from) {
      return find_if_adapter::run(context, from, last,
                                  wrap<reference_t<It>>(predicate, [passes](auto& test, auto&& element) {
                                    return static_cast<bool>(test(element)) == passes;
                                  }));
    };
    first = first_that(false, first);
    return first == last || first_that(true, advanced(first, 1)) == last;
  }
  return false;
}

// Moves the elements out, and selects them back in: those that pass from the front, the others from the back.
struct stable_partition_adapter {
  template <class It>
  struct restorer {  // For when the select finds no memory, which is before it moves anything.
    const buffer<value_t<It>>* values;
    It first;
    ~restorer() {
      if (values != nullptr) std::move(values->begin(), values->end(), first);
    }
  };

  // From the first failure on, those that pass move forward, and the others wait in a buffer.
  template <class Context, class It, class Predicate>
  static It in_librarys_steps(Context context, It first, It last, Predicate predicate) {
    using T = value_t<It>;
    run_in_parts(context, length(first, last), [&](Context part) {
      first = find_if_not_adapter::run(part, first, last, predicate);
      if (first == last) return;
      const std::int64_t count = length(first, last);
      const spare_room<T> failed(count);
      if (failed.data == nullptr) {
        const It border = std::stable_partition(advanced(first, 1), last, std::move(predicate));
        first = std::rotate(first, advanced(first, 1), border);
        return;
      }
      *failed.data = *first;
      const It next = advanced(first, 1);
      const std::int64_t kept =
          select(part, count - 1, next, none{}, next, first, failed.data + 1, std::move(predicate));
      first = advanced(first, kept);
      copy_n_adapter::run(part, failed.data, count - kept, first);
    });
    return first;
  }

  template <class Context, class It, class Predicate>
  static It run(Context context, It first, It last, Predicate predicate) {
    if constexpr (is_vouched<Context> && can_split<It> && std::is_invocable_v<Predicate&, value_t<It>&>) {
      if (skip_partitioned(context, first, last, predicate)) return first;
      const std::int64_t count = length(first, last);
      std::int64_t kept = 0;
      run_in_parts(context, count, [&](Context part) {
        buffer<value_t<It>> values(count);
        uninitialized_move_adapter::run(part, first, last, values.begin());
        values.mark_filled();
        restorer<It> guard{&values, first};
        kept = select(part, count, values.begin(), none{}, std::make_move_iterator(values.begin()), first,
                      backwards<It>{last}, std::move(predicate));
        guard.values = nullptr;
        reverse_adapter::run(part, advanced(first, kept), last);
      });
      return advanced(first, kept);
    } else if constexpr (follows_library_steps<Context, It, Predicate>()) {
      return in_librarys_steps(context, first, last, std::move(predicate));
    } else {
      return in_order(context, why_not_reorder<Context, It>(), first, last,
                      [&] { return std::stable_partition(first, last, std::move(predicate)); });
    }
  }
};

// Selects a block at a time into buffers that stay in the cache, so the extra memory has a fixed limit.
template <class Context, class It, class Predicate>
std::int64_t partition_by_blocks(Context context, It first, std::int64_t count, const Predicate& predicate) {
  using T = value_t<It>;
  constexpr std::int64_t block_bytes = 1 << 20;
  const std::int64_t block = std::min(count, pieces_of(block_bytes, sizeof(T)));
  const buffer<T> passed(block), failed(block);
  std::int64_t border = 0;
  for (std::int64_t begin = 0; begin < count; begin += block) {
    const std::int64_t size = std::min(block, count - begin);
    const It from = advanced(first, begin);
    const std::int64_t kept =
        select(context, size, from, none{}, from, passed.begin(), failed.begin(), predicate);
    // Earlier failures make room for those that have now passed.
    const std::int64_t evicted = std::min(kept, begin - border);
    copy_n_adapter::run(context, advanced(first, border), evicted, advanced(from, kept - evicted));
    copy_n_adapter::run(context, passed.begin(), kept, advanced(first, border));
    copy_n_adapter::run(context, failed.begin(), size - kept, advanced(from, kept));
    border += kept;
  }
  return border;
}

// Needs only swaps. Each piece is partitioned alone; then its passes trade places with earlier failures.
template <class It, class Predicate>
std::int64_t partition_by_swaps(It first, std::int64_t count, Predicate& predicate, int threads) {
  const std::int64_t size = pieces_of(count, 4 * threads);
  std::vector<std::int64_t> kept(static_cast<std::size_t>(pieces_of(count, size)));
  for_each_piece(pieces_of(count, size), threads, [&](std::int64_t piece) {
    const It from = advanced(first, piece * size);
    const It to = advanced(from, std::min(size, count - piece * size));
    kept.data()[piece] = length(from, std::partition(from, to, std::ref(predicate)));
  });
  std::int64_t border = 0;
  std::int64_t begin = 0;
  for (const std::int64_t passes : kept) {
    const std::int64_t swaps = std::min(passes, begin - border);
    constexpr std::int64_t share = 4096;
    for_each_piece(pieces_of(swaps, share), threads, [&](std::int64_t piece) {
      const It failures = advanced(first, border + piece * share);
      std::swap_ranges(failures, advanced(failures, std::min(share, swaps - piece * share)),
                       advanced(first, begin + passes - swaps + piece * share));
    });
    border += passes;
    begin += size;
  }
  return border;
}

struct partition_adapter {
  template <class Context, class It, class Predicate>
  static It run(Context context, It first, It last, Predicate predicate) {
    if constexpr (is_vouched<Context> && can_split<It>) {
      std::int64_t count = length(first, last), kept = 0;
      if constexpr (has_plain_elements<It> && std::is_copy_constructible_v<Predicate>) {
        using kernel_type = select_kernel<false, It, none, It, value_t<It>*, value_t<It>*, Predicate>;
        // On one thread, buffers and copies gain nothing.
        if (would_run_inline<Context, kernel_type>(count))
          return run_user_code<Context>([&] { return std::partition(first, last, std::ref(predicate)); });
        if (skip_partitioned(context, first, last, predicate)) return first;
        count = length(first, last);
        run_in_parts(context, count,
                     [&](Context part) { kept = partition_by_blocks(part, first, count, predicate); });
      } else {
        run_in_pieces(
            context, count, [&] { kept = length(first, std::partition(first, last, std::ref(predicate))); },
            [&](int threads) { kept = detail::partition_by_swaps(first, count, predicate, threads); });
      }
      return advanced(first, kept);
    } else {
      return in_order(context, why_not_reorder<Context, It>(), first, last,
                      [&] { return std::partition(first, last, std::move(predicate)); });
    }
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::partition_adapter, detail::tests_each> partition{};
inline constexpr detail::algorithm<detail::stable_partition_adapter, detail::tests_each> stable_partition{};
inline constexpr detail::algorithm<detail::partition_copy_adapter,
                                   detail::source_range<detail::skips<detail::skips<detail::applies>>>>
    partition_copy{};

}  // namespace lambdajit
