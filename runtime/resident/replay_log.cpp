#include "runtime/resident/replay_log.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/MathExtras.h>

#include <cfenv>
#include <cstring>
#include <map>

#include "runtime/cpu/run.hpp"
#include "runtime/cpu/threads.hpp"
#include "runtime/cpu/whole_call.hpp"
#include "runtime/resident/reach.hpp"
#include "runtime/stencil/schedule.hpp"
#include "runtime/support/team.hpp"

namespace lambdajit::resident {
namespace {

region::AlignedBytes room_for(std::size_t size) {
  return region::AlignedBytes(llvm::divideCeil(size, sizeof(region::Line)));
}

std::vector<Variant::ConstantTable> tables_of(const Summary& summary, const Evaluation& evaluation) {
  std::map<std::uint32_t, std::pair<Span, bool>> copies;
  for (const auto [k, access, print] : llvm::enumerate(summary.accesses, evaluation.footprints)) {
    if (!is_variable(summary, evaluation, k) || access.kind == AccessKind::cell) continue;
    auto& [hull, takes_all] = copies[access.base];
    hull.include({print.low & -64, print.high});  // What was aligned stays so.
    takes_all = takes_all || !access.is_table;
  }
  std::vector<Variant::ConstantTable> tables;
  for (const auto& [base, copy] : copies) {
    const auto [hull, takes_all] = copy;
    std::string bytes(hull.size(), 0);
    for (const auto [access, print] : llvm::zip(summary.accesses, evaluation.footprints)) {
      if (access.base != base || access.writes() || !hull.contains({print.low, print.high})) continue;
      for (const Span part : cuda::readable_parts({print.low, print.high}))
        std::memcpy(&bytes[part.low - hull.low], reinterpret_cast<const void*>(part.low), part.size());
    }
    tables.push_back(
        {base, hull.low - std::int64_t(evaluation.value(summary.bases[base].node)), bytes, takes_all});
  }
  return tables;
}

// Its total and its cells reached the program when it first ran, so here they go to waste. Gives
// whether there was memory for it.
bool repeat(ReplayLog::Call& logged, void* entry, const Settings& settings) {
  const Summary& summary = logged.kernel->summary;
  std::vector<std::uint64_t> cells(summary.cells.size());
  for (const auto [k, cell] : llvm::enumerate(cells))
    logged.slots[summary.slots.size() + k] = reinterpret_cast<std::uintptr_t>(&cell);
  lambdajit_call call = logged.call;
  call.arguments = logged.arguments.data();
  call.merge = [](void*, void*, void*) {};
  const int threads = !can_use_threads()     ? 1
                      : settings.threads > 0 ? settings.threads
                                             : cpu::available_threads();
  if (call.skeleton == lambdajit_scan) {
    if (!logged.start.empty()) call.total = logged.start.data();
    return cpu::run_whole_call(call, entry, logged.slots.data(), nullptr, threads) == cpu::Ending::done;
  }
  cpu::run(call, {entry, logged.slots.data()},
           {threads, llvm::divideCeilSigned(call.steps - logged.begin, threads)}, logged.begin, call.steps);
  return true;
}

}  // namespace

ReplayLog::Call::Call(const cuda::Task& task, Kernel& kernel)
    : call(task.call),
      kernel(&kernel),
      begin(task.begin),
      variant{.mode = task.variant.mode, .tables = tables_of(task.summary, task.evaluation)},
      slots(task.evaluation.slots.begin(), task.evaluation.slots.end()),
      arguments(room_for(call.arguments_size)) {
  variant.mode.marked = variant.mode.sources = 0;
  variant.mode.stencil = stencil::mode_of(task.evaluation, /*on_gpu=*/false);
  if (call.skeleton == lambdajit_scan && call.total != nullptr) {
    start = room_for(call.value_size);
    std::memcpy(start.data(), call.total, call.value_size);
  }
  variant.mode.own_maths = variant.mode.may_reserve = false;
  call.total = call.part_of = nullptr;
  std::memcpy(arguments.data(), call.arguments, call.arguments_size);
}

std::vector<ReplayLog::Patch> ReplayLog::Patch::of(const SpanSet& bytes) {
  std::vector<Patch> patches;
  for (const Span span : bytes)
    patches.push_back({span.low, std::string(reinterpret_cast<const char*>(span.low), span.size())});
  return patches;
}

void ReplayLog::Patch::apply() const {
  // What has not changed may be read-only.
  void* place = reinterpret_cast<void*>(address);
  if (std::memcmp(place, bytes.data(), bytes.size()) != 0) std::memcpy(place, bytes.data(), bytes.size());
}

void ReplayLog::add(Call call, const SpanSet& touched) {
  bytes_ += std::int64_t(call.call.arguments_size);
  for (const Variant::ConstantTable& table : call.variant.tables) bytes_ += std::ssize(table.bytes);
  entries_.emplace_back(std::move(call));
  touched_ |= touched;
  ++calls_;
}

void ReplayLog::note_lent(const SpanSet& bytes) {
  const SpanSet first_time = (bytes & touched_) - lent_;
  llvm::append_range(origins_, Patch::of(first_time));
  bytes_ += first_time.size();
  lent_ |= first_time;
}

void ReplayLog::note_sent(const SpanSet& bytes) {
  for (Patch& patch : Patch::of(bytes & lent_)) {
    bytes_ += std::ssize(patch.bytes);
    entries_.emplace_back(std::move(patch));
  }
}

llvm::Error ReplayLog::replay(const Settings& settings, const SpanSet& on_gpu) {
  std::map<std::pair<const Kernel*, std::string>, Version> versions;
  const auto version_of = [&](const Call& call) -> Version& {
    return versions[{call.kernel, call.variant.key()}];
  };
  for (const auto& entry : entries_) {
    const Call* call = std::get_if<Call>(&entry);
    if (call == nullptr || version_of(*call).state == State::ready) continue;
    Version& version = version_of(*call);
    version.backend = &cpu::backend();
    version.variant = call->variant;
    call->kernel->ask_for_code(version, true, call->call, settings);
    wait_for(version);
    if (version.state != State::ready) return llvm::createStringError(version.failure);
  }

  std::fenv_t callers;
  std::fegetenv(&callers);
  const llvm::scope_exit restore([&] { std::fesetenv(&callers); });
  std::fesetenv(FE_DFL_ENV);  // The only one under which calls go to the GPU.

  const std::vector<Patch> present = Patch::of(lent_ - on_gpu);
  for (const Patch& patch : origins_) patch.apply();
  for (auto& entry : entries_) {
    if (Call* call = std::get_if<Call>(&entry)) {
      if (!repeat(*call, version_of(*call).entry, settings)) return llvm::createStringError("out of memory");
    } else {
      std::get<Patch>(entry).apply();
    }
  }
  for (const Patch& patch : present) patch.apply();
  return llvm::Error::success();
}

}  // namespace lambdajit::resident
