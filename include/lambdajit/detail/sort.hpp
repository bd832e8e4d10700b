// The sort skeleton, which also merges two sorted runs in place.
#pragma once

#include <functional>
#include <optional>

#include "merge_sort.hpp"

namespace lambdajit::detail {

enum class sort_kind { unstable, stable, merge };

template <sort_kind Kind, bool HasPolicy, class First, class Function>
struct sort_kernel {
  First first;
  Function function;

  using value_type = typename std::iterator_traits<First>::value_type;
  static constexpr bool has_plain_values =
      is_plain<value_type> && std::is_same_v<reference_t<First>, value_type&>;

  void step(std::int64_t, void* answer, void* pair) {
    auto* values = static_cast<value_type*>(pair);
    *static_cast<bool*>(answer) = static_cast<bool>(function(values[0], values[1]));
  }
  // As bytes, so that it is plain to the analysis and the same for every type.
  void load(std::int64_t i, void* value, void*) {
    __builtin_memcpy(value, std::addressof(*advanced(first, i)), sizeof(value_type));
  }
  void store(std::int64_t i, void* value, void*) {
    __builtin_memcpy(static_cast<void*>(std::addressof(*advanced(first, i))), value, sizeof(value_type));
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
      sorter->sort();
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

// For a merge, `middle` is the length of the first run.
template <sort_kind Kind, class Context, class First, class Function>
void sort_range(Context context, std::int64_t count, First first, Function function,
                std::int64_t middle = -1) {
  sort_kernel<Kind, Context::policy != lambdajit_no_policy, First, Function> kernel{first,
                                                                                    std::move(function)};
  launch(context, kernel, count, count, &middle);
}

}  // namespace lambdajit::detail
