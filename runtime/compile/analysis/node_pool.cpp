#include "runtime/compile/analysis/node_pool.hpp"

#include <llvm/Support/MathExtras.h>

namespace lambdajit {

NodeId NodePool::make(Node node) {
  const auto [entry, added] = ids_.try_emplace(
      {node.op, node.width, node.predicate, node.a, node.b, node.c, node.value}, NodeId(nodes_.size()));
  if (!added) return entry->second;

  node.uniform = node.op < Op::index;
  Traits traits{node.op == Op::any || node.op == Op::data, node.op == Op::index};
  for (const NodeId operand : {node.a, node.b, node.c}) {
    if (operand == absent) continue;
    node.uniform = node.uniform && nodes_[operand].uniform;
    if (node.op == Op::when && operand == node.a) continue;  // The guard says whether, not what.
    traits.data = traits.data || traits_[operand].data;
    traits.step = traits.step || traits_[operand].step;
  }
  nodes_.push_back(node);
  traits_.push_back(traits);
  return entry->second;
}

NodeId NodePool::constant(std::int64_t value, unsigned width) {
  return leaf(Op::constant, width, llvm::SignExtend64(value, width));
}

NodeId NodePool::binary(Op op, NodeId a, NodeId b) {
  const bool commutes = op == Op::add || op == Op::mul;
  if (commutes && nodes_[a].op == Op::constant) std::swap(a, b);
  const Node left = nodes_[a];
  const Node right = nodes_[b];
  if (commutes && right.op == Op::constant) {
    if (right.value == (op == Op::add ? 0 : 1)) return a;
    // One field reached by two paths must be one node.
    if (op == Op::add && left.op == Op::add && nodes_[left.b].op == Op::constant) {
      return offset(left.a, std::int64_t(std::uint64_t(nodes_[left.b].value) + std::uint64_t(right.value)));
    }
  }
  if (op == Op::either && (a == b || right.op == Op::nothing)) return a;
  if (op == Op::either && left.op == Op::nothing) return b;
  return make({.op = op, .width = left.width, .a = a, .b = b});
}

NodeId NodePool::resize(NodeId a, unsigned width, Op extension) {
  if (nodes_[a].width == width) return a;
  return make({.op = width < nodes_[a].width ? Op::trunc : extension, .width = std::uint8_t(width), .a = a});
}

void NodePool::move_used_into(Summary& summary) const {
  std::vector<NodeId*> roots;
  for (Slot& slot : summary.slots) roots.insert(roots.end(), {&slot.node, &slot.guard});
  for (NodeId& divisor : summary.signed_divisors) roots.push_back(&divisor);
  for (NodeId& divisor : summary.divisors) roots.push_back(&divisor);
  for (Owner& owner : summary.owners) roots.push_back(&owner.offsets);
  for (OwnSpan& span : summary.own_spans) roots.insert(roots.end(), {&span.low, &span.high});
  for (Base& base : summary.bases) roots.insert(roots.end(), {&base.node, &base.storage_end});
  for (Access& access : summary.accesses) {
    roots.insert(roots.end(), {&access.address, &access.size, &access.guard, &access.by_data});
  }
  for (Effect& effect : summary.effects) roots.insert(roots.end(), {&effect.guard, &effect.target});
  for (CallSite& site : summary.sites)
    roots.insert(roots.end(), {&site.guard, &site.target, &site.back_edges});

  for (Note& note : summary.journal.notes) roots.push_back(&note.end);
  for (NodeId& guard : summary.journal.stops) roots.push_back(&guard);
  for (Tap& tap : summary.taps)
    roots.insert(roots.end(), {&tap.guard, &tap.offsets[0], &tap.offsets[1], &tap.offsets[2]});

  std::vector<bool> used(nodes_.size());
  const auto use = [&](NodeId id) {
    if (id != absent) used[id] = true;
  };
  for (const NodeId* root : roots) use(*root);
  for (std::size_t id = nodes_.size(); id-- > 0;) {
    if (!used[id]) continue;
    for (const NodeId operand : {nodes_[id].a, nodes_[id].b, nodes_[id].c}) use(operand);
  }

  std::vector<NodeId> new_ids(nodes_.size());
  const auto renumber = [&](NodeId* id) {
    if (*id != absent) *id = new_ids[*id];
  };
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (!used[id]) continue;
    new_ids[id] = NodeId(summary.nodes.size());
    Node& node = summary.nodes.emplace_back(nodes_[id]);
    for (NodeId* operand : {&node.a, &node.b, &node.c}) renumber(operand);
  }
  for (NodeId* root : roots) renumber(root);
}

}  // namespace lambdajit
