// The select skeleton: tests each step once, and packs the values that pass, and perhaps the others, in
// order.
#pragma once

#include <algorithm>
#include <new>
#include <vector>

#include "buffer.hpp"
#include "contiguous.hpp"
#include "iterators.hpp"
#include "pieces.hpp"

namespace lambdajit::detail {

// With `InPlace`, `result` is `source` and the values are moved.
template <bool InPlace, class First, class First2, class Source, class Result, class Rejects, class Function>
struct select_kernel {
  First first;
  First2 first2;
  Source source;
  Result result;
  Rejects rejects;
  Function function;

  using value_type = typename std::iterator_traits<Source>::value_type;
  static constexpr bool has_plain_values =
      zips_plain_values<Source>() ||
      (is_plain<value_type> && std::is_same_v<std::decay_t<reference_t<Source>>, value_type>);

  bool passes(std::int64_t i) {
    First in = advanced(first, i);
    First2 in2 = advanced(first2, i);
    return static_cast<bool>(call_on(function, in, in2));
  }
  void step(std::int64_t i, void* answer, void*) { *static_cast<bool*>(answer) = passes(i); }
  void load(std::int64_t i, void* value, void*) { ::new (value) value_type(*advanced(source, i)); }
  void store(std::int64_t k, void* value, void*) { put(advanced(result, k), value); }
  void reject(std::int64_t k, void* value, void*) {
    if constexpr (!is_none<Rejects>) put(advanced(rejects, k), value);
  }

  template <class Out>
  static void put(Out out, void* value) {
    if constexpr (InPlace || zips_plain_values<Source>()) {
      *out = std::move(*static_cast<value_type*>(value));
    } else {
      *out = static_cast<reference_t<Source>&&>(*static_cast<value_type*>(value));
    }
  }

  // `kept` values have passed before step i.
  void place(std::int64_t i, bool passed, std::int64_t& kept) {
    if (passed) {
      *advanced(result, kept++) = *advanced(source, i);
    } else if constexpr (!is_none<Rejects>) {
      *advanced(rejects, i - kept) = *advanced(source, i);
    }
  }

  void run_in_order(std::int64_t count, void* total) {
    std::int64_t i = 0;
    if constexpr (InPlace) {
      while (i < count && passes(i)) ++i;
    }
    Result out = advanced(result, i);
    Rejects others = rejects;
    for (i += InPlace ? 1 : 0; i < count; ++i) {
      if (!passes(i)) {
        if constexpr (!is_none<Rejects>) *others = *advanced(source, i);
        ++others;
      } else if constexpr (InPlace) {
        *out = std::move(*advanced(source, i));
        ++out;
      } else {
        *out = *advanced(source, i);
        ++out;
      }
    }
    *static_cast<std::int64_t*>(total) = length(result, out);
  }

  // The output may be the input, and then later blocks overwrite this one's values. Any that are not plain
  // come here only under a policy, which rules that out.
  static constexpr bool holds_values = InPlace || has_plain_values;
  struct held {  // So that no buffer is a vector<bool>.
    value_type value;
  };
  struct alignas(64) workspace {
    std::vector<std::conditional_t<holds_values, held, char>>
        buffer;  // The values that pass, or the answers.
    decltype(buffer) rejected;
    std::int64_t kept, kept_before;
  };

  void gather(workspace& own, std::int64_t begin, std::int64_t end) {
    own.buffer.clear();
    own.rejected.clear();
    own.kept = 0;
    for (std::int64_t i = begin; i < end; ++i) {
      const bool passed = passes(i);
      own.kept += passed ? 1 : 0;
      if constexpr (InPlace) {
        if (passed) own.buffer.push_back({value_type(std::move(*advanced(source, i)))});
      } else if constexpr (holds_values) {
        if (passed || !is_none<Rejects>)
          (passed ? own.buffer : own.rejected).push_back({value_type(*advanced(source, i))});
      } else {
        own.buffer.push_back(passed ? 1 : 0);
      }
    }
  }

  void scatter(workspace& own, [[maybe_unused]] std::int64_t i) {
    std::int64_t kept = own.kept_before;
    if constexpr (holds_values) {
      for (held& entry : own.rejected) reject(i++ - kept, std::addressof(entry.value), nullptr);
      for (held& entry : own.buffer) store(kept++, std::addressof(entry.value), nullptr);
    } else {
      for (const char passed : own.buffer) place(i++, passed != 0, kept);
    }
  }

  // Stores every value, and counts only those that pass, so that there is no branch to mispredict.
  std::int64_t pack(value_type* __restrict kept, [[maybe_unused]] value_type* __restrict rejected,
                    std::int64_t begin, std::int64_t end) {
    std::int64_t count = 0;
    for (std::int64_t i = begin; i < end; ++i) {
      const bool passed = passes(i);
      load(i, kept + count, nullptr);
      if constexpr (!is_none<Rejects>) load(i, rejected + (i - begin - count), nullptr);
      count += passed ? 1 : 0;
    }
    return count;
  }

  void select_by_packing(std::int64_t count, std::int64_t block, int threads, std::int64_t& total) {
    struct alignas(64) tallies {
      std::int64_t kept, kept_before;
    };
    const std::int64_t stride = is_none<Rejects> ? block : 2 * block;
    const detail::buffer<value_type> values(threads * stride);
    std::vector<tallies> each(threads);
    chain_blocks(count, block, threads,
                 [&](lambdajit_phase phase, int thread, std::int64_t begin, std::int64_t end) {
                   value_type* const kept = values.begin() + thread * stride;
                   tallies& own = each[thread];
                   if (phase == lambdajit_gather) {
                     own.kept = pack(kept, kept + block, begin, end);
                   } else if (phase == lambdajit_advance) {
                     own.kept_before = std::exchange(total, total + own.kept);
                   } else {
                     const tallies found = own;
                     for (std::int64_t k = 0; k < found.kept; ++k)
                       store(found.kept_before + k, kept + k, nullptr);
                     for (std::int64_t k = 0; !is_none<Rejects> && k < end - begin - found.kept; ++k)
                       reject(begin - found.kept_before + k, kept + block + k, nullptr);
                   }
                 });
  }

  void run_on_threads(std::int64_t count, void* total, int threads) {
    const std::int64_t block = std::min<std::int64_t>(pieces_of(count, 4 * threads), 8192);
    if constexpr (has_plain_values && is_contiguous<Source>() && sizeof(value_type) <= 16) {
      select_by_packing(count, block, threads, *static_cast<std::int64_t*>(total));
    } else {
      select_by_gathering(count, block, threads, *static_cast<std::int64_t*>(total));
    }
  }

  void select_by_gathering(std::int64_t count, std::int64_t block, int threads, std::int64_t& kept) {
    std::vector<workspace> workspaces(threads);
    for (workspace& each : workspaces) {
      each.buffer.reserve(block);
      if constexpr (holds_values && !is_none<Rejects>) each.rejected.reserve(block);
    }
    chain_blocks(count, block, threads,
                 [&](lambdajit_phase phase, int thread, std::int64_t begin, std::int64_t end) {
                   workspace& own = workspaces[thread];
                   if (phase == lambdajit_gather) return gather(own, begin, end);
                   if (phase == lambdajit_scatter) return scatter(own, begin);
                   own.kept_before = std::exchange(kept, kept + own.kept);
                 });
  }

  static constexpr lambdajit_skeleton skeleton = lambdajit_select;
  static constexpr std::uint32_t call_flags = lambdajit_call_predicate;
  static constexpr const char* not_embedded =
      has_plain_values ? nullptr : "the elements cannot be copied as bytes";
  static constexpr bool changes_itself = !is_callable_on<const Function, First, First2>();
  static constexpr lambdajit_element elements[] = {
      {"step", embedded_element<select_kernel, &select_kernel::step>},
      {"load", embedded_element<select_kernel, &select_kernel::load>},
      {"store", embedded_element<select_kernel, &select_kernel::store>},
      is_none<Rejects> ? lambdajit_element{}
                       : lambdajit_element{"reject", embedded_element<select_kernel, &select_kernel::reject>},
      {}};
};

// Whether a call with no policy is made of a search and a select whose own code takes the library's steps.
template <class Context, class It, class Predicate, class It2 = none>
constexpr bool follows_library_steps() {
#ifdef __GLIBCXX__
  if constexpr (Context::policy == lambdajit_no_policy && is_contiguous<It>()) {
    if constexpr (has_plain_elements<It> && std::is_copy_constructible_v<Predicate>)
      return is_callable_on<const Predicate, It, It2>();
  }
#endif
  return false;
}

// Step i passes if `function(first[i], first2[i])`; then `source[i]` goes to `result`, else to `rejects`.
// `first2` and `rejects` may be `none`. Gives the number that passed.
template <class Context, class First, class First2, class Source, class Result, class Rejects, class Function>
std::int64_t select(Context context, std::int64_t count, First first, First2 first2, Source source,
                    Result result, Rejects rejects, Function function) {
  select_kernel<false, First, First2, Source, Result, Rejects, Function> kernel{
      first, first2, source, result, rejects, std::move(function)};
  std::int64_t kept = 0;
  launch(context, kernel, count, count, &kept);
  return kept;
}

// Moves the values that pass to the front of `source`. Of that range, the test may read element i, and also
// element i - 1 if moving it leaves it unchanged.
template <class Context, class First, class First2, class Source, class Function>
std::int64_t select_in_place(Context context, std::int64_t count, First first, First2 first2, Source source,
                             Function function) {
  select_kernel<true, First, First2, Source, Source, none, Function> kernel{
      first, first2, source, source, none{}, std::move(function)};
  std::int64_t kept = 0;
  launch(context, kernel, count, count, &kept);
  return kept;
}

}  // namespace lambdajit::detail
