// A reduction folds each piece by itself, and then the pieces in order.
#include <llvm/Support/Alignment.h>
#include <llvm/Support/MathExtras.h>

#include "runtime/base/clock.hpp"
#include "runtime/device/cpu/run.hpp"
#include "runtime/device/cpu/tiles.hpp"
#include "runtime/device/cpu/turned_grid.hpp"
#include "runtime/device/host_steps.hpp"
#include "runtime/device/team.hpp"
#include "runtime/proof/owners.hpp"
#include "runtime/proof/traffic.hpp"

namespace lambdajit::cpu {
namespace {

// The last piece keeps the other threads waiting, so a long call gets more than the usual number.
constexpr double shortest_piece = 3 * microsecond, long_piece = 50 * microsecond;
constexpr double usual_pieces_per_thread = 32, most_pieces_per_thread = 128;
constexpr std::int64_t most_pieces = 1 << 16;  // However fine a grain is asked for.

std::int64_t round_up(std::int64_t value, std::int64_t unit) { return (value + unit - 1) / unit * unit; }

// The steps in a piece. Zero for no pieces at all.
std::int64_t grain_of(const Task& task) {
  if (task.fixed_grain != 0 || task.threads == 1) return task.fixed_grain;
  const std::int64_t steps = task.end - task.begin;
  const Remarks& remarks = task.code.remarks;
  if (task.tuning[Knob::grain] != 0 && !task.may_block) {
    return round_up(std::max<std::int64_t>(task.tuning[Knob::grain], steps / most_pieces),
                    remarks.least_piece != 0 ? remarks.steps_at_once : 1);
  }
  const double share = task.may_block ? 0 : task.time_per_step * double(steps) / task.threads;
  const double most = is_stencil(task.call) || remarks.least_piece != 0
                          ? usual_pieces_per_thread
                          : std::clamp(share / long_piece, usual_pieces_per_thread, most_pieces_per_thread);
  auto per_thread = std::int64_t(share > 0 ? std::clamp(share / shortest_piece, 1.0, most) : most);
  if (remarks.least_piece != 0)
    per_thread = std::clamp<std::int64_t>(steps / task.threads / remarks.least_piece, 1, per_thread);
  std::int64_t grain =
      round_up(llvm::divideCeilSigned(steps, per_thread * task.threads), remarks.steps_at_once);
  if (grain >= 512 && remarks.least_piece == 0)
    grain = round_up(grain, 64);  // Whole vectors, and whole cache lines.
  const bool has_slabs = is_stencil(task.call) && task.code.kind != Code::own && !task.may_block;
  return has_slabs ? grain_in_slabs(task, grain) : grain;
}

// The steps that run first, so that the pieces start on cache lines.
std::int64_t head_of(const Task& task, bool has_pieces) {
  if (task.bound == nullptr || task.end - task.begin < 4096 || task.bound->verdict.has_effects) return 0;
  if (task.code.remarks.least_piece != 0) return 0;  // A nest's pieces start on rows.
  const bool sums = skeleton_of(task.call).sums;
  if (sums && !task.code.variant.mode.regroup) return 0;  // Its grouping would depend on addresses.
  // The loop of a piece of a sum begins after the step that starts its total.
  const bool starts_apart =
      sums && has_pieces && task.code.remarks.tuning[Knob::vectoriser] == loop_vectoriser;
  return steps_to_alignment(task.bound->summary, task.bound->evaluation, task.begin + (starts_apart ? 1 : 0));
}

}  // namespace

Progress run_in_pieces(const Task& task) {
  const lambdajit_call& call = task.call;
  const HostSteps steps(task);
  const std::int64_t row = row_of_turned_grid(task);
  const std::int64_t grain = round_up(grain_of(task), std::max<std::int64_t>(row * turned_tile_rows / 2, 1));
  const auto run = [&](std::int64_t from, std::int64_t to, void* total, bool fresh) {
    row != 0 ? run_in_tiles(steps, from, to, row) : steps.run(from, to, total, fresh);
  };
  const std::int64_t begin = task.begin + head_of(task, grain != 0);
  if (begin != task.begin) steps.run(task.begin, begin, call.total);
  if (grain == 0) {
    const std::int64_t start = now();
    run(begin, task.end, call.total, false);
    return {.done = task.end, .was_tiled = row != 0, .busy = now() - start};
  }

  const std::int64_t pieces = llvm::divideCeilSigned(task.end - begin, grain);
  llvm::SmallVector<char, 4096> storage;
  char* parts = nullptr;
  if (skeleton_of(call).sums) {
    storage.resize_for_overwrite(pieces * call.value_size + call.value_alignment);
    parts = reinterpret_cast<char*>(llvm::alignAddr(storage.data(), llvm::Align(call.value_alignment)));
  }
  const std::int64_t busy = run_pieces_in_shares(pieces, task.threads, [&](int, std::int64_t piece) {
    const std::int64_t from = begin + piece * grain;
    run(from, std::min(from + grain, task.end), parts != nullptr ? parts + piece * call.value_size : nullptr,
        parts != nullptr);
  });
  for (std::int64_t piece = 0; parts != nullptr && piece < pieces; ++piece)
    call.merge(call.arguments, call.total, parts + piece * call.value_size);
  return {.done = task.end, .was_tiled = row != 0, .busy = busy};
}

Progress run_after_owner_pass(const Task& task) {
  constexpr std::int64_t piece_steps = 4096;
  const OwnerPass pass(*task.bound);
  std::atomic<bool> is_clear = true;
  const std::int64_t steps = task.end - task.begin;
  const std::int64_t busy = run_pieces_in_shares(
      llvm::divideCeilSigned(steps, piece_steps), task.threads, [&](int, std::int64_t piece) {
        const std::int64_t from = task.begin + piece * piece_steps;
        if (is_clear && !pass.is_clear(from, std::min(from + piece_steps, task.end))) is_clear = false;
      });
  const std::int64_t start = now();
  try {
    is_clear = is_clear && pass.is_storage_apart(task.begin, task.end);
  } catch (const std::bad_alloc&) {
    return {task.begin, Progress::no_memory};
  }
  const std::int64_t alone = now() - start;
  if (!is_clear)
    return {.done = task.begin, .trouble = Progress::stopped, .detour = task.call.steps - task.begin};
  Progress progress = run_in_pieces(task);
  progress.busy += busy + alone * task.threads;
  return progress;
}

}  // namespace lambdajit::cpu
