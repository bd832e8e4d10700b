#include "runtime/schedule/resident/replay_log.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/MathExtras.h>
#include <sys/mman.h>

#include <cfenv>
#include <cstring>
#include <map>

#include "runtime/base/allocation.hpp"
#include "runtime/device/team.hpp"
#include "runtime/proof/stencil_geometry.hpp"
#include "runtime/schedule/jobs.hpp"

namespace lambdajit {
namespace {

char* on_host(std::int64_t address) { return reinterpret_cast<char*>(address); }

AlignedBytes copy_of(const void* bytes, std::size_t size) {
  AlignedBytes copy(llvm::divideCeil(size, sizeof(Line)));
  std::memcpy(copy.data(), bytes, size);
  return copy;
}

std::vector<Variant::ConstantTable> tables_of(const BoundCall& bound) {
  const Summary& summary = bound.summary;
  const auto touches = bound.touches();
  std::map<std::uint32_t, std::pair<Span, bool>> copies;
  for (const Touch& touch : touches) {
    const Access& access = summary.accesses[touch.access];
    if (!touch.is_variable || access.kind == AccessKind::cell) continue;
    auto& [hull, takes_all] = copies[access.base];
    hull.include({touch.print.low & -64, touch.print.high});  // What was aligned stays so.
    takes_all = takes_all || !access.is_table;
  }
  std::vector<Variant::ConstantTable> tables;
  for (const auto& [base, copy] : copies) {
    const auto [hull, takes_all] = copy;
    std::string bytes(hull.size(), 0);
    for (const Touch& touch : touches) {
      if (summary.accesses[touch.access].base != base || touch.writes || !hull.contains(touch.span()))
        continue;
      for (const Span part : readable_parts(touch.span()))
        std::memcpy(&bytes[part.low - hull.low], on_host(part.low), part.size());
    }
    tables.push_back(
        {base, hull.low - std::int64_t(bound.evaluation.value(summary.bases[base].node)), bytes, takes_all});
  }
  return tables;
}

// Room for a copy of some of the host's memory, at the same places within pages.
class Shadow {
 public:
  explicit Shadow(const SpanSet& spans) {
    for (const Span span : spans) {
      const Span pages{span.low & -std::int64_t(page_size), span.high};
      void* room = mmap(nullptr, pages.size(), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      is_whole = is_whole && room != MAP_FAILED;
      if (room != MAP_FAILED) parts_.push_back({span, pages.size(), static_cast<char*>(room)});
    }
  }
  ~Shadow() {
    for (const Part& part : parts_) munmap(part.room, part.size);
  }
  Shadow(const Shadow&) = delete;
  Shadow& operator=(const Shadow&) = delete;

  char* at(std::int64_t address) const {
    const Part& part = *llvm::find_if(parts_, [&](const Part& some) { return address < some.span.high; });
    return part.room + (address - (part.span.high - part.size));
  }

  bool is_whole = true;

 private:
  struct Part {
    Span span;
    std::int64_t size;
    char* room;
  };
  std::vector<Part> parts_;
};

// Its total and its cells reached the program when it first ran, so here they go to waste. Gives whether
// there was memory for it.
bool repeat(ReplayLog::Entry& logged, const Code& code, const Shadow& shadow, const Settings& settings) {
  std::vector<std::uint64_t> slots = logged.slots;
  for (const auto [base, hull] : llvm::zip(logged.bases, logged.hulls))
    slots.push_back(hull.is_empty() ? base : base + (shadow.at(hull.low) - on_host(hull.low)));
  std::vector<std::uint64_t> cells(logged.kernel->summary.cells.size());
  for (std::uint64_t& cell : cells) slots.push_back(reinterpret_cast<std::uintptr_t>(&cell));

  lambdajit_call call = logged.call;
  call.arguments = logged.arguments.data();
  call.merge = [](void*, void*, void*) {};
  if (!logged.start.empty()) call.total = logged.start.data();
  const int threads = can_use_threads() ? settings.most_threads() : 1;
  const Task task{.call = call,
                  .code = code,
                  .slots = slots,
                  .radius = logged.radius,
                  .begin = logged.begin,
                  .end = call.steps,
                  .threads = threads,
                  .fixed_grain = llvm::divideCeilSigned(call.steps - logged.begin, threads)};
  return host().run(task).trouble == Progress::none;
}

}  // namespace

ReplayLog::Entry::Entry(const Task& task, Kernel& kernel, const Reach& reach)
    : call(task.call),
      kernel(&kernel),
      begin(task.begin),
      radius(task.radius),
      variant{.mode = task.code.variant.mode, .tables = tables_of(*task.bound)},
      slots(task.slots.take_front(kernel.summary.slots.size())),
      hulls(reach.hulls.begin(), reach.hulls.end()),
      arguments(copy_of(call.arguments, call.arguments_size)) {
  for (const Base& base : kernel.summary.bases) bases.push_back(task.bound->evaluation.value(base.node));
  Mode& mode = variant.mode;
  mode.marked = mode.sources = 0;
  mode.stencil = stencil::mode_of(task.bound->evaluation, /*on_gpu=*/false);
  mode.own_maths = mode.may_reserve = false;
  mode.is_relocated = true;
  if (call.skeleton == lambdajit_sort) mode.flags |= lambdajit_call_stable;  // As the GPU's is.
  if (call.total != nullptr && call.skeleton != lambdajit_reduce)
    start = copy_of(call.total, skeleton_of(call).sums ? call.value_size : sizeof(std::int64_t));
  call.total = call.part_of = nullptr;
}

std::vector<ReplayLog::Patch> ReplayLog::Patch::of(const SpanSet& bytes) {
  std::vector<Patch> patches;
  for (const Span span : bytes) patches.push_back({span, std::string(on_host(span.low), span.size())});
  return patches;
}

void ReplayLog::add(Entry entry, const SpanSet& touched) {
  bytes_ += std::int64_t(entry.call.arguments_size);
  for (const Variant::ConstantTable& table : entry.variant.tables) bytes_ += std::ssize(table.bytes);
  for (const Span hull : entry.hulls) hulls_ |= hull;
  entries_.emplace_back(std::move(entry));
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

llvm::Error ReplayLog::replay(const Settings& settings, const Mirror& mirror) {
  std::map<std::pair<const Kernel*, std::string>, Version> versions;
  const auto version_of = [&](const Entry& entry) -> Version& {
    return versions.try_emplace({entry.kernel, entry.variant.key()}, Code::jit, host()).first->second;
  };
  for (const auto& logged : entries_) {
    const Entry* entry = std::get_if<Entry>(&logged);
    if (entry == nullptr || version_of(*entry).state == Job::ready) continue;
    Version& version = version_of(*entry);
    version.variant = entry->variant;
    prepare_to_wait();
    ask_for_code(*entry->kernel, version, true, entry->call, settings);
    version.wait();
    if (version.state != Job::ready) return llvm::createStringError(version.failure);
  }

  std::fenv_t callers;
  std::fegetenv(&callers);
  const llvm::scope_exit restore([&] { std::fesetenv(&callers); });
  std::fesetenv(FE_DFL_ENV);  // The only one under which calls go to the GPU.

  const Shadow shadow(hulls_);
  if (!shadow.is_whole) return llvm::createStringError(out_of_memory);
  const auto apply = [&](const Patch& patch) {
    patch.bytes.copy(shadow.at(patch.span.low), patch.bytes.size());
  };
  for (const Span span : readable_parts(touched_ - lent_))
    std::memcpy(shadow.at(span.low), on_host(span.low), span.size());
  llvm::for_each(origins_, apply);
  // Bytes that may lie outside the arrays are stored only where the replay has changed them.
  std::vector<Patch> unsure;
  for (const Span span : (mirror.dirty & touched_) - mirror.sure)
    unsure.push_back({span, std::string(shadow.at(span.low), span.size())});

  for (auto& logged : entries_) {
    if (Entry* entry = std::get_if<Entry>(&logged)) {
      if (!repeat(*entry, version_of(*entry), shadow, settings))
        return llvm::createStringError(out_of_memory);
    } else {
      apply(std::get<Patch>(logged));
    }
  }
  for (const Span span : mirror.dirty & touched_ & mirror.sure)
    std::memcpy(on_host(span.low), shadow.at(span.low), span.size());
  for (const auto& [span, before] : unsure) {
    const char* after = shadow.at(span.low);
    for (std::int64_t k = 0; k < span.size(); ++k) {
      if (after[k] != before[k]) on_host(span.low)[k] = after[k];
    }
  }
  return llvm::Error::success();
}

}  // namespace lambdajit
