#include "runtime/region/recorded.hpp"

#include <llvm/Support/MathExtras.h>

#include <cstring>

#include "runtime/proof/mappings.hpp"
#include "runtime/schedule/callees/successor.hpp"
#include "runtime/schedule/jobs.hpp"
#include "runtime/schedule/prepare.hpp"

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
    : call(given),
      embedded(*given.kernel),
      kernel(Kernel::of(*(call.kernel = &newest_descriptor(embedded)))),
      is_reported_(settings.reports()) {
  if (!find_summary(settings)) return;
  // Before the evaluation, which then holds for the copy.
  if (could_wait()) {
    arguments_.resize_for_overwrite(llvm::divideCeil(call.arguments_size, sizeof(Line)));
    call.arguments = std::memcpy(arguments_.data(), given.arguments, call.arguments_size);
  }
  touches = bound.emplace(kernel.summary, call, 0, call.steps, nullptr, ColumnScanner(), &kernel.last_proof)
                .touches();
  is_stale = reads_pending(is_pending);
  may_fuse = !is_stale && check_fusing();
  if (may_fuse && skeleton_of(call).is_sliceable && !kernel.summary.writes_arguments) {
    if (const Version* built = find_built(cpu_settings.get())) version = built;
  }
  may_wait = may_fuse && could_wait() && check_waiting(cpu_settings);
}

const Version* Recorded::find_built(const Settings& settings) {
  if (kernel.built.state != Job::ready) return nullptr;
  Call alone(call, settings);
  alone.kernel = &kernel;
  alone.bound = &*bound;
  return built_code_for(alone);
}

bool Recorded::could_wait() const {
  return call.skeleton == lambdajit_map && (call.flags & lambdajit_call_bitwise) != 0 &&
         (call.flags & lambdajit_call_has_rest) == 0 && !kernel.summary.arguments_escape &&
         !kernel.summary.writes_arguments && call.arguments_size <= largest_arguments;
}

bool Recorded::is_sure(const Touch& touch) const {
  return touch.is_element && touch.is_certain && call.skeleton == lambdajit_map && touch.print.first == 0 &&
         touch.print.last == call.steps - 1;
}

lambdajit_call Recorded::as_given() const {
  lambdajit_call given = call;
  given.kernel = &embedded;
  return given;
}

bool Recorded::find_summary(const Settings& settings) {
  if (settings.jit == jit_mode::off) return refuse("the JIT is off");
  if (why_no_bitcode(*call.kernel) != nullptr) return refuse("what it touches is unknown");
  if (!skeleton_of(call).fuses) return false;
  if (call.policy == lambdajit_seq || call.policy == lambdajit_unseq)
    return refuse("its policy is sequential");
  const std::int64_t small = std::atomic_ref(embedded.state->inline_below).load(std::memory_order_relaxed);
  if (call.steps == 0 || (call.steps < small && !settings.watches_every_call())) return false;
  if (settings.jit == jit_mode::always || settings.device == device::cuda) {
    await_summary(call, settings);
  } else if (has_built(*call.kernel)) {
    ask_for_summary(kernel, call, settings);
  }
  return kernel.analysis.state == Job::ready || refuse("it has not been analysed");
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
    const std::uintptr_t header =
        bound->evaluation.value(kernel.summary.nodes[storage_end].a) - sizeof(void*);
    if (bound->evaluation.value(storage_end) != 0)
      span.high = std::min(span.high, *reinterpret_cast<const std::int64_t*>(header));
  }
  return span.size() <= Touch::largest_variable;
}

bool Recorded::reads_pending(llvm::function_ref<bool(Span)> is_pending) const {
  const Summary& summary = kernel.summary;
  const auto is_pending_slot = [&](const Slot& slot) {
    const std::int64_t address = bound->evaluation.address_of(slot);
    return !slot.in_arguments && is_pending({address, address + summary.nodes[slot.node].width / 8});
  };
  return llvm::any_of(summary.slots, is_pending_slot) || llvm::any_of(touches, [&](const Touch& touch) {
           return summary.accesses[touch.access].is_table && is_pending(touch.span());
         });
}

bool Recorded::check_fusing() {
  if ((call.flags & lambdajit_call_bitwise) == 0) return refuse("its callable is not trivially copyable");
  if ((call.flags & lambdajit_call_owning) != 0) return refuse("its total cannot be copied as bytes");
  if ((call.flags & lambdajit_call_unique) != 0) return false;
  if ((call.kernel->flags & lambdajit_kernel_orders_errno) != 0) return refuse("it may set `errno`");
  if (kernel.summary.uses_locale) return refuse("it depends on the locale");
  if (kernel.summary.arguments_escape) return refuse("its callable hands out its own address");
  if (call.arguments_size > largest_arguments) return refuse("its callable is larger than 4096 bytes");
  const Verdict& verdict = bound->verdict;
  if (verdict.obstacle.kind == Obstacle::effect) {
    return refuse(llvm::Twine("an element ") +
                  &kernel.summary.texts[kernel.summary.effects[verdict.obstacle.first].text]);
  }
  const bool is_vouched = verdict.obstacle.kind == Obstacle::not_associative && call.policy >= lambdajit_par;
  if (!verdict.independent() && !is_vouched) return refuse("its elements are not proven independent");
  if (writes_shared_mapping(kernel.summary, bound->evaluation)) return refuse("it writes a shared mapping");
  const auto is_unknown = [](const Touch& touch) { return !touch.print.is_known; };
  return llvm::none_of(touches, is_unknown) || refuse("what it touches is unknown");
}

bool Recorded::check_waiting(CpuSettings& cpu_settings) {
  const Summary& summary = kernel.summary;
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

  Call alone(call, cpu_settings.get(), {.bound = &*bound});
  alone.refresh();
  const bool has_tables = llvm::any_of(touches, [&](const Touch& touch) { return is_variable(touch); });
  if (has_tables || version->variant.mode.stable != Stable::all) version = prepare(alone).version;
  wants_version = version->variant.mode.stable != Stable::all || alone.kernel != &kernel ||
                  (has_tables && version->kind != Code::jit);
  if (wants_version) {
    version = &kernel.own;
    return refuse("it reads captures by reference, and has no JIT code yet");
  }
  for (const Touch& touch : touches) {
    const std::uint32_t base = summary.accesses[touch.access].base;
    if (is_variable(touch) &&
        llvm::none_of(version->variant.tables, [&](const auto& table) { return table.base == base; })) {
      return refuse(llvm::Twine("it reads the table `") + name_of(touch) + "`, which may change");
    }
  }
  return has_taken_slots = true;
}

bool Recorded::refuse(const llvm::Twine& why) {
  add_note("it ran at once, as " + why);
  return false;
}

void Recorded::add_note(const llvm::Twine& text) {
  const bool is_asked_for = (call.flags & lambdajit_call_has_fences) == 0;
  if (is_reported_) notes.add(is_asked_for ? Explanation::fusion : Explanation::aside, text.str());
}

const char* Recorded::name_of(const Touch& touch) const {
  return &kernel.summary.texts[kernel.summary.accesses[touch.access].name];
}

double Recorded::work() const {
  const Speed& measured = version->speed;
  return double(call.steps) * (measured.is_measured()
                                   ? measured.per_step()
                                   : cost::least_per_step(*call.kernel, skeleton_of(call), call.steps));
}

}  // namespace lambdajit::region
