#include "likely_variant.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "lambdajit/stencil_abi.hpp"
#include "runtime/compile/analysis/analyse.hpp"
#include "stages.hpp"

namespace lambdajit::plugin {
namespace {

bool depends_on_data(const Summary& summary, NodeId id) {
  const Node& node = summary.nodes[id];
  return node.op == Op::any || (node.op == Op::clamp && depends_on_data(summary, node.a)) ||
         ((node.op == Op::zext || node.op == Op::sext || node.op == Op::trunc) &&
          depends_on_data(summary, node.a));
}

// Whether the captures and the sizes could show that no step gets there.
bool may_be_ruled_out(const Summary& summary, NodeId guard) {
  const Node& node = summary.nodes[guard];
  switch (node.op) {
    case Op::index: return false;
    case Op::either: return may_be_ruled_out(summary, node.a) && may_be_ruled_out(summary, node.b);
    case Op::guard:
      return may_be_ruled_out(summary, node.a) ||
             !(depends_on_data(summary, node.b) || depends_on_data(summary, node.c));
    default: return true;
  }
}

bool meets_rule(const Summary& summary, const lambdajit_usage& usage) {
  switch (skeleton_of(usage.skeleton).rule) {
    case Skeleton::associative:
      return summary.is_associative || (usage.flags & lambdajit_call_associative) != 0;
    case Skeleton::apart_outputs: return summary.is_equivalence || (usage.flags & lambdajit_call_unique) == 0;
    case Skeleton::harmless_ahead: return !summary.step_may_trap;
    case Skeleton::same_walk:
    case Skeleton::strict_order: return summary.key.value_size == usage.value_size;
    default: return true;
  }
}

// A journal gets built code if no write needs the blocks to take turns.
RemedyKind likely_journal(const Summary& summary, const lambdajit_usage& usage, bool is_provable) {
  const Journal& journal = summary.journal;
  const bool runs_ahead =
      llvm::any_of(journal.stops, [&](NodeId guard) { return !may_be_ruled_out(summary, guard); });
  const auto is_shared = [&](const Access& access) {
    return access.depends_on_data || summary.nodes[access.address].uniform;
  };
  const auto gains = [&](const Note& note) {
    if (note.kind == Note::append || !is_shared(summary.accesses[note.access])) return true;
    return note.commutes() && llvm::none_of(journal.reads, [&](const JournalRead& read) {
             return summary.accesses[read.access].address == summary.accesses[note.access].address;
           });
  };
  const bool follows_pointers =
      !journal.notes.empty() && llvm::any_of(journal.reads, [&](const JournalRead& read) {
        return summary.accesses[read.access].base == absent;
      });
  const bool is_needed =
      usage.policy == lambdajit_no_policy
          ? (!is_provable || follows_pointers) && !journal.has_atomics()
          : usage.policy >= lambdajit_par && journal.has_atomics() && !journal.can_stop(runs_ahead);
  if (usage.skeleton != lambdajit_map || !journal.is_possible || !is_needed ||
      !llvm::all_of(journal.notes, gains))
    return RemedyKind::none;
  return !runs_ahead             ? RemedyKind::journal
         : journal.can_run_ahead ? RemedyKind::journal_ahead
                                 : RemedyKind::none;
}

std::optional<Mode> likely_mode(const Summary& summary, const lambdajit_usage& usage,
                                std::uint32_t kernel_flags) {
  const Skeleton& skeleton = skeleton_of(usage.skeleton);
  const auto writes = [&](auto test) {
    return llvm::any_of(summary.accesses,
                        [&](const Access& access) { return access.writes() && test(access); });
  };
  const bool has_effect = llvm::any_of(
      summary.effects, [&](const Effect& effect) { return !may_be_ruled_out(summary, effect.guard); });
  const bool scatters =
      writes([](const Access& access) { return access.depends_on_data || access.base == absent; });
  const bool writes_anywhere = writes([&](const Access& access) {
    return access.base == absent
               ? !access.is_own
               : (access.depends_on_data && summary.bases[access.base].storage_end == absent);
  });
  const bool updates_variable = writes([&](const Access& access) {
    return access.kind == AccessKind::write && !access.is_grid && summary.nodes[access.address].uniform;
  });
  const bool is_provable =
      !has_effect && ((!scatters && !updates_variable) || (usage.flags & lambdajit_call_packs) != 0);

  Mode mode{.value_size = usage.value_size,
            .skeleton = usage.skeleton,
            .flags = usage.flags & flags_of_code,
            .stencil = {usage.stencil_sizes[0], usage.stencil_rank},
            .stable = Stable::all,
            .own_maths = (usage.flags & lambdajit_call_predicate) == 0 &&
                         (kernel_flags & lambdajit_kernel_approximates) != 0,
            .regroup = skeleton.sums && usage.policy >= lambdajit_unseq,
            .narrow = true,
            .may_tag = skeleton.is_n_log_n && usage.policy >= lambdajit_unseq};
  if (!skeleton.is_sliceable) {
    if (usage.skeleton == lambdajit_sort && usage.policy == lambdajit_no_policy &&
        (usage.flags & lambdajit_call_stable) == 0 && !summary.key.is_whole_value)
      mode.remedy = RemedyKind::tie_check;
    const bool gains = !skeleton.has_comparator() || summary.key.value_size == usage.value_size ||
                       (mode.may_tag && summary.key.may_be_text);
    return is_provable && gains && (usage.policy >= lambdajit_unseq || meets_rule(summary, usage))
               ? std::optional(mode)
               : std::nullopt;
  }
  if ((kernel_flags & lambdajit_kernel_has_scratch) == 0)
    mode.remedy = likely_journal(summary, usage, is_provable);
  const auto is_in_a_row = [&](const Owner& owner) {
    return !summary.accesses[owner.pointer].depends_on_data;
  };
  const bool scatters_elsewhere =
      writes([](const Access& access) { return access.depends_on_data && access.base != absent; });
  if (usage.skeleton == lambdajit_map && usage.policy == lambdajit_no_policy && !has_effect &&
      !scatters_elsewhere && !updates_variable && !summary.owners.empty() &&
      llvm::all_of(summary.owners, is_in_a_row) &&
      ((kernel_flags & lambdajit_kernel_unbounded) != 0 || !summary.journal.is_possible))
    mode.remedy = RemedyKind::owner_check;
  mode.independent = mode.remedy != RemedyKind::none;
  if (mode.independent) return mode;
  // The lanes that a step with loops gets need no proof under `par`, and its proof fails more often.
  const bool has_loops =
      (kernel_flags & lambdajit_kernel_unbounded) != 0 && summary.cells.empty() && usage.stencil_rank == 0;
  mode.independent = is_provable && !(has_loops && usage.policy >= lambdajit_par);
  if (mode.independent) return mode;
  if (usage.policy < lambdajit_par || updates_variable) return std::nullopt;
  mode.vouched = true;
  mode.keeps_effects = has_effect || llvm::any_of(summary.accesses, std::mem_fn(&Access::is_own));
  if (!mode.keeps_effects && !writes_anywhere) return mode;
  if (!writes_anywhere && usage.stencil_rank == 0 && !summary.has_effects_set_aside &&
      llvm::all_of(summary.effects, [&](const Effect& effect) {
        return effect.is_contained || may_be_ruled_out(summary, effect.guard);
      }))
    return mode;
  if ((kernel_flags & lambdajit_kernel_has_scratch) != 0) return std::nullopt;
  mode.keeps_effects = false;
  const bool calls_unknown_code = llvm::any_of(summary.effects, [&](const Effect& effect) {
    return !effect.is_rare && !may_be_ruled_out(summary, effect.guard);
  });
  if (calls_unknown_code || (usage.flags & lambdajit_call_bitwise) == 0 || summary.arguments_escape ||
      summary.writes_arguments)
    return std::nullopt;
  mode.stable = Stable::arguments;
  return mode;
}

// In each grid a row's elements follow each other. Code that does not know this gathers them one by one.
std::vector<Variant::Constant> dense_rows(const Summary& summary, const lambdajit_usage& usage) {
  std::vector<Variant::Constant> constants;
  for (const auto [k, slot] : llvm::enumerate(summary.slots)) {
    const Node& address = summary.nodes[summary.nodes[slot.node].a];
    if (!slot.in_arguments || !slot.is_used || address.op != Op::add) continue;
    const std::size_t offset = summary.nodes[address.b].value - offsetof(lambdajit_stencil, output);
    const std::size_t grid = offset / sizeof(lambdajit_grid), field = offset % sizeof(lambdajit_grid);
    if (grid >= usage.stencil_grids) continue;
    if (field == offsetof(lambdajit_grid, steps[2])) constants.push_back({k, 1});
    if (field == offsetof(lambdajit_grid, strides[2])) constants.push_back({k, usage.stencil_sizes[grid]});
  }
  return constants;
}

}  // namespace

std::optional<Variant> likely_variant(const Summary& summary, const lambdajit_usage& usage,
                                      std::uint32_t kernel_flags) {
  const std::optional<Mode> mode = likely_mode(summary, usage, kernel_flags);
  if (!mode || usage.stencil_grids > std::size(usage.stencil_sizes)) return std::nullopt;
  return Variant{.mode = *mode, .constants = dense_rows(summary, usage)};
}

llvm::Error check_for_hope(const llvm::Module& kernel, lambdajit_skeleton skeleton) {
  constexpr unsigned most_instructions = 2000;
  if (kernel.getInstructionCount() > most_instructions)
    return llvm::createStringError("its body is too large");
  const std::unique_ptr<llvm::Module> copy = llvm::CloneModule(kernel);
  llvm::StripDebugInfo(*copy);
  list_symbols(*copy);
  const Summary summary = analyse(*copy, Stable::all).summary;
  for (const Access& write : summary.accesses) {
    if (write.kind != AccessKind::write || !summary.nodes[write.address].uniform ||
        may_be_ruled_out(summary, write.guard))
      continue;
    if (llvm::none_of(summary.accesses,
                      [&](const Access& read) { return !read.writes() && read.address == write.address; }))
      continue;
    const std::string name = summary.text(write.name);
    return llvm::createStringError("its steps hand " + (name.empty() ? "a variable" : "`" + name + "`") +
                                   " on to each other");
  }
  const auto is_chosen_by_data = [](const Access& access) {
    return access.base == absent || access.depends_on_data;
  };
  if (skeleton == lambdajit_search &&
      (summary.step_may_trap || llvm::any_of(summary.accesses, is_chosen_by_data)))
    return llvm::createStringError("the steps after its early exit might trap or never end");
  const auto writes_anywhere = [](const Access& access) { return access.writes() && access.base == absent; };
  if (!summary.journal.is_possible && summary.owners.empty() &&
      llvm::any_of(summary.accesses, writes_anywhere))
    return llvm::createStringError("it writes through a pointer that it finds in the data");
  return llvm::Error::success();
}

}  // namespace lambdajit::plugin
