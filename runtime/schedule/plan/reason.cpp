#include "runtime/schedule/plan/reason.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

#include <set>

#include "runtime/proof/stencil_geometry.hpp"
#include "runtime/schedule/callees/successor.hpp"

namespace lambdajit {
namespace {

constexpr const char* too_little_work = "the call has too little work to share between threads";

std::string explain_placement(const Call& call, const Plan& plan) {
  switch (plan.placement) {
    case Placement::too_small: return too_little_work;
    case Placement::sequenced_policy: return "its policy keeps it on the calling thread";
    case Placement::serial_asked_for: return "the device is set to serial";
    case Placement::one_thread: return "only one thread may be used";
    case Placement::awaits_workers: return "the threads were still starting";
    case Placement::forked: return "this is a forked child, and oneTBB's threads stayed in the parent";
    case Placement::no_bitcode:
      return std::string("independence cannot be proven, because ") + why_no_bitcode(*call.abi.kernel);
    case Placement::unanalysed: return "independence has not been proven yet";
    case Placement::analysis_failed: return "analysis failed: " + call.kernel->analysis.failure;
    case Placement::dependent: return explain_and_advise(call.kernel->summary, plan.obstacle, call.abi);
    case Placement::cells_need_compiling:
      return "only built or JIT code can give each thread its own running total";
    case Placement::remedy_needs_compiling:
      return explain(call.kernel->summary, plan.obstacle) + ", which only built or JIT code can work around";
    case Placement::keys_need_compiling:
      if (call.skeleton.rule == Skeleton::same_walk)
        return "only built or JIT code checks that the ranges are in order";
      return "only built or JIT code can rule out a NaN, which would make the result depend on the order";
    case Placement::no_memory: return "sharing it between threads takes a buffer";
    case Placement::traps: return "a floating-point trap is unmasked";
    case Placement::faster_alone: return "its schedule has one thread, as that was faster or is pinned";
    case Placement::spared_proof: return "a recent call like it ran best in order, so no proof was tried";
    case Placement::vouched: return "its policy vouches for independence";
    case Placement::may_block:
      return "under `par` its elements may wait for each other, so it gets threads at any size";
    case Placement::proven: return "the elements are proven independent";
    case Placement::remedied: return explain_remedy(call.kernel->summary, call.remedy);
    case Placement::remedied_on_gpu:
      return "its updates commute, so each block of threads keeps its own table";
  }
  return {};
}

std::string describe(const Call& call, const Version& version) {
  const Variant& variant = version.variant;
  const Summary& summary = call.kernel->summary;
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> names;
  const auto add = [&](const char* lead, std::uint32_t name) {
    if (!summary.text(name).empty()) names.insert(lead + ("`" + summary.text(name)) + "`");
  };
  for (const Variant::Constant& constant : variant.constants) {
    const Slot& slot = summary.slots[constant.slot];
    const bool is_where_range_starts = summary.text(slot.name).starts_with("first");
    if (!is_where_range_starts) add(slot.relative_to != absent ? "the length of " : "", slot.name);
  }
  for (const Variant::ConstantTable& table : variant.tables)
    add("the contents of ", summary.bases[table.base].name);
  const bool has_key = call.skeleton.has_comparator() && variant.mode.stable == Stable::all &&
                       summary.key.value_size == call.abi.value_size;
  std::string code = version.kind == Code::built ? "built code" : "JIT code";
  if (has_key) code += " for the comparator's key";
  constexpr std::size_t most_names = 4;
  if (!names.empty()) {
    code += (has_key ? ", specialised on " : " specialised on ") +
            llvm::join(names.getArrayRef().take_front(most_names), ", ");
  }
  if (names.size() > most_names) code += " and " + std::to_string(names.size() - most_names) + " more";
  const std::size_t callees =
      call.kernel->callees.made_as != nullptr ? call.kernel->callees.made_as->settled.inlined.size() : 0;
  if (callees != 0)
    code += ", with " + std::to_string(callees) + (callees == 1 ? " callee" : " callees") + " inlined";
  return code;
}

std::string why_no_jit(const Call& call, const Plan& plan) {
  switch (plan.code) {
    case CodeChoice::jit:
    case CodeChoice::not_worth_it: return "compiling would not pay yet";
    case CodeChoice::gained_nothing: return "compiling has gained nothing in an earlier run";
    case CodeChoice::measured: return "this code was measured to be fastest, or is being timed";
    case CodeChoice::pinned: return "the schedule asks for this code";
    case CodeChoice::jit_off: return "the JIT is off";
    case CodeChoice::no_bitcode: return why_no_bitcode(*call.abi.kernel);
    case CodeChoice::being_prepared: return "JIT code is not ready yet";
    case CodeChoice::analysis_failed: return "analysis failed: " + call.kernel->analysis.failure;
    case CodeChoice::compiler_failed: return "compiling failed: " + plan.jit->failure;
    case CodeChoice::allocates: return "what an element allocates is not seen to be small and its own";
    case CodeChoice::may_throw: return "with no policy, an exception must be able to reach the caller";
    case CodeChoice::needs_own_copies: return "the callable changes itself, so each thread needs a copy";
    case CodeChoice::keeps_order: return "JIT code would not keep the standard algorithm's order";
    case CodeChoice::rounding_mode: return "the rounding or denormal mode is not the default";
    case CodeChoice::errno_may_be_read: return "a function that it calls may read the `errno` of its maths";
    case CodeChoice::mapped_twice: return "JIT code would take two addresses for two places";
    case CodeChoice::guarded_file: return "JIT code would meet a fault at another element";
    case CodeChoice::traps: return "JIT code may compute what an element leaves out, and so trap";
    case CodeChoice::found_nan: return "JIT code found a NaN among the keys";
    case CodeChoice::found_ties: return "a sorted copy had different elements that tie";
    case CodeChoice::resting: return "sharing it all the same has lately failed, or been slower";
    case CodeChoice::detour:
      return call.trouble == Progress::full ? "a vector had to grow"
                                            : "a check has found that this may really happen";
    case CodeChoice::no_memory: return "there was no memory for the JIT code's buffer";
    case CodeChoice::too_many_versions: return "this lambda has reached the limit on compiled versions";
  }
  return {};
}

std::string unknown_footprint(const Summary& summary, const Access& access) {
  if (access.base == absent)
    return "an element follows a pointer that it finds in the data, so what to copy is unknown";
  return "the extent of `" + summary.text(access.name) + "` is unknown; test the index against its length";
}

Explanation::Weight weight_of(Placement placement) {
  const bool lasts = llvm::is_contained({Placement::forked, Placement::no_bitcode, Placement::analysis_failed,
                                         Placement::dependent, Placement::no_memory, Placement::traps},
                                        placement);
  return lasts ? Explanation::obstacle : Explanation::placement;
}

Explanation::Weight weight_of(const Call& call, GpuChoice choice) {
  if (call.forced_gpu != nullptr) return Explanation::refusal;
  const bool passes =
      llvm::is_contained({GpuChoice::slower, GpuChoice::not_worth_it, GpuChoice::being_prepared}, choice);
  return passes ? Explanation::gpu_choice : Explanation::hindrance;
}

// Nothing stands in the way of JIT code but its price, its speed or a setting.
bool is_by_choice(CodeChoice code) { return code <= CodeChoice::being_prepared; }

// These leave room in their sentence for a word on the code.
bool is_briefly_said(Placement placement) {
  return llvm::is_contained({Placement::too_small, Placement::sequenced_policy, Placement::serial_asked_for,
                             Placement::one_thread, Placement::vouched, Placement::proven},
                            placement);
}

Explanation explain_on_gpu(const Call& call, const Plan& plan) {
  Explanation why(
      Explanation::placement,
      (plan.gpu.choice == GpuChoice::forced ? "the device is set to " : "it should be fastest on ") +
          plan.gpu.gpu->device->model + (plan.gpu.stays ? ", and its arrays stay on the GPU" : ""));
  why.add(Explanation::aside, explain_placement(call, plan));
  why.add(Explanation::aside, describe(call, *plan.version));
  return why;
}

Explanation explain_placement_and_code(const Call& call, const Plan& plan) {
  const Code::Kind kind = plan.version->kind;
  const std::string placement = explain_placement(call, plan);
  if (is_briefly_said(plan.placement) && kind == Code::jit)
    return {Explanation::placement, placement + ", and it gets " + describe(call, *plan.version)};
  if (is_briefly_said(plan.placement) && is_by_choice(plan.code)) {
    Explanation why(Explanation::placement, placement + ", and " + why_no_jit(call, plan));
    if (kind == Code::built) why.add(Explanation::aside, describe(call, *plan.version));
    return why;
  }
  Explanation why(weight_of(plan.placement), placement);
  // What keeps it in order is all that there is to know.
  if (plan.placement == Placement::no_bitcode || plan.placement == Placement::analysis_failed ||
      plan.placement == Placement::spared_proof ||
      (plan.placement == Placement::dependent && kind == Code::own &&
       !llvm::is_contained(
           {CodeChoice::found_ties, CodeChoice::detour, CodeChoice::resting, CodeChoice::compiler_failed},
           plan.code)))
    return why;
  const std::string code = kind == Code::own ? "ahead-of-time code" : describe(call, *plan.version);
  if (kind == Code::jit) {
    why.add(Explanation::aside, code);
  } else if (call.surroundings.is_proven && plan.code == CodeChoice::no_bitcode) {
    why.add(Explanation::hindrance, why_no_jit(call, plan));  // Each call of the pass runs code of its own.
  } else {
    why.add(is_by_choice(plan.code) ? Explanation::aside : Explanation::hindrance,
            code + ", as " + why_no_jit(call, plan));
  }
  return why;
}

Explanation explain_on_cpu(const Call& call, const Plan& plan) {
  Explanation why = explain_placement_and_code(call, plan);
  const GpuChoice gpu = plan.gpu.choice;
  if (gpu != GpuChoice::unconsidered && gpu != GpuChoice::in_order && plan.gpu.gpu->is_present())
    why.add(weight_of(call, gpu), "not on the GPU, as " + why_not_on_gpu(call, plan));
  if (plan.version->kind == Code::own) return why;
  const auto add_hindrance = [&](const std::string& what) {
    why.add(Explanation::hindrance,
            is_briefly_said(plan.placement) ? explain_placement(call, plan) + ", but " + what : what);
  };
  if (plan.obstacle.kind == Obstacle::effect && plan.placement != Placement::dependent &&
      !call.has_remedy() && gpu != GpuChoice::obstacle) {
    add_hindrance(explain(call.kernel->summary, plan.obstacle));
  }
  for (const llvm::StringRef remark : llvm::split(plan.version->remarks.text, "; ")) {
    const bool names_flag = remark.contains("-fno-");
    names_flag ? add_hindrance(remark.str()) : why.add(Explanation::aside, remark.str());
  }
  return why;
}

}  // namespace

std::string why_not_on_gpu(const Call& call, const Plan& plan) {
  const GpuPlan& gpu = plan.gpu;
  switch (gpu.choice) {
    case GpuChoice::unconsidered:
    case GpuChoice::forced:
    case GpuChoice::faster: return {};
    case GpuChoice::slower:
      if (gpu.can_stay) return "the region's calls so far would not gain what its copies cost";
      return "it would be no faster there, with " + std::to_string(gpu.work.bytes) + " bytes to copy";
    case GpuChoice::not_worth_it: return "preparing it would not pay yet";
    case GpuChoice::being_prepared: return "it is not ready yet";
    case GpuChoice::unavailable:
      return gpu.gpu->belongs_to_parent() ? "this is a forked child" : gpu.gpu->failure;
    case GpuChoice::exclusive: return "it is in exclusive mode; force `cuda` to take it from other processes";
    case GpuChoice::watchdog: return "it serves a display, whose watchdog might end so long a kernel";
    case GpuChoice::in_order: return explain_placement(call, plan);
    case GpuChoice::no_jit_code: return why_no_jit(call, plan);
    case GpuChoice::obstacle: return explain(call.kernel->summary, plan.obstacle);
    case GpuChoice::unknown_footprint:
      return unknown_footprint(call.kernel->summary, call.kernel->summary.accesses[gpu.access]);
    case GpuChoice::owning_values: return "its total cannot be copied as bytes";
    case GpuChoice::too_many_arrays: return "it uses more than 64 arrays";
    case GpuChoice::other_device: return "some of its memory belongs to another GPU";
    case GpuChoice::rest_on_host:
      return "the host would fold the last elements; pass `par`, and an initial value of the elements' type";
    case GpuChoice::rounding_mode: return "the rounding or denormal mode is not the default";
    case GpuChoice::exact_grouping: return "exact maths keeps the grouping that the CPU has";
    case GpuChoice::atomics: return "other threads may share the atomics that it uses";
    case GpuChoice::too_many_versions: return "this lambda has reached the limit on compiled versions";
    case GpuChoice::compiler_failed: return gpu.version->failure;
    case GpuChoice::run_failed: return "the GPU failed: " + call.gpu_failure;
    case GpuChoice::keeps_failing: return "this lambda has failed there before";
  }
  return {};
}

Explanation explain_plan(const Call& call, const Plan& plan) {
  Explanation why = plan.device == device::cuda ? explain_on_gpu(call, plan) : explain_on_cpu(call, plan);
  if (plan.version->kind != Code::own)
    why.add(Explanation::aside, stencil::describe_radius(call.bound->evaluation));
  return why;
}

Explanation too_small() { return {Explanation::placement, too_little_work}; }

}  // namespace lambdajit
