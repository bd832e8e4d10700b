// Runs of equal keys, as a scan sees them. Its value says what the last run sums to so far, and how many have
// ended before that.
#pragma once

#include "../counting_iterator.hpp"
#include "scan.hpp"

namespace lambdajit::detail {

template <class T>
struct run_so_far {
  T sum;
  std::int64_t ends;  // Twice the number of earlier runs, and one more if this one has ended too.

  bool has_ended() const { return (ends & 1) != 0; }
  std::int64_t number() const { return ends >> 1; }
};

template <class T, class Op>
inline constexpr bool is_integer_arithmetic =
    std::is_integral_v<T> && !std::is_same_v<T, bool> &&
    (is_transparent_arithmetic<Op> || std::is_same_v<Op, std::plus<T>>);

template <class T, class Op>
struct join_runs {
  mutable Op op;

  run_so_far<T> operator()(const run_so_far<T>& a, const run_so_far<T>& b) const {
    const std::int64_t ends = a.ends + (a.ends & 1) + b.ends;
    const bool starts_anew = ((a.ends & 1) | (b.ends >> 1)) != 0;
    if constexpr (is_integer_arithmetic<T, Op>) {  // A part of a sum may overflow where the whole does not.
      using bits = std::common_type_t<std::make_unsigned_t<T>, unsigned>;
      const std::conditional_t<is_transparent_arithmetic<Op>, Op, std::plus<>> wrapping;
      const auto both = static_cast<T>(wrapping(static_cast<bits>(a.sum), static_cast<bits>(b.sum)));
      return {starts_anew ? b.sum : both, ends};
    } else {
      return {starts_anew ? b.sum : static_cast<T>(op(a.sum, b.sum)), ends};
    }
  }
};

template <class Keys, class Equal>
struct run_ends {
  Keys keys;
  std::int64_t last;
  mutable Equal function;

  bool operator()(std::int64_t i) const {
    return i >= last || !static_cast<bool>(function(*advanced(keys, i), *advanced(keys, i + 1)));
  }
};

// An output whose element i calls `store(i, run)`.
template <class Store>
struct run_sink {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = void;
  using difference_type = std::int64_t;
  using pointer = void;
  using reference = void;
  struct place {
    const run_sink& sink;
    template <class T>
    void operator=(const run_so_far<T>& run) const {  // NOLINT(misc-unconventional-assign-operator)
      sink.store(sink.at, run);
    }
  };
  Store store;
  std::int64_t at = 0;

  place operator*() const { return {*this}; }
  run_sink& operator++() { return ++at, *this; }
  run_sink operator+(std::int64_t count) const { return {store, at + count}; }
};

// In order, a run at a time: the count of ends then needs no arithmetic.
template <std::uint32_t Flags, class T, class Op, class Make, class Store>
struct runs_kernel : scan_kernel<Flags, run_so_far<T>, counting_iterator<std::int64_t>, run_sink<Store>,
                                 join_runs<T, Op>, Make> {
  void run_in_order(std::int64_t count, [[maybe_unused]] void* init) {
    const auto add = [&](T& sum, T& value) {
      sum = this->op({std::move(sum), 0}, {std::move(value), 0}).sum;
    };
    // As locals, no store can reach them.
    const Store store = std::move(this->result.store);
    Make make = std::move(this->function);
    if constexpr ((Flags & lambdajit_call_exclusive) != 0) {
      run_so_far<T> before = *static_cast<run_so_far<T>*>(init);
      for (std::int64_t i = 0; i < count; ++i) {
        run_so_far<T> next = make(i);
        store(i, before);
        if (next.ends == 0) {
          add(before.sum, next.sum);
        } else {
          before.sum = std::move(next.sum);
        }
      }
    } else {
      for (std::int64_t i = 0, ends = 0; i < count; ++i, ends += 2) {
        run_so_far<T> run = make(i);
        while (!run.has_ended()) {
          run.ends = ends;
          store(i, run);
          run_so_far<T> next = make(++i);
          add(run.sum, next.sum);
          run.ends = next.ends;
        }
        run.ends = ends + 1;
        store(i, run);
      }
    }
  }
};

template <std::uint32_t Flags, class T, class Context, class Op, class Make, class Store>
void scan_runs(Context context, std::int64_t count, run_so_far<T>* init, Op op, Make make, Store store) {
  constexpr std::uint32_t flags =
      Flags | (is_integer_arithmetic<T, Op> ? std::uint32_t{lambdajit_call_associative} : 0) |
      (alignof(T) <= 8 ? std::uint32_t{lambdajit_call_runs} : 0);
  runs_kernel<flags, T, Op, Make, Store> kernel{
      {counting_iterator<std::int64_t>(0), {std::move(store)}, {std::move(op)}, std::move(make)}};
  launch(context, kernel, count, count, init);
}

}  // namespace lambdajit::detail
