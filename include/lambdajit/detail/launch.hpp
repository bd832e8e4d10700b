// Runs a kernel: inline if the call is small, otherwise through the runtime.
//
// A kernel is the arguments of one call as a struct, with
//   skeleton, elements     its kind, and the functions of one step that the plugin embeds
//   changes_itself         whether running it may change the callable
//   run(begin, end, ...)   the ahead-of-time code of a map or a reduction
//   run_in_order, run_on_threads   that of any other skeleton
#pragma once

#include <cstdint>
#include <new>
#include <tuple>
#include <type_traits>
#include <utility>

#include "../abi.hpp"
#include "../error.hpp"
#include "algorithm.hpp"

namespace lambdajit::detail {

template <class T>
inline constexpr bool is_bitwise =
    std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T>;

// Whether assigning one is copying its bytes. It is so for pairs and tuples of such types, though they do not
// say so.
template <class T>
inline constexpr bool is_plain = std::is_trivially_copyable_v<T> && is_bitwise<T>;
template <class... T>
inline constexpr bool is_plain<std::tuple<T...>> = (is_plain<T> && ...) && is_bitwise<std::tuple<T...>>;
template <class A, class B>
inline constexpr bool is_plain<std::pair<A, B>> = is_plain<A> && is_plain<B> && is_bitwise<std::pair<A, B>>;

// The plugin knows this template by name, and reads the names of the captures from `Kernel`.
template <class Kernel, void (Kernel::*Function)(std::int64_t, void*, void*)>
void embedded_element(void* arguments, std::int64_t step, void* total, void* part) {
  (static_cast<Kernel*>(arguments)->*Function)(step, total, part);
}

constexpr lambdajit_kernel without_bitcode(lambdajit_kernel_state* state, const char* why) {
  return {lambdajit_abi_version, ~0U, state, nullptr, why, 0, nullptr, 0, nullptr, 0, {}, nullptr};
}

template <class Context, class Kernel>
constexpr lambdajit_usage usage_of() {
  lambdajit_usage usage{Kernel::skeleton, Context::policy, Kernel::call_flags, 0, 0, 0, 0, {}};
  if (is_bitwise<Kernel>) usage.flags |= lambdajit_call_bitwise;
  if (Kernel::changes_itself) usage.flags |= lambdajit_call_changes_itself;
  constexpr bool is_stencil = (Kernel::call_flags & lambdajit_call_stencil) != 0;
  if constexpr (Kernel::skeleton != lambdajit_map || is_stencil) {
    usage.value_size = sizeof(typename Kernel::value_type);
    usage.value_alignment = alignof(typename Kernel::value_type);
    if (std::is_integral_v<typename Kernel::value_type>) usage.flags |= lambdajit_call_integers;
    if (std::is_floating_point_v<typename Kernel::value_type>) usage.flags |= lambdajit_call_floating;
  }
  if constexpr (is_stencil) {
    usage.stencil_rank = Kernel::rank;
    usage.stencil_grids = std::extent_v<decltype(Kernel::element_sizes)>;
    for (std::size_t k = 0; k < usage.stencil_grids && k < std::extent_v<decltype(usage.stencil_sizes)>; ++k)
      usage.stencil_sizes[k] = Kernel::element_sizes[k];
  }
  return usage;
}

template <class Context, class Kernel>
const lambdajit_kernel* descriptor_of() {
  static lambdajit_kernel_state state;
  static constexpr lambdajit_kernel plain = without_bitcode(
      &state, Kernel::not_embedded != nullptr
                  ? Kernel::not_embedded
                  : "this file was built without the plugin; build it with lambdajit++ or -fplugin");
  if constexpr (Kernel::not_embedded == nullptr) {
    static constexpr lambdajit_usage usage = usage_of<Context, Kernel>();
    return lambdajit_embed(&plain, Kernel::elements, &usage);
  } else {
    return &plain;
  }
}

// Elements that wait for each other would hang on one thread.
constexpr bool may_block(const lambdajit_kernel& kernel, lambdajit_policy policy,
                         lambdajit_skeleton skeleton) {
  return policy == lambdajit_par && skeleton <= lambdajit_reduce &&
         (kernel.flags & lambdajit_kernel_may_block) != 0;
}

// Whether only the runtime can tell where the data is. For a few steps, asking would cost too much.
[[gnu::always_inline]] inline bool may_be_on_gpu(std::int64_t steps) {
  return steps >= 1024 && lambdajit_may_meet_gpu_memory();
}

[[gnu::always_inline]] inline bool is_small(const lambdajit_kernel& kernel, std::int64_t steps) {
  if ((kernel.flags & lambdajit_kernel_large_frame) != 0 && kernel.bitcode != nullptr) return false;
  lambdajit_kernel_state& state = *kernel.state;
  if (__atomic_load_n(&lambdajit_watchers, __ATOMIC_RELAXED) != 0) return false;
  if (steps < __atomic_load_n(&state.inline_below, __ATOMIC_RELAXED)) return !may_be_on_gpu(steps);
  if (steps >= __atomic_load_n(&state.sampled_below, __ATOMIC_RELAXED) || may_be_on_gpu(steps)) return false;
  // The work of a step can grow with the captured values, so the runtime times a call now and then.
  const std::int64_t credit = __atomic_load_n(&state.credit, __ATOMIC_RELAXED);
  __atomic_store_n(&state.credit, credit - 1, __ATOMIC_RELAXED);
  return credit > 0;
}

template <class Context>
lambdajit_call describe_call(Context context, const lambdajit_kernel* kernel, std::int64_t elements) {
  lambdajit_call call{};
  call.version = lambdajit_abi_version;
  call.policy = Context::policy;
  call.kernel = kernel;
  call.file = context.where.file;
  call.line = context.where.line;
  call.elements = elements;
  call.part_of = context.part_of;
  return call;
}

// Under `par` the standard lets each piece of the range have its own copy of the callable. A callable
// that changes itself needs that, and a small one gains: its captures then live in registers.
// The plugin knows this template by name, and by `IsLent` that the arguments are a fresh copy.
template <bool IsLent, class Context, class Kernel>
void run_piece(void* arguments, std::int64_t begin, std::int64_t end, void* total, bool fresh) {
  constexpr bool cheap = is_bitwise<Kernel> && sizeof(Kernel) <= 512;
  run_user_code<Context>([&] {
    Kernel& shared = *static_cast<Kernel*>(arguments);
    if constexpr (Context::policy >= lambdajit_par && std::is_copy_constructible_v<Kernel> &&
                  (cheap || Kernel::changes_itself)) {
      Kernel own = shared;
      own.run(begin, end, total, fresh);
    } else {
      shared.run(begin, end, total, fresh);
    }
  });
}

// Once its address has been handed out, any store may change a kernel, as far as the compiler can tell, and a
// loop reads its members again in each step. A copy lives in registers.
template <class Kernel>
inline constexpr bool is_worth_copying = is_bitwise<Kernel> && sizeof(Kernel) <= 128;

template <class Context, class Kernel>
void run_whole(void* arguments, std::int64_t count, void* result, int threads) {
  Kernel& shared = *static_cast<Kernel*>(arguments);
  if (threads != 0) return shared.run_on_threads(count, result, threads);
  std::conditional_t<is_worth_copying<Kernel>, Kernel, Kernel&> own = shared;
  run_user_code<Context>([&] { own.run_in_order(count, result); });
}

template <class Context, class Kernel>
[[gnu::noinline]] void enter_runtime(Context context, const lambdajit_kernel* descriptor, Kernel& kernel,
                                     std::int64_t elements, std::int64_t steps, void* total) {
  lambdajit_call call = describe_call(context, descriptor, elements);
  constexpr lambdajit_usage usage = usage_of<Context, Kernel>();
  call.skeleton = usage.skeleton;
  call.flags = usage.flags;
  call.value_size = usage.value_size;
  call.value_alignment = usage.value_alignment;
  if (context.may_wait) call.flags |= lambdajit_call_may_wait;
  // A step is one, two or four elements.
  if (elements != steps && elements != 2 * steps && elements != 4 * steps)
    call.flags |= lambdajit_call_has_rest;
  call.steps = steps;
  call.arguments = &kernel;
  call.arguments_size = sizeof(Kernel);
  call.total = total;
  if constexpr (Kernel::skeleton > lambdajit_reduce) {
    call.run_whole = run_whole<Context, Kernel>;
  } else {
    call.run = run_piece<is_worth_copying<Kernel>, Context, Kernel>;
  }
  if constexpr (Kernel::skeleton == lambdajit_reduce) call.merge = Kernel::merge;
  fail_on(lambdajit_run(&call));
}

template <class Context, class Kernel>
[[gnu::always_inline]] inline void run_inline(Kernel& kernel, std::int64_t steps, void* total) {
  if constexpr (Kernel::skeleton > lambdajit_reduce) {
    run_user_code<Context>([&] { kernel.run_in_order(steps, total); });
  } else {
    run_user_code<Context>([&] { kernel.run(0, steps, total, false); });
  }
}

template <class Kernel, class Code>
[[gnu::always_inline]] inline void on_a_copy(Kernel& kernel, Code code) {
  if constexpr (is_worth_copying<Kernel>) {
    Kernel copy = kernel;
    code(copy);
    ::new (static_cast<void*>(&kernel)) Kernel(copy);
  } else {
    code(kernel);
  }
}

// Structures that were just stored are slow to pass on by value, so a small call is inlined all the way.
template <class Context, class Kernel>
[[gnu::always_inline]] inline void launch(Context context, Kernel& kernel, std::int64_t elements,
                                          std::int64_t steps, void* total = nullptr) {
  const lambdajit_kernel* descriptor = descriptor_of<Context, Kernel>();
  if (may_block(*descriptor, Context::policy, Kernel::skeleton) || !is_small(*descriptor, steps)) {
    on_a_copy(kernel,
              [&](Kernel& lent) { enter_runtime(context, descriptor, lent, elements, steps, total); });
  } else {
    on_a_copy(kernel, [&](Kernel& own) { run_inline<Context>(own, steps, total); });
  }
}

// A call that only reports must still come to the runtime once, to learn of a bad setting.
inline bool must_tell_runtime(lambdajit_kernel_state& state) {
  return __atomic_load_n(&lambdajit_watchers, __ATOMIC_RELAXED) != 0 ||
         __atomic_load_n(&state.inline_below, __ATOMIC_RELAXED) == 0;
}

// Tells the runtime of a call that the program runs by itself, and how long that has taken.
class call_in_order {
 public:
  call_in_order() {}  // NOLINT(modernize-use-equals-default): most calls need no description.
  ~call_in_order() {
    if (start_ != 0) lambdajit_end_in_order(&call_);
  }
  call_in_order(const call_in_order&) = delete;
  call_in_order& operator=(const call_in_order&) = delete;

  [[gnu::noinline]] void begin(const lambdajit_call& call, const char* why) {
    call_ = call;
    call_.steps = call.elements;
    call_.why_in_order = why;
    call_.total = &start_;
    fail_on(lambdajit_run(&call_));
  }

 private:
  lambdajit_call call_;
  std::int64_t start_ = 0;
};

// Runs a call that no skeleton can take. `measure` gives its length, and is asked only for a report.
template <class Context, class Measure, class Code>
[[gnu::always_inline]] inline auto run_in_order(Context context, const char* why, Measure measure,
                                                Code code) {
  static lambdajit_kernel_state state;
  static constexpr lambdajit_kernel descriptor = without_bitcode(&state, nullptr);
  call_in_order timed;
  if (must_tell_runtime(state))
    timed.begin(describe_call(context, &descriptor, run_user_code<Context>(measure)), why);
  return run_user_code<Context>(code);
}

}  // namespace lambdajit::detail
