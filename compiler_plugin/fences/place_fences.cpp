// A function without fences is always safe, since nothing waits while it runs. So which ones get them is only
// a matter of gain, and names may guide it.
#include "place_fences.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

#include "careful_copy.hpp"
#include "meetings.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::plugin {
namespace {

using llvm::BasicBlock;
using llvm::dyn_cast;
using llvm::Function;
using llvm::Instruction;
using llvm::isa;

constexpr unsigned largest_function = 20'000, largest_helper = 600;  // Instructions.

bool is_of_a_library(const Function& function, const llvm::TargetLibraryInfo& library) {
  static constexpr llvm::StringLiteral prefixes[] = {"_ZS",      "_ZNS",       "_ZNKS", "_ZN9__gnu_cxx",
                                                     "_ZN3tbb",  "_ZN6__pstl", "__",    "_Unwind",
                                                     "pthread_", "lambdajit"};
  llvm::LibFunc known{};
  return function.isIntrinsic() || library.getLibFunc(function, known) ||
         llvm::any_of(prefixes,
                      [&](llvm::StringRef prefix) { return function.getName().starts_with(prefix); });
}

void add_callers(llvm::SmallSetVector<Function*, 32>& functions, llvm::function_ref<bool(Function&)> counts) {
  for (std::size_t k = 0; k < functions.size(); ++k) {
    for (llvm::User* user : functions[k]->users()) {
      auto* call = dyn_cast<llvm::CallBase>(user);
      if (call != nullptr && call->getCalledFunction() == functions[k] && counts(*call->getFunction()))
        functions.insert(call->getFunction());
    }
  }
}

// Those that lead to an algorithm, those of the user's that may, and the user's small helpers.
llvm::SmallSetVector<Function*, 32> choose_functions(llvm::Module& program,
                                                     llvm::FunctionAnalysisManager& analyses) {
  llvm::SmallSetVector<Function*, 32> chosen;
  if (Function* run = program.getFunction("lambdajit_run")) chosen.insert(run);
  add_callers(chosen, [](Function&) { return true; });
  for (Function& function : program) {
    if (function.isDeclaration()) continue;
    const auto& library = analyses.getResult<llvm::TargetLibraryAnalysis>(function);
    if (is_of_a_library(function, library) || function.getName().starts_with("_ZN9lambdajit") ||
        function.getName().starts_with("_ZZN9lambdajit") ||
        (function.doesNotAccessMemory() && function.hasLocalLinkage()))
      continue;
    const auto may_lead_on = [&](const Instruction& instruction) {
      if (!may_leave_calls(instruction)) return false;
      const Function* callee = llvm::cast<llvm::CallBase>(instruction).getCalledFunction();
      return callee == nullptr || !is_of_a_library(*callee, library);
    };
    if (function.getInstructionCount() <= largest_helper ||
        llvm::any_of(llvm::instructions(function), may_lead_on))
      chosen.insert(&function);
  }
  return chosen;
}

bool can_have_two_copies(Function& function, const llvm::LoopInfo& loops) {
  const auto is_unusual = [](const Instruction& instruction) {
    const auto* local = dyn_cast<llvm::AllocaInst>(&instruction);
    const auto* call = dyn_cast<llvm::CallBase>(&instruction);
    return (local != nullptr && !local->isStaticAlloca()) ||
           isa<llvm::CallBrInst, llvm::IndirectBrInst>(instruction) || instruction.getType()->isTokenTy() ||
           instruction.getParent()->hasAddressTaken() ||
           (call != nullptr && (call->hasFnAttr(llvm::Attribute::ReturnsTwice) || call->cannotDuplicate() ||
                                call->isInlineAsm()));
  };
  // The runtime keeps twice as much stack in hand while calls wait.
  constexpr std::uint64_t largest_frame = 512 << 10;
  std::uint64_t frame = 0;
  for (const Instruction& instruction : function.getEntryBlock()) {
    if (const auto* local = dyn_cast<llvm::AllocaInst>(&instruction))
      frame += local->getAllocationSize(function.getDataLayout()).value_or(llvm::TypeSize::getZero());
  }
  llvm::ReversePostOrderTraversal<const Function*> order(&function);
  return frame <= largest_frame && !function.hasPrefixData() && !function.hasPrologueData() &&
         !function.hasOptNone() && !function.hasAvailableExternallyLinkage() &&
         !function.hasMetadata(llvm::LLVMContext::MD_kcfi_type) &&
         llvm::is_contained({llvm::CallingConv::C, llvm::CallingConv::Fast}, function.getCallingConv()) &&
         llvm::none_of(std::array{"patchable-function-prefix", "patchable-function-entry", "split-stack"},
                       [&](const char* name) { return function.hasFnAttribute(name); }) &&
         function.getInstructionCount() <= largest_function &&
         llvm::none_of(llvm::instructions(function), is_unusual) &&
         !llvm::containsIrreducibleCFG<const BasicBlock*>(order, loops);
}

// Gives the `ret` if the code generator would end the function with a jump here.
llvm::ReturnInst* return_after(llvm::CallInst& call) {
  if (!call.isTailCall() || call.getFunction()->getFnAttribute("disable-tail-calls").getValueAsBool())
    return nullptr;
  Instruction* next = call.getNextNode();
  while (next->isLifetimeStartOrEnd()) next = next->getNextNode();
  if (BasicBlock* last = isa<llvm::BranchInst>(next) ? call.getParent()->getSingleSuccessor() : nullptr) {
    for (next = &*last->getFirstNonPHIIt(); next->isLifetimeStartOrEnd();) next = next->getNextNode();
  }
  auto* end = dyn_cast<llvm::ReturnInst>(next);
  const llvm::Value* result = end != nullptr ? end->getReturnValue() : nullptr;
  if (result != nullptr && end->getParent() != call.getParent())
    result = result->DoPHITranslation(end->getParent(), call.getParent());
  return result == nullptr || result == &call ? end : nullptr;
}

bool can_always_jump(const llvm::CallInst& call) {
  const Function& function = *call.getFunction();
  const auto is_special = [](const llvm::AttributeList& attributes) {
    return attributes.hasAttrSomewhere(llvm::Attribute::ByVal) ||
           attributes.hasAttrSomewhere(llvm::Attribute::StructRet) ||
           attributes.hasAttrSomewhere(llvm::Attribute::InReg);
  };
  return call.getFunctionType() == function.getFunctionType() && !function.isVarArg() &&
         call.getCallingConv() == function.getCallingConv() && !is_special(call.getAttributes()) &&
         !is_special(function.getAttributes());
}

// A test after a last call would turn a jump into a call, and a program may need the jump to keep its stack
// small. After a sure jump the callee itself looks where it returns to. False if some jump may matter and
// cannot be sure.
bool keep_jumps(Function& function, bool recurses) {
  llvm::SmallVector<llvm::CallInst*> jumps;
  for (Instruction& instruction : llvm::instructions(function)) {
    auto* call = dyn_cast<llvm::CallInst>(&instruction);
    if (call == nullptr || call->isMustTailCall() || !may_leave_calls(*call) ||
        return_after(*call) == nullptr)
      continue;
    if (can_always_jump(*call)) {
      jumps.push_back(call);
    } else if (recurses || call->isIndirectCall()) {
      return false;
    }
  }
  for (llvm::CallInst* call : jumps) {
    BasicBlock* block = call->getParent();
    if (BasicBlock* last = block->getSingleSuccessor()) last->removePredecessor(block);
    while (&block->back() != call) block->back().eraseFromParent();
    llvm::ReturnInst::Create(function.getContext(), call->getType()->isVoidTy() ? nullptr : call, block);
    call->setTailCallKind(llvm::CallInst::TCK_MustTail);
  }
  return true;
}

class Placer {
 public:
  Placer(Function& function, llvm::FunctionAnalysisManager& analyses)
      : function_(function),
        dominators_(analyses.getResult<llvm::DominatorTreeAnalysis>(function)),
        loops_(analyses.getResult<llvm::LoopAnalysis>(function)),
        evolution_(analyses.getResult<llvm::ScalarEvolutionAnalysis>(function)),
        builder_(function.getContext()) {}

  void run() {
    for (llvm::Loop* loop : llvm::to_vector(loops_))
      llvm::simplifyLoop(loop, &dominators_, &loops_, &evolution_, nullptr, nullptr, false);
    for (const llvm::Loop* loop : loops_) visit(*loop);
    for (BasicBlock& block : function_) {
      if (!in_closed_loops_.contains(&block)) visit(block);
    }

    // From here on the analyses are out of date.
    BasicBlock& entry = function_.front();
    for (Instruction& local : llvm::make_early_inc_range(entry)) {
      if (isa<llvm::AllocaInst>(local) && &local != &entry.front()) local.moveBefore(entry.begin());
    }
    for (BasicBlock* before : preheaders_)
      crossings_.returns.insert(add_block_before(before->getTerminator()));
    for (BasicBlock* header : crossings_.headers) end_before(&*header->getFirstNonPHIIt());
    for (BasicBlock* exit : exits_) crossings_.tests.push_back(add_block_before(&*exit->getFirstNonPHIIt()));
    for (llvm::LandingPadInst* pad : pads_) crossings_.returns.insert(add_block_before(pad->getNextNode()));
    for (llvm::CallBase* call : calls_) {
      auto* invoke = dyn_cast<llvm::InvokeInst>(call);
      crossings_.tests.push_back(add_block_before(
          invoke == nullptr ? call->getNextNode() : add_edge_block(*invoke)->getTerminator()));
    }
    crossings_.tests.push_back(end_before(&*entry.getFirstNonPHIOrDbgOrAlloca()));
    add_careful_copy(function_, crossings_, meetings_);
  }

 private:
  // A loop that starts no call is shared by both copies, and its meetings come before it.
  void visit(const llvm::Loop& loop) {
    const auto is_quiet = [](const BasicBlock* block) {
      return llvm::none_of(*block, may_leave_calls) && !isa<llvm::InvokeInst>(block->getTerminator());
    };
    if (!loop.isLoopSimplifyForm() || !llvm::all_of(loop.blocks(), is_quiet)) {
      if (!loop.getHeader()->isEHPad()) crossings_.headers.push_back(loop.getHeader());
      for (const llvm::Loop* inner : loop) visit(*inner);
      return;
    }
    const Meetings meetings = meetings_of(loop, evolution_);
    loop_meetings_[loop.getLoopPreheader()] = meetings;
    preheaders_.push_back(loop.getLoopPreheader());
    in_closed_loops_.insert_range(loop.blocks());
    llvm::SmallVector<BasicBlock*> exits;
    loop.getUniqueExitBlocks(exits);
    if (meetings.empty() || meetings[0].kind != lambdajit_meet_anything) exits_.insert_range(exits);
  }

  void visit(BasicBlock& block) {
    for (Instruction& instruction : llvm::make_early_inc_range(block)) {
      builder_.SetInsertPoint(&instruction);
      Meetings meetings = instruction.isTerminator() && loop_meetings_.contains(&block)
                              ? loop_meetings_[&block]
                              : meetings_of(instruction);
      if (isa<llvm::ReturnInst>(instruction) && block.getTerminatingMustTailCall() == nullptr) {
        meetings.push_back({lambdajit_meet_return,
                            builder_.CreateIntrinsic(builder_.getPtrTy(), llvm::Intrinsic::returnaddress,
                                                     builder_.getInt32(0))});
      }
      for (const Meeting& meeting : meetings) meetings_.push_back(emit(builder_, meeting));
      auto* call = dyn_cast<llvm::CallBase>(&instruction);
      if (may_leave_calls(instruction) && !call->isMustTailCall()) calls_.push_back(call);
      // Nothing waits once something is thrown.
      if (auto* pad = dyn_cast<llvm::LandingPadInst>(&instruction)) pads_.push_back(pad);
    }
  }

  static BasicBlock* end_before(Instruction* next) {
    BasicBlock* block = next->getParent();
    block->splitBasicBlock(next);
    return block;
  }
  // With nothing in it, so that no later split moves its end.
  static BasicBlock* add_block_before(Instruction* next) {
    end_before(next);
    return end_before(next);
  }
  static BasicBlock* add_edge_block(llvm::InvokeInst& invoke) {
    BasicBlock* next = invoke.getNormalDest();
    BasicBlock* edge = BasicBlock::Create(invoke.getContext(), "", invoke.getFunction(), next);
    llvm::BranchInst::Create(next, edge);
    next->replacePhiUsesWith(invoke.getParent(), edge);
    invoke.setNormalDest(edge);
    return edge;
  }

  Function& function_;
  llvm::DominatorTree& dominators_;
  llvm::LoopInfo& loops_;
  llvm::ScalarEvolution& evolution_;
  llvm::IRBuilder<> builder_;
  Crossings crossings_;
  llvm::SmallVector<Instruction*> meetings_;
  llvm::DenseMap<BasicBlock*, Meetings> loop_meetings_;  // By preheader.
  llvm::SmallVector<BasicBlock*> preheaders_;
  llvm::SmallPtrSet<BasicBlock*, 32> in_closed_loops_;
  llvm::SmallSetVector<BasicBlock*, 8> exits_;
  llvm::SmallVector<llvm::CallBase*> calls_;
  llvm::SmallVector<llvm::LandingPadInst*> pads_;
};

void mark_as_fenced(Function& function) {
  const llvm::StringRef mark = format::has_fences;
  const std::uint64_t size = std::max<std::uint64_t>(function.getAlign().valueOrOne().value(), mark.size());
  function.setPrefixData(llvm::ConstantDataArray::getString(
      function.getContext(), std::string(size - mark.size(), '\0') + mark.str(), /*AddNull=*/false));
}

}  // namespace

bool place_fences(llvm::Module& program, llvm::FunctionAnalysisManager& analyses) {
  llvm::SmallPtrSet<const Function*, 16> recursive;
  llvm::CallGraph graph(program);
  for (auto cycle = llvm::scc_begin(&graph); !cycle.isAtEnd(); ++cycle) {
    for (const llvm::CallGraphNode* node : *cycle) {
      if (cycle.hasCycle()) recursive.insert(node->getFunction());
    }
  }
  llvm::SmallVector<Function*> fenced;
  for (Function* function : choose_functions(program, analyses)) {
    if (function->isDeclaration() ||
        !can_have_two_copies(*function, analyses.getResult<llvm::LoopAnalysis>(*function)) ||
        !keep_jumps(*function, recursive.contains(function)))
      continue;
    llvm::EliminateUnreachableBlocks(*function);
    analyses.invalidate(*function, llvm::PreservedAnalyses::none());
    Placer(*function, analyses).run();
    analyses.invalidate(*function, llvm::PreservedAnalyses::none());
    fenced.push_back(function);
  }
  // Last, because what was inferred of a callee still says what its own code reaches.
  for (Function* function : fenced) {
    function->removeFnAttr(llvm::Attribute::Memory);
    mark_as_fenced(*function);
  }
  return !fenced.empty();
}

}  // namespace lambdajit::plugin
