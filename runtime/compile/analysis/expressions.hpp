// Translates the integers and pointers of one element function into summary nodes.
// Whatever is not understood becomes `any`, which is always true.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Operator.h>

#include "runtime/compile/analysis/conditions.hpp"
#include "runtime/compile/analysis/node_pool.hpp"

namespace lambdajit {

// What the element functions of a kernel share.
struct Vocabulary {
  NodePool nodes;
  llvm::StringMap<unsigned> addresses;  // Symbol to entry of the address table.
  std::vector<NodeId> slots;
  llvm::DenseSet<NodeId> written;  // Fixed addresses that are stored to, and so hold no slot.
  bool has_all_slots = false;      // From then on a load is data, since no call would check that it is fixed.
};

class Expressions {
 public:
  // Whether an integer that a step loads is `any`, or `data`.
  enum class Loads : std::uint8_t { unknown, named };

  Expressions(llvm::Function& function, Vocabulary& vocabulary, Loads loads = Loads::unknown);

  // The node of a value that is the same in every step, or `absent`.
  NodeId uniform(llvm::Value* value);
  // The values that it can have in `block`. With an `origin`, only those of a pointer that comes from it.
  NodeId range(llvm::Value* value, llvm::BasicBlock* block, llvm::Value* origin = nullptr) {
    return range(value, {conditions_.in(block), origin});
  }
  // The bytes from its only origin to a pointer.
  NodeId offset_from(llvm::Value* origin, llvm::Value* pointer, llvm::BasicBlock* block);
  // What the load reads, or would read `shift` bytes further on.
  NodeId data_of(llvm::LoadInst& load, std::int64_t shift = 0);
  // The steps that can reach `block`.
  NodeId guard(llvm::BasicBlock* block) { return guard(conditions_.in(block)); }

  // Likewise, but by each way in: the optimiser gives many tests one block that throws.
  NodeId guard_by_edges(llvm::BasicBlock* block);

  bool runs_once_per_step(llvm::BasicBlock* block) const;
  // Whether some data could make a step abort, divide by zero or never end, though the first step does not.
  bool may_trap(std::vector<NodeId>& signed_divisors);
  // Whether the function can end the program, other than by dividing by one of the values that this adds.
  bool may_abort(std::vector<NodeId>& divisors);
  // Whether the loops that begin in those blocks end, whatever the data.
  bool loops_end(llvm::function_ref<bool(llvm::BasicBlock*)> counts);
  // If the load walks the same list in every step: a guess at the back edges of its loop. Else `absent`.
  NodeId likely_back_edges_of_list(llvm::LoadInst& load);
  unsigned loop_depth(llvm::BasicBlock* block) const { return loops_.getLoopDepth(block); }

 private:
  struct Where {
    const Fact* facts;
    llvm::Value* origin;
  };
  // A select, or a phi after the two arms of a branch.
  struct Choice {
    llvm::Value *condition, *if_true, *if_false;
  };
  using Operand = llvm::function_ref<NodeId(llvm::Value*)>;

  NodeId range(llvm::Value* value, Where where);
  NodeId range(const llvm::SCEV* expression, const Fact* facts);
  NodeId unclamped_range(llvm::Value* value, Where where);
  NodeId guard(const Fact* facts);

  NodeId uniform_count(const llvm::SCEV* count);
  NodeId leaf(llvm::Value* value);
  std::optional<Choice> as_choice(llvm::Value* value) const;
  NodeId operation(llvm::Value* value, Operand operand);
  NodeId pointer_offset(llvm::GEPOperator& step, Operand operand);
  NodeId merge(llvm::PHINode& phi, llvm::Value* origin);
  NodeId remembered(llvm::PHINode& variable, llvm::Value* origin);
  NodeId apply_facts(NodeId node, const llvm::SCEV* expression, const Fact* facts, bool with_offsets);
  NodeId any(const llvm::Type* type);

  // In loop_counters.cpp.
  const Fact* test_of_count(const llvm::SCEV* back_edges, const Fact* facts);
  NodeId count_of(const llvm::SCEV* back_edges, const Fact* facts);
  NodeId last_of(const llvm::SCEVAddRecExpr& counter, const llvm::SCEV* back_edges, const Fact* facts);
  NodeId recurrence(const llvm::SCEVAddRecExpr& recurrence, NodeId start);

  static constexpr unsigned most_facts_searched = 64;

  llvm::Function& function_;
  const Loads loads_;
  Vocabulary& vocabulary_;
  NodePool& nodes_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::TargetLibraryInfoImpl library_description_;
  llvm::TargetLibraryInfo library_;
  llvm::AssumptionCache assumptions_;
  llvm::ScalarEvolution evolution_;
  Conditions conditions_;

  llvm::DenseMap<llvm::Value*, NodeId> uniforms_;
  llvm::DenseMap<std::tuple<llvm::Value*, const Fact*, llvm::Value*>, NodeId> ranges_;
  llvm::DenseMap<const Fact*, NodeId> guards_;
  unsigned depth_ = 0;
};

// Zero for a type that nodes cannot hold.
unsigned width_of(const llvm::Type* type);

// The values that a pointer is an offset from, through arithmetic, selects and phis.
llvm::SmallVector<llvm::Value*, 2> origins_of(llvm::Value* pointer);

}  // namespace lambdajit
