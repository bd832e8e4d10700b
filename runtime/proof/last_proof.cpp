#include "runtime/proof/last_proof.hpp"

#include <llvm/ADT/ScopeExit.h>

#include "runtime/proof/mappings.hpp"

namespace lambdajit {
namespace {

// A number that only the code uses, such as a time step, may change freely.
std::vector<NodeId> inputs_of(const Summary& summary) {
  std::vector<bool> is_free(summary.nodes.size());
  for (const Slot& slot : summary.slots) is_free[slot.node] = !slot.is_pointer;
  const auto use = [&](std::initializer_list<NodeId> ids) {
    for (const NodeId id : ids) {
      if (id != absent) is_free[id] = false;
    }
  };
  for (const Node& node : summary.nodes) use({node.a, node.b, node.c});
  for (const Access& access : summary.accesses) use({access.address, access.size, access.by_data});
  for (const Base& base : summary.bases) use({base.node, base.storage_end});
  for (const Owner& owner : summary.owners) use({owner.offsets});
  for (const Effect& effect : summary.effects) use({effect.target});
  std::vector<NodeId> inputs;
  for (const auto [id, node] : llvm::enumerate(summary.nodes)) {
    if (node.op > Op::constant && node.op < Op::add && !is_free[id]) inputs.push_back(id);
  }
  return inputs;
}

}  // namespace

bool LastProof::can_keep(const lambdajit_call& call) {
  return skeleton_of(call).is_sliceable && !is_stencil(call);
}

// The same addresses may now be mapped otherwise.
bool LastProof::still_holds(const Summary& summary, Evaluation& evaluation,
                            const lambdajit_call& call) const {
  const auto is_readable = [&](const Table& table) {
    return evaluation.memory.contains(reinterpret_cast<std::uintptr_t>(table.bytes.data()),
                                      table.bytes.size());
  };
  return llvm::all_of(verdict_.tables, is_readable) && find_mapped_twice(summary, evaluation) == absent &&
         (call.policy != lambdajit_no_policy || find_guarded_file(summary, evaluation) == absent);
}

Verdict LastProof::prove(const Summary& summary, Evaluation& evaluation, const lambdajit_call& call,
                         std::int64_t begin, std::int64_t end) {
  const auto anew = [&] {
    evaluation.narrow_to(begin, end);
    return lambdajit::prove(summary, evaluation, call);
  };
  if (!evaluation.has_read_all() || is_in_use_.exchange(true, std::memory_order_acquire)) return anew();
  const llvm::scope_exit release([&] { is_in_use_.store(false, std::memory_order_release); });
  if (values_.empty()) {
    inputs_ = inputs_of(summary);
    values_.resize(inputs_.size());
  }
  bool is_same = call_ == std::tuple(begin, end, call.flags, call.policy);
  call_ = {begin, end, call.flags, call.policy};
  for (const auto [id, value] : llvm::zip(inputs_, values_))
    is_same &= std::exchange(value, evaluation.value(id)) == evaluation.value(id);
  if (is_same && is_valid_) {
    static_cast<Extents&>(evaluation) = extents_;
    if (still_holds(summary, evaluation, call)) return verdict_;
  }

  is_valid_ = false;
  Verdict verdict = anew();
  // Copying would be a waste for calls that never repeat.
  if (is_same && verdict.obstacle.kind != Obstacle::mapped_twice &&
      verdict.obstacle.kind != Obstacle::guarded_file) {
    extents_ = evaluation;
    verdict_ = verdict;
    is_valid_ = true;
  }
  return verdict;
}

}  // namespace lambdajit
