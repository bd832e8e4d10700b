#include "runtime/region/recorded.hpp"

#include <llvm/Support/MathExtras.h>

#include <cstring>

#include "runtime/dispatch/planner.hpp"
#include "runtime/proof/mappings.hpp"

namespace lambdajit::region {
namespace {

constexpr std::size_t largest_arguments = 4096;

}  // namespace

const Settings& CpuSettings::get() {
  if (given_.device == device::cpu || given_.device == device::serial) return given_;
  if (!changed_) changed_.emplace(given_).device = device::cpu;
  return *changed_;
}

Recorded::Recorded(const lambdajit_call& given, const Settings& settings, CpuSettings& cpu_settings,
                   llvm::function_ref<bool(Span)> is_pending)
    : call(given), kernel(Kernel::of(*given.kernel)), is_reported_(settings.reports()) {
  if (!find_summary(settings)) return;
  const Summary& summary = kernel.summary;
  // Before the evaluation, which then holds for the copy.
  if ((call.flags & lambdajit_call_bitwise) != 0 && !summary.arguments_escape &&
      call.arguments_size <= largest_arguments) {
    arguments_.resize_for_overwrite(llvm::divideCeil(call.arguments_size, sizeof(Line)));
    call.arguments = std::memcpy(arguments_.data(), given.arguments, call.arguments_size);
  }
  evaluation.emplace(summary, call, 0, call.steps);
  for (const auto [k, access, print] : llvm::enumerate(summary.accesses, evaluation->footprints)) {
    if (print.is_empty() || (access.base != absent && summary.bases[access.base].is_arguments)) continue;
    // Only a step, not a later part of a scan or a select, sees what the maps keep in registers.
    const bool is_element = access.role == Role::other && !access.in_load && print.is_known &&
                            print.is_exact && print.spread == 0 && !access.is_choice &&
                            print.width <= std::abs(print.step);
    touches.push_back({print, std::uint32_t(k), access.writes(), is_element,
                       is_element && cuda::is_certain(access, print) && call.skeleton == lambdajit_map &&
                           print.first == 0 && print.last == call.steps - 1});
  }
  is_stale = reads_pending(is_pending);
  may_fuse = !is_stale && check_fusing();
  may_wait = may_fuse && check_waiting(cpu_settings);
  if (!may_wait) call.arguments = given.arguments;
}

bool Recorded::find_summary(const Settings& settings) {
  if (settings.jit == jit_mode::off) return refuse("the JIT is off");
  if (why_no_bitcode(*call.kernel) != nullptr) return refuse("what it touches is unknown");
  if (call.skeleton < lambdajit_map || call.skeleton > lambdajit_select) return false;
  if (call.policy == lambdajit_seq || call.policy == lambdajit_unseq)
    return refuse("its policy is sequential");
  const std::int64_t small =
      std::atomic_ref(call.kernel->state->inline_below).load(std::memory_order_relaxed);
  if (call.steps == 0 || (call.steps < small && !settings.watches_every_call())) return false;
  if (settings.jit == jit_mode::always || settings.device == device::cuda) {
    kernel.ask_for_summary(call, settings);
    if (kernel.analysis.state == State::working) wait_for(kernel.analysis);
  }
  return kernel.analysis.state == State::ready || refuse("it has not been analysed");
}

bool Recorded::is_variable(const Touch& touch) const {
  const Access& access = kernel.summary.accesses[touch.access];
  const std::uint32_t base = access.base;
  if (access.is_grid || touch.print.step != 0 || (base != absent && kernel.summary.bases[base].is_constant))
    return false;
  Span span = touch.span();
  const NodeId storage_end = base != absent ? kernel.summary.bases[base].storage_end : absent;
  if (storage_end != absent && kernel.summary.nodes[storage_end].op == Op::load) {
    // A footprint reaches to a vector's capacity. The end of its elements lies just before that in its
    // header.
    const std::uintptr_t header = evaluation->value(kernel.summary.nodes[storage_end].a) - sizeof(void*);
    if (evaluation->value(storage_end) != 0)
      span.high = std::min(span.high, *reinterpret_cast<const std::int64_t*>(header));
  }
  return span.size() <= largest_table;
}

bool Recorded::reads_pending(llvm::function_ref<bool(Span)> is_pending) const {
  const Summary& summary = kernel.summary;
  const auto is_pending_slot = [&](const Slot& slot) {
    const std::int64_t address = evaluation->address_of(slot);
    return !slot.in_arguments && is_pending({address, address + summary.nodes[slot.node].width / 8});
  };
  return llvm::any_of(summary.slots, is_pending_slot) || llvm::any_of(touches, [&](const Touch& touch) {
           return summary.accesses[touch.access].is_table && is_pending(touch.span());
         });
}

bool Recorded::check_fusing() {
  if ((call.flags & lambdajit_call_bitwise) == 0) return refuse("its callable is not trivially copyable");
  if (kernel.summary.arguments_escape) return refuse("its callable hands out its own address");
  if (call.arguments_size > largest_arguments) return refuse("its callable is larger than 4096 bytes");
  verdict = prove(kernel.summary, *evaluation, call);
  if (verdict.obstacle.kind == Obstacle::effect) {
    return refuse(llvm::Twine("an element ") +
                  &kernel.summary.texts[kernel.summary.effects[verdict.obstacle.first].text]);
  }
  const bool is_vouched = verdict.obstacle.kind == Obstacle::not_associative && call.policy >= lambdajit_par;
  if (!verdict.independent() && !is_vouched) return refuse("its elements are not proven independent");
  if (writes_shared_mapping(kernel.summary, *evaluation)) return refuse("it writes a shared mapping");
  const auto is_unknown = [](const Touch& touch) { return !touch.print.is_known; };
  return llvm::none_of(touches, is_unknown) || refuse("what it touches is unknown");
}

bool Recorded::check_waiting(CpuSettings& cpu_settings) {
  const Summary& summary = kernel.summary;
  if (call.skeleton != lambdajit_map || summary.writes_arguments ||
      (call.flags & lambdajit_call_has_rest) != 0)
    return false;
  bool reads_outside = llvm::any_of(summary.slots, [](const Slot& slot) { return !slot.in_arguments; });
  for (const Touch& touch : touches) {
    if (!is_variable(touch)) continue;
    if (touch.writes) return refuse(llvm::Twine("it writes the variable `") + name_of(touch) + "`");
    if (!summary.accesses[touch.access].is_table) {
      return refuse(llvm::Twine("it reads the table `") + name_of(touch) + "`, which may change");
    }
    reads_outside = true;
  }
  if (!summary.cells.empty()) return false;
  if (!reads_outside) return true;

  const Proof proof{*evaluation, verdict};
  const Planner planner(call, cpu_settings.get(), kernel, 0, false, {}, &proof);
  wants_version = planner.decision().code != CodeChoice::jit;
  if (wants_version) return refuse("it reads captures by reference, and has no JIT code yet");
  const Version& found = *planner.decision().version;
  for (const Touch& touch : touches) {
    const std::uint32_t base = summary.accesses[touch.access].base;
    if (is_variable(touch) &&
        llvm::none_of(found.variant.tables, [&](const auto& table) { return table.base == base; })) {
      return refuse(llvm::Twine("it reads the table `") + name_of(touch) + "`, which may change");
    }
  }
  version = &found;
  return true;
}

bool Recorded::refuse(const llvm::Twine& why) {
  add_note("it ran at once, as " + why);
  return false;
}

void Recorded::add_note(const llvm::Twine& text) {
  if (is_reported_) note += (note.empty() ? "" : "; ") + text.str();
}

const char* Recorded::name_of(const Touch& touch) const {
  return &kernel.summary.texts[kernel.summary.accesses[touch.access].name];
}

double Recorded::time_per_step() const {
  if (kernel.aot_speed.is_measured()) return kernel.aot_speed.per_step();
  return estimated_time_per_step(*call.kernel);
}

}  // namespace lambdajit::region
