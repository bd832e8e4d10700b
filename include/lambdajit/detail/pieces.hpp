// For algorithms that are no single skeleton: ahead-of-time code on threads, and calls made of calls.
#pragma once

#include <cstdint>

#include "launch.hpp"

namespace lambdajit::detail {

inline std::int64_t pieces_of(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

// Calls `run(piece)`. Pieces start in order. An exception from one ends the program.
template <class Run>
void for_each_piece(std::int64_t count, int threads, Run run) {
  lambdajit_run_pieces(
      count, threads, [](void* data, std::int64_t piece) noexcept { (*static_cast<Run*>(data))(piece); },
      &run);
}

// Calls `run(phase, thread, begin, end)` for blocks of `size` steps; see `lambdajit_run_chain`.
template <class Run>
void chain_blocks(std::int64_t count, std::int64_t size, int threads, Run run) {
  auto on_block = [&](lambdajit_phase phase, int thread, std::int64_t block) {
    run(phase, thread, block * size, count - block * size > size ? (block + 1) * size : count);
  };
  lambdajit_run_chain(
      pieces_of(count, size), threads,
      [](void* data, lambdajit_phase phase, int thread, std::int64_t block) noexcept {
        (*static_cast<decltype(on_block)*>(data))(phase, thread, block);
      },
      &on_block);
}

template <class InOrder, class OnThreads>
struct pieces_kernel {
  InOrder in_order;
  OnThreads on_threads;

  void run_in_order(std::int64_t, void*) { in_order(); }
  void run_on_threads(std::int64_t, void*, int threads) { on_threads(threads); }

  using value_type = char;
  static constexpr lambdajit_skeleton skeleton = lambdajit_pieces;
  static constexpr std::uint32_t call_flags = 0;
  static constexpr const char* not_embedded = "this algorithm has no JIT form";
  static constexpr bool changes_itself = false;
};

// Runs `on_threads(threads)` if the policy allows it and `count` elements are worth it, else `in_order()`.
// With no elements, it may run neither. `on_threads` may throw `bad_alloc`, so it guards user code itself.
template <class Context, class InOrder, class OnThreads>
[[gnu::always_inline]] inline void run_in_pieces(Context context, std::int64_t count, InOrder in_order,
                                                 OnThreads on_threads) {
  pieces_kernel<InOrder, OnThreads> kernel{in_order, on_threads};
  launch(context, kernel, count, count);
}

// Runs `code(context)`, whose skeleton calls are reported as one call of `count` elements.
template <class Context, class Code>
void run_in_parts(Context context, std::int64_t count, Code code) {
  static lambdajit_kernel_state state;
  static constexpr lambdajit_kernel descriptor = without_bitcode(&state, nullptr);
  if (!must_tell_runtime(state)) return code(context);
  auto with_whole = [&](void* whole) { code(Context{context.where, whole}); };
  lambdajit_call call = describe_call(context, &descriptor, count);
  call.skeleton = lambdajit_parts;
  call.steps = count;
  call.arguments = &with_whole;
  call.run_whole = [](void* data, std::int64_t, void* whole, int) {
    (*static_cast<decltype(with_whole)*>(data))(whole);
  };
  fail_on(lambdajit_run(&call));
}

}  // namespace lambdajit::detail
