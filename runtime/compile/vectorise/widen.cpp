// Turns control flow into masks, in one walk over the nesting. An edge leaves what its target needs in
// variables, which become SSA values at the end:
//
//   a block that some lanes enter      a mask, to which each edge adds its lanes
//   a block that all or none enter     a flag, and a real branch on it
//   a phi                              its value, which each predecessor sets for all of its own lanes:
//                                      a lane that goes another way is set again before it arrives
//
// A subtree that no lane enters is skipped if it must be, or if it is long enough for the test to pay.
#include "runtime/compile/vectorise/widen.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "runtime/compile/vectorise/cost.hpp"
#include "runtime/compile/vectorise/group.hpp"
#include "runtime/compile/vectorise/repeated_loads.hpp"

namespace lambdajit::vectorise {
namespace {

using llvm::AllocaInst;
using llvm::BasicBlock;
using llvm::Value;

// Cycles for all the vectors. The test costs about two, and a wrong prediction about twenty.
constexpr double cost_worth_skipping = 16;

class Widener {
 public:
  Widener(llvm::Function& program, const Nesting& nesting, const Uniformity& uniformity,
          const VectorUnit& target, Width width)
      : nesting_(nesting),
        uniformity_(uniformity),
        group_(program, uniformity, target, width),
        builder_(group_.builder),
        arrivals_(nesting.in_order().size()) {}

  std::vector<AllocaInst*> run() {
    emit(*nesting_.in_order().front());
    builder_.CreateRetVoid();
    return std::move(variables_);
  }

 private:
  using Variables = llvm::SmallVector<AllocaInst*, 4>;
  struct Arrival {
    AllocaInst* flag = nullptr;
    Variables mask;
  };
  struct PhiVariables {
    AllocaInst* base = nullptr;
    AllocaInst* holds = nullptr;
    Variables vectors;
  };

  struct RepeatedLoad {
    Vectors lanes;  // That enter its loop.
    AllocaInst* is_complete = nullptr;
    Variables vectors;
  };

  AllocaInst* variable(Value* initial) {
    AllocaInst* made = variables_.emplace_back(group_.variable(initial->getType()));
    builder_.CreateStore(initial, made);
    return made;
  }
  Variables variables(const Vectors& initial) {
    return llvm::map_to_vector<4>(initial, [&](Value* value) { return variable(value); });
  }
  Value* read(AllocaInst* variable) {
    return variable != nullptr ? builder_.CreateLoad(variable->getAllocatedType(), variable) : nullptr;
  }
  Vectors read(const Variables& variables) {
    return llvm::map_to_vector<4>(variables, [&](AllocaInst* variable) { return read(variable); });
  }
  Vectors no_lane() const {
    return Vectors(group_.width.vectors, llvm::Constant::getNullValue(group_.live[0]->getType()));
  }

  // Where the parent starts, so that nothing is left from an earlier time round an outer loop.
  void declare(const Node& node) {
    Arrival& arrival = arrivals_[node.position];
    if (uniformity_.entrants(node) == Entrants::all_or_none) arrival.flag = variable(builder_.getFalse());
    if (uniformity_.entrants(node) == Entrants::some) arrival.mask = variables(no_lane());
    for (llvm::PHINode& phi : node.block->phis()) {
      const Shape shape = uniformity_.shape_of(&phi);
      PhiVariables& made = phis_[&phi];
      if (shape.has_base()) made.base = variable(llvm::PoisonValue::get(phi.getType()));
      if (shape.kind == Shape::guessed) made.holds = variable(builder_.getFalse());
      if (!shape.is_uniform())
        made.vectors =
            variables(Vectors(group_.width.vectors, llvm::PoisonValue::get(group_.widened(phi.getType()))));
    }
  }

  bool is_skipped_when_empty(const Node& node) const {
    double cost = 0;
    for (const Node* inner : nesting_.subtree(node)) {
      if (inner->loop != nullptr) return true;
      for (const llvm::Instruction& instruction : *inner->block) {
        if (&uniformity_.mask_owner(*inner) == &node &&
            needs_live_lane(instruction, uniformity_, group_.target))
          return true;
        cost += vector_cost(instruction, uniformity_, group_.target, group_.width);
      }
    }
    return cost > cost_worth_skipping;
  }

  void enter(const Node& node) {
    const Arrival& arrival = arrivals_[node.position];
    Value* is_entered = read(arrival.flag);
    if (!arrival.mask.empty()) {
      group_.live = read(arrival.mask);
      if (is_skipped_when_empty(node)) is_entered = group_.any(group_.live);
    }
    if (is_entered == nullptr) return emit(node);
    BasicBlock* inside = group_.block(node.block->getName());
    BasicBlock* after = group_.block("after");
    builder_.CreateCondBr(is_entered, inside, after);
    builder_.SetInsertPoint(inside);
    emit(node);
    builder_.CreateBr(after);
    builder_.SetInsertPoint(after);
  }

  void emit(const Node& node) {
    const Vectors live = group_.live;
    const auto children = llvm::ArrayRef(node.children).drop_front(node.loop != nullptr ? 1 : 0);
    for (const Node* child : children) declare(*child);
    node.loop != nullptr ? emit_loop(*node.children.front()) : emit_block(node);
    for (const Node* child : children) {
      group_.live = live;
      enter(*child);
    }
  }

  void declare_repeated_loads(const llvm::Loop& loop) {
    for (const BasicBlock* block : loop.blocks()) {
      for (const llvm::Instruction& load : *block) {
        if (loop_that_repeats(load, nesting_.loops()) != &loop) continue;
        repeated_[&load] = {
            group_.live, variable(builder_.getFalse()),
            variables(Vectors(group_.width.vectors, llvm::PoisonValue::get(group_.widened(load.getType()))))};
      }
    }
  }

  Vectors access(llvm::Instruction& instruction, Form form) {
    const auto found = repeated_.find(&instruction);
    if (found == repeated_.end()) return widen_access(group_, instruction, form);
    const RepeatedLoad& load = found->second;
    group_.either(
        read(load.is_complete), [] { return Vectors(); },
        [&] {
          for (const auto [vector, variable] :
               llvm::zip(widen_access(group_, instruction, form), load.vectors))
            builder_.CreateStore(vector, variable);
          const Vectors missing =
              group_.each([&](unsigned k) { return builder_.CreateXor(load.lanes[k], group_.live[k]); });
          builder_.CreateStore(builder_.CreateNot(group_.any(missing)), load.is_complete);
          return Vectors();
        });
    return read(load.vectors);
  }

  // It goes round again if the latch sets the flag and leaves some lane in the mask.
  void emit_loop(const Node& header) {
    Arrival& again = arrivals_[header.position];
    if (uniformity_.entrants(header) == Entrants::some) again.mask = variables(group_.live);
    declare_repeated_loads(*header.parent->loop);
    BasicBlock* top = group_.block("loop");
    BasicBlock* after = group_.block("after_loop");
    builder_.CreateBr(top);
    builder_.SetInsertPoint(top);
    again.flag = variable(builder_.getFalse());
    if (!again.mask.empty()) group_.live = read(again.mask);
    emit(header);

    if (!again.mask.empty()) {
      BasicBlock* test = group_.block("any_left");
      builder_.CreateCondBr(read(again.flag), test, after);
      builder_.SetInsertPoint(test);
    }
    builder_.CreateCondBr(again.mask.empty() ? read(again.flag) : group_.any(read(again.mask)), top, after);
    builder_.SetInsertPoint(after);
  }

  void emit_block(const Node& node) {
    for (llvm::Instruction& instruction : *node.block) {
      if (llvm::isa<llvm::PHINode>(instruction)) {
        const PhiVariables& from = phis_.at(&instruction);
        group_[&instruction] = {read(from.base), read(from.holds), read(from.vectors)};
      } else if (!instruction.isTerminator()) {
        emit(instruction);
      }
    }
    if (auto* branch = llvm::dyn_cast<llvm::BranchInst>(node.block->getTerminator())) {
      for (unsigned side = 0; side < branch->getNumSuccessors(); ++side) follow(node, *branch, side);
    }
  }

  void emit(llvm::Instruction& instruction) {
    const Form form = form_of(instruction, uniformity_, group_.target);
    if (form == Form::scalar) {
      llvm::Instruction* copy = instruction.clone();
      for (llvm::Use& use : copy->operands()) use.set(group_.base_of(use));
      if (!copy->mayReadOrWriteMemory()) copy->dropUBImplyingAttrsAndMetadata();
      group_[&instruction].base = builder_.Insert(copy, instruction.getName());
      return;
    }
    const bool has_base = uniformity_.shape_of(&instruction).has_base();
    const bool is_load = llvm::isa<llvm::LoadInst>(instruction);
    if (has_base && !is_load) compute_base(group_, instruction);
    Vectors vectors = form == Form::vector    ? widen_arithmetic(group_, instruction)
                      : form == Form::by_lane ? run_by_lane(group_, instruction)
                      : form == Form::maths_call
                          ? widen_maths_call(group_, llvm::cast<llvm::CallInst>(instruction))
                          : access(instruction, form);
    group_[&instruction].vectors = std::move(vectors);
    if (has_base && is_load) find_loaded_base(group_, instruction);
  }

  // The lanes that take an edge: those of the mask, if the flag is set.
  struct Edge {
    Value* flag;
    Vectors mask;
  };

  // Splits `k < limit && x < 4` into its scalar and its vector test.
  void restrict(Edge& edge, Value* condition, bool wanted) {
    using namespace llvm::PatternMatch;
    Value* a = nullptr;
    Value* b = nullptr;
    const auto as_wanted = [&](Value* value) { return wanted ? value : builder_.CreateNot(value); };
    if (uniformity_.shape_of(condition).is_uniform()) {
      edge.flag = builder_.CreateAnd(edge.flag, builder_.CreateFreeze(as_wanted(group_.base_of(condition))));
    } else if (wanted ? match(condition, m_LogicalAnd(m_Value(a), m_Value(b)))
                      : match(condition, m_LogicalOr(m_Value(a), m_Value(b)))) {
      restrict(edge, a, wanted);
      restrict(edge, b, wanted);
    } else {
      edge.mask = group_.each([&](unsigned k) {
        return builder_.CreateAnd(edge.mask[k],
                                  builder_.CreateFreeze(as_wanted(group_.vector_of(condition, k))));
      });
    }
  }

  void follow(const Node& from, const llvm::BranchInst& branch, unsigned side) {
    const Node& to = nesting_.node_of(branch.getSuccessor(side));
    const bool has_all_lanes =
        to.is_header() || &uniformity_.mask_owner(from) == &uniformity_.mask_owner(*to.parent);
    const Arrival& arrival = arrivals_[to.position];
    Edge edge{builder_.getTrue(), group_.live};
    if (branch.isConditional()) restrict(edge, branch.getCondition(), side == 0);
    const auto assign_all = [&] {
      for (llvm::PHINode& phi : to.block->phis())
        assign(phi, phi.getIncomingValueForBlock(from.block), has_all_lanes);
      return Vectors();
    };
    // A way out that all lanes take together needs its blends only the last time round.
    const llvm::Loop* loop = nesting_.loops().getLoopFor(from.block);
    if (!has_all_lanes && loop != nullptr && !loop->contains(to.block)) {
      group_.either(builder_.CreateNot(edge.flag), [] { return Vectors(); }, assign_all);
    } else {
      assign_all();
    }

    if (arrival.flag != nullptr) builder_.CreateStore(edge.flag, arrival.flag);
    for (const auto [lanes, mask] : llvm::zip(edge.mask, arrival.mask)) {
      if (to.is_header()) {
        builder_.CreateStore(lanes, mask);
      } else {
        Value* taking = builder_.CreateAnd(lanes, builder_.CreateVectorSplat(group_.width.lanes, edge.flag));
        builder_.CreateStore(builder_.CreateOr(read(mask), taking), mask);
      }
    }
  }

  void assign(const llvm::PHINode& phi, Value* value, bool has_all_lanes) {
    const PhiVariables& to = phis_.at(&phi);
    if (to.base != nullptr) builder_.CreateStore(group_.base_of(value), to.base);
    if (to.holds != nullptr) builder_.CreateStore(group_.holds_for(value), to.holds);
    for (const auto [k, variable] : llvm::enumerate(to.vectors)) {
      Value* vector = group_.vector_of(value, k);
      builder_.CreateStore(has_all_lanes ? vector : group_.blend(group_.live[k], vector, read(variable)),
                           variable);
    }
  }

  const Nesting& nesting_;
  const Uniformity& uniformity_;
  Group group_;
  llvm::IRBuilder<>& builder_;
  std::vector<Arrival> arrivals_;
  llvm::DenseMap<const Value*, PhiVariables> phis_;
  llvm::DenseMap<const Value*, RepeatedLoad> repeated_;
  std::vector<AllocaInst*> variables_;
};

}  // namespace

void widen(llvm::Function& program, const Nesting& nesting, const Uniformity& uniformity,
           const VectorUnit& target, Width width) {
  const llvm::SmallVector<BasicBlock*> scalar_blocks(llvm::make_pointer_range(program));
  const std::vector<AllocaInst*> variables = Widener(program, nesting, uniformity, target, width).run();
  for (BasicBlock* block : scalar_blocks) block->dropAllReferences();
  for (BasicBlock* block : scalar_blocks) block->eraseFromParent();
  llvm::DominatorTree dominators(program);
  llvm::PromoteMemToReg(variables, dominators);
}

}  // namespace lambdajit::vectorise
