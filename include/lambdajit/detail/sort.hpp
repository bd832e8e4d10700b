// The sort skeleton, which also merges two sorted runs in place.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "buffer.hpp"
#include "callables.hpp"
#include "in_order.hpp"
#include "merge_sort.hpp"
#include "short_cuts.hpp"

namespace lambdajit::detail {

enum class sort_kind { unstable, stable, merge };

template <sort_kind Kind, bool HasPolicy, class First, class Function>
struct sort_kernel {
  First first;
  Function function;

  using value_type = typename std::iterator_traits<First>::value_type;
  static constexpr bool has_plain_values =
      (is_plain<value_type> && std::is_same_v<reference_t<First>, value_type&>) || zips_plain_values<First>();

  void step(std::int64_t, void* answer, void* pair) {
    auto* values = static_cast<value_type*>(pair);
    *static_cast<bool*>(answer) = static_cast<bool>(function(values[0], values[1]));
  }
  // As bytes, so that it is plain to the analysis and the same for every type.
  void load(std::int64_t i, void* value, void*) {
    if constexpr (zips_plain_values<First>()) {
      ::new (__builtin_memset(value, 0, sizeof(value_type))) value_type(*advanced(first, i));
    } else {
      __builtin_memcpy(value, static_cast<const void*>(std::addressof(*advanced(first, i))),
                       sizeof(value_type));
    }
  }
  void store(std::int64_t i, void* value, void*) {
    if constexpr (zips_plain_values<First>()) {
      *advanced(first, i) = *static_cast<value_type*>(value);
    } else {
      __builtin_memcpy(static_cast<void*>(std::addressof(*advanced(first, i))), value, sizeof(value_type));
    }
  }

  void run_in_library(std::int64_t count, [[maybe_unused]] void* middle) {
    const First last = advanced(first, count);
    // Libraries choose their method by the comparator's type.
    using given = std::conditional_t<std::is_copy_constructible_v<Function>, Function&&,
                                     std::reference_wrapper<Function>>;
    if constexpr (Kind == sort_kind::merge) {
      std::inplace_merge(first, advanced(first, *static_cast<std::int64_t*>(middle)), last,
                         static_cast<given>(function));
    } else if constexpr (Kind == sort_kind::stable) {
      std::stable_sort(first, last, static_cast<given>(function));
    } else {
      std::sort(first, last, static_cast<given>(function));
    }
  }

  void run_in_order(std::int64_t count, void* middle) {
    if constexpr (!HasPolicy || Kind == sort_kind::merge) {
      run_in_library(count, middle);
    } else if (Kind == sort_kind::unstable || count <= short_run) {
      detail::bounded_sort(first, count, function);
    } else {
      run_with_buffer(count, middle, 1, /*may_throw=*/false);
    }
  }

  void run_on_threads(std::int64_t count, void* middle, int threads) {
    run_with_buffer(count, middle, threads, HasPolicy);
  }

  void run_with_buffer(std::int64_t count, [[maybe_unused]] void* middle, int threads,
                       [[maybe_unused]] bool may_throw) {
    std::optional<merge_sorter<First, Function>> sorter;
#if __cpp_exceptions
    try {
      sorter.emplace(first, count, function, threads);
    } catch (const std::bad_alloc&) {
      if (may_throw) throw;
      return run_in_library(count, middle);  // The library's algorithms do without a buffer.
    }
#else
    sorter.emplace(first, count, function, threads);
#endif
    if constexpr (Kind == sort_kind::merge) {
      sorter->merge(*static_cast<std::int64_t*>(middle));
    } else {
      sorter->template sort<Kind == sort_kind::stable || !HasPolicy>();
    }
  }

  static constexpr lambdajit_skeleton skeleton = lambdajit_sort;
  static constexpr std::uint32_t call_flags =
      lambdajit_call_predicate | (Kind != sort_kind::unstable ? std::uint32_t{lambdajit_call_stable} : 0);
  static constexpr const char* not_embedded =
      has_plain_values ? nullptr : "the elements cannot be copied as bytes";
  static constexpr bool changes_itself = !is_callable_on<const Function, First, First>();
  static constexpr lambdajit_element elements[] = {
      {"step", embedded_element<sort_kernel, &sort_kernel::step>},
      {"load", embedded_element<sort_kernel, &sort_kernel::load>},
      {"store", embedded_element<sort_kernel, &sort_kernel::store>},
      {}};
};

// Finishes a sort whose range ascends, or strictly descends, already. On any other it soon gives up.
template <class It, class Less>
bool sort_if_monotonic(It first, std::int64_t count, Less& less) {
  const auto descends = [&](std::int64_t i) {
    return static_cast<bool>(less(*advanced(first, i), *advanced(first, i - 1)));
  };
  const bool is_reversed = descends(1);
  for (std::int64_t i = 2; i < count; ++i) {
    if (descends(i) != is_reversed) return false;
  }
  for (std::int64_t i = 0; is_reversed && i < count / 2; ++i)
    std::iter_swap(advanced(first, i), advanced(first, count - 1 - i));
  return true;
}

// With no policy, nobody can tell how integers came into their usual order.
template <class T, class Less>
inline constexpr bool is_order_of_integers =
    std::is_integral_v<T> && (std::is_same_v<Less, std::less<>> || std::is_same_v<Less, std::less<T>> ||
                              std::is_same_v<Less, std::greater<>> || std::is_same_v<Less, std::greater<T>>);

// Then no sort changes them: there is no NaN, and no two zeros could change places.
template <class It>
bool are_numbers_in_order(It first, std::int64_t count) {
  for (std::int64_t i = 1; i < count; ++i) {
    const value_t<It> before = *advanced(first, i - 1), value = *advanced(first, i);
    if (!(before < value) && (before != value || value == 0)) return false;
  }
  return true;
}

template <sort_kind Kind, class Context, class First, class Function>
void sort_range(Context context, std::int64_t count, First first, Function function);

// Sorts pointers to the elements, which can be copied as bytes. The elements then move only at the end.
template <sort_kind Kind, class Context, class First, class Function>
void sort_by_address(Context context, std::int64_t count, First first, Function function) {
  using element = value_t<First>;
  const buffer<element*> order(count);
  const buffer<element> moved(count);
  const auto for_all = [&](auto visit) {
    const auto on_piece = [&](std::int64_t begin, std::int64_t end) noexcept {
      for (; begin < end; ++begin) visit(begin);
    };
    constexpr std::int64_t size = 4096;
    run_in_pieces(
        context, count, [&] { on_piece(0, count); },
        [&](int threads) {
          for_each_piece(pieces_of(count, size), threads,
                         [&](std::int64_t k) { on_piece(k * size, std::min(count, (k + 1) * size)); });
        });
  };
  for_all([&](std::int64_t i) { order.begin()[i] = std::addressof(*advanced(first, i)); });
  sort_range<Kind>(context, count, order.begin(),
                   wrap<element&, element&>(std::move(function), [](auto& less, element* a, element* b) {
                     return static_cast<bool>(less(*a, *b));
                   }));
  for_all([&](std::int64_t i) {
    __builtin_prefetch(order.begin()[std::min(i + 16, count - 1)], 1);
    ::new (static_cast<void*>(moved.begin() + i)) element(std::move(*order.begin()[i]));
  });
  for_all([&](std::int64_t i) {
    *advanced(first, i) = std::move(moved.begin()[i]);
    moved.begin()[i].~element();
  });
}

template <sort_kind Kind, class Context, class First, class Function>
void sort_range(Context context, std::int64_t count, First first, Function function) {
  constexpr bool has_policy = Context::policy != lambdajit_no_policy;
  using kernel_type = sort_kernel<Kind, has_policy, First, Function>;
  if constexpr (has_policy || (is_contiguous<First>() && is_order_of_integers<value_t<First>, Function>)) {
    if (count > short_run && may_take_short_cut<Context, kernel_type, First, Function>() &&
        run_user_code<Context>([&] { return detail::sort_if_monotonic(first, count, function); }))
      return;
  } else if constexpr (std::is_same_v<Function, std::less<>> && is_built_in<Function, First>) {
    if (count > short_run && may_take_short_cut<Context, kernel_type, First, Function>() &&
        detail::are_numbers_in_order(first, count))
      return;
  }
  if constexpr (is_vouched<Context> && !is_plain<value_t<First>> &&
                std::is_same_v<reference_t<First>, value_t<First>&>) {
    if (constexpr std::int64_t fewest = 2048; count >= fewest) {
      return run_in_parts(context, count, [&](Context part) {
        sort_by_address<Kind>(part, count, first, std::move(function));
      });
    }
  }
  kernel_type kernel{first, std::move(function)};
  std::int64_t no_middle = -1;
  launch(context, kernel, count, count, &no_middle);
}

}  // namespace lambdajit::detail
