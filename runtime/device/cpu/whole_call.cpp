#include <llvm/ADT/STLExtras.h>
#include <sys/mman.h>

#include <cstdlib>
#include <memory>

#include "runtime/base/clock.hpp"
#include "runtime/device/cpu/run.hpp"
#include "runtime/device/team.hpp"
#include "runtime/model/cpu/whole_call.hpp"
#include "runtime/proof/whole_call.hpp"

namespace lambdajit::cpu {
namespace {

constexpr std::size_t huge_page = 2 << 20;

struct Workspace : WholeCall {
  explicit Workspace(const WholeCall& call) : WholeCall(call) {}

  alignas(64) mutable char small[2048];
  mutable std::unique_ptr<char, decltype(&std::free)> memory{nullptr, std::free};
};

char* allocate(const WholeCall& call, long bytes) {
  const auto& workspace = static_cast<const Workspace&>(call);
  if (std::size_t(bytes) <= sizeof workspace.small) return workspace.small;
  auto& memory = workspace.memory;
  memory.reset(static_cast<char*>(std::malloc(bytes + 64)));
  if (memory == nullptr) return nullptr;
  const auto start = reinterpret_cast<std::uintptr_t>(memory.get());
  // A sort's buffer is fresh memory, and faulting it in page by page takes as long as the sort.
  if (std::size_t(bytes) >= 2 * huge_page) {
    madvise(reinterpret_cast<void*>((start + huge_page) & -huge_page), (bytes - huge_page) & -huge_page,
            MADV_HUGEPAGE);
  }
  return memory.get() + (-start & 63);
}

Input widest_input(const Summary& summary, const Evaluation& evaluation) {
  Input widest{};
  for (const auto [access, footprint] : llvm::zip(summary.accesses, evaluation.footprints)) {
    if (access.writes() || !footprint.is_known || footprint.step > 64) continue;
    if (footprint.step > widest.stride) widest = {std::uint64_t(footprint.offset), footprint.step};
  }
  return widest;
}

Ending run_compiled(const Task& task) {
  const lambdajit_call& call = task.call;
  Workspace workspace({.slots = task.slots.data(),
                       .arguments = call.arguments,
                       .count = call.steps,
                       .total = call.total,
                       .threads = task.threads,
                       .grain = task.tuning[Knob::grain],
                       .run_pieces =
                           [](long count, int team, void (*run)(void*, long), void* data) {
                             run_pieces(count, team, [&](int, std::int64_t piece) { run(data, piece); });
                           },
                       .run_chain =
                           [](long blocks, int team, void (*run)(void*, unsigned, int, long), void* data) {
                             run_chain(blocks, team,
                                       [&](lambdajit_phase phase, int thread, std::int64_t block) {
                                         run(data, phase, thread, block);
                                       });
                           },
                       .allocate = allocate});
  if (const BoundCall* bound = task.bound) {
    workspace.range = static_cast<char*>(contiguous_range(bound->summary, bound->evaluation, call));
    workspace.input = widest_input(bound->summary, bound->evaluation);
  }
  return reinterpret_cast<Ending (*)(const WholeCall&)>(task.code.entry)(workspace);
}

}  // namespace

Progress run_whole(const Task& task) {
  const lambdajit_call& call = task.call;
  const std::int64_t start = now();
  if (task.code.kind == Code::own) {
    const bool is_in_order = task.threads == 1 && task.fixed_grain == 0;
    call.run_whole(call.arguments, call.steps, call.total, is_in_order ? 0 : task.threads);
  } else if (const Ending ending = run_compiled(task); ending != Ending::done) {
    return {task.begin, ending == Ending::no_memory ? Progress::no_memory
                        : ending == Ending::ties    ? Progress::ties
                                                    : Progress::not_a_number};
  }
  return {.done = task.end, .busy = (now() - start) * task.threads};
}

}  // namespace lambdajit::cpu
