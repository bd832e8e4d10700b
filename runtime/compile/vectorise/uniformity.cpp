#include "runtime/compile/vectorise/uniformity.hpp"

#include <llvm/IR/Instructions.h>

#include "runtime/compile/vectorise/program.hpp"

namespace lambdajit::vectorise {

Uniformity::Uniformity(const llvm::Function& program, const Nesting& nesting)
    : nesting_(nesting), entrants_(nesting.in_order().size()), owners_(nesting.in_order().size()) {
  shapes_[lane_of(program)] = {Shape::strided, 1, /*never_wraps=*/true};
  do {
    do assign_masks();
    while (find_divergent_loops());
  } while (propagate_shapes());
}

// Whether the block has all the lanes of a node, and sends them all the same way.
bool Uniformity::sends_all_lanes(const llvm::BasicBlock* block, const Node& of) const {
  const auto* branch = llvm::cast<llvm::BranchInst>(block->getTerminator());
  return &mask_owner(nesting_.node_of(block)) == &mask_owner(of) &&
         (branch->isUnconditional() || shape_of(branch->getCondition()).is_uniform());
}

bool Uniformity::arrives_together(const Node& node) const {
  return llvm::all_of(llvm::predecessors(node.block),
                      [&](const llvm::BasicBlock* from) { return sends_all_lanes(from, *node.parent); });
}

void Uniformity::assign_masks() {
  for (const Node* node : nesting_.in_order()) {
    Entrants& entrants = entrants_[node->position];
    if (node->is_header()) {
      entrants = divergent_loops_.contains(node->parent->loop) ? Entrants::some : Entrants::all;
    } else if (node->is_inevitable) {
      entrants = Entrants::all;
    } else {
      entrants = arrives_together(*node) ? Entrants::all_or_none : Entrants::some;
    }
    const bool owns = node->parent == nullptr || entrants == Entrants::some;
    owners_[node->position] = owns ? node : &mask_owner(*node->parent);
  }
}

bool Uniformity::find_divergent_loops() {
  bool changed = false;
  for (const Node* node : nesting_.in_order()) {
    if (node->loop == nullptr) continue;
    llvm::SmallVector<llvm::BasicBlock*> deciding{node->loop->getLoopLatch()};
    node->loop->getExitingBlocks(deciding);
    if (!llvm::all_of(deciding, [&](const llvm::BasicBlock* block) { return sends_all_lanes(block, *node); }))
      changed = divergent_loops_.insert(node->loop).second || changed;
  }
  return changed;
}

// The lanes that are still in a loop have all gone round equally often, so its counter stays scalar even if
// they leave at different times. What they take out of the loop goes through another phi.
Shape Uniformity::shape_of_phi(const llvm::PHINode& phi, const Node& node) const {
  if (!node.is_header() && !arrives_together(node)) return varying_shape;
  std::optional<Shape> shape;
  for (const llvm::Value* incoming : phi.incoming_values()) {
    const bool is_not_seen_yet = llvm::isa<llvm::Instruction>(incoming) && !shapes_.contains(incoming);
    if (!is_not_seen_yet) shape = join(shape.value_or(shape_of(incoming)), shape_of(incoming));
  }
  return *shape;
}

bool Uniformity::propagate_shapes() {
  bool changed = false;
  for (const Node* node : nesting_.in_order()) {
    if (node->loop != nullptr) continue;
    for (const llvm::Instruction& instruction : *node->block) {
      const auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction);
      const Shape shape =
          phi != nullptr
              ? shape_of_phi(*phi, *node)
              : shape_from_operands(instruction, [&](const llvm::Value* value) { return shape_of(value); });
      const auto [known, added] = shapes_.try_emplace(&instruction, shape);
      // Only a phi can feed itself, so only a phi has to be kept from going back and forth.
      const Shape next = phi != nullptr ? join(known->second, shape) : shape;
      changed = changed || added || next != known->second;
      known->second = next;
    }
  }
  return changed;
}

}  // namespace lambdajit::vectorise
