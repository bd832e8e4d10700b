#include "runtime/compile/analysis/by_data.hpp"

#include "runtime/compile/analysis/owners.hpp"

namespace lambdajit {
namespace {

NodeId address_by_data(const PointerUse& pointer, NodeId size, Expressions& expressions, NodePool& nodes) {
  llvm::BasicBlock* block = llvm::cast<llvm::Instruction>(pointer.use->getUser())->getParent();
  const auto [origin, base] = pointer.bases.front();
  if (base != absent) return expressions.range(pointer.use->get(), block);
  auto* load = llvm::dyn_cast<llvm::LoadInst>(origin);
  if (load == nullptr) return nodes.leaf(Op::any);
  const format::Ownership kind = ownership_of(*load);
  if (kind != format::Ownership::vector_begin && kind != format::Ownership::vector_end)
    return nodes.binary(Op::add, expressions.data_of(*load),
                        expressions.offset_from(origin, pointer.use->get(), block));
  const std::int64_t word = sizeof(void*), begin = kind == format::Ownership::vector_end ? -word : 0;
  const NodeId from = nodes.make({.op = Op::clamp,
                                  .predicate = Predicate::sge,
                                  .a = nodes.leaf(Op::any),
                                  .b = expressions.data_of(*load, begin)});
  return nodes.make({.op = Op::clamp,
                     .predicate = Predicate::sle,
                     .a = from,
                     .b = nodes.binary(Op::sub, expressions.data_of(*load, begin + 2 * word), size)});
}

}  // namespace

void describe_by_data(llvm::Function& function, Vocabulary& vocabulary, Analysis& analysis) {
  Summary& summary = analysis.summary;
  NodePool& nodes = vocabulary.nodes;
  std::optional<Expressions> expressions;
  for (const PointerUse& pointer : analysis.pointers) {
    Access& access = summary.accesses[pointer.access];
    if (llvm::cast<llvm::Instruction>(pointer.use->getUser())->getFunction() != &function ||
        !access.depends_on_data ||
        (access.base != absent && summary.bases[access.base].storage_end != absent))
      continue;
    if (!expressions) expressions.emplace(function, vocabulary, Expressions::Loads::named);
    const NodeId address = address_by_data(pointer, access.size, *expressions, nodes);
    access.by_data = access.by_data != absent ? nodes.binary(Op::either, access.by_data, address) : address;
  }
}

void settle_by_data(Summary& summary, NodePool& nodes) {
  for (Access& access : summary.accesses) {
    if (access.is_choice || access.by_data == access.address) access.by_data = absent;
    if (access.by_data == absent || access.base != absent || summary.data_base != absent) continue;
    summary.data_base = summary.bases.size();
    summary.bases.push_back({.node = nodes.constant(0), .name = access.name});
  }
}

}  // namespace lambdajit
