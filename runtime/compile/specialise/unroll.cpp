// The vectoriser works across steps only if a step has no loop of its own. LLVM's unroller cannot know
// that, and gives up at sizes where unrolling still wins by the whole vector width.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

#include "runtime/compile/pass_runner.hpp"
#include "runtime/compile/specialise/specialise.hpp"

namespace lambdajit {
namespace {

constexpr std::uint64_t most_trips = 128;
constexpr std::uint64_t most_instructions = 1500;
constexpr std::uint64_t most_instructions_if_short = 400;
constexpr std::uint64_t most_trips_with_stores = 4;
constexpr std::uint64_t too_large = most_instructions + 1;

// A longer loop that fills memory is better vectorised along itself.
bool stores_outside(const llvm::Instruction& instruction) {
  const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  return store != nullptr &&
         !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(store->getPointerOperand()));
}

std::uint64_t unrolled_size(const llvm::Loop& loop, const llvm::LoopInfo& loops,
                            llvm::ScalarEvolution& evolution) {
  const std::uint64_t trips = evolution.getSmallConstantTripCount(&loop);
  if (trips == 0 || trips > most_trips) return too_large;
  std::uint64_t size = 0;
  for (const llvm::Loop* inner : loop) size += unrolled_size(*inner, loops, evolution);
  for (const llvm::BasicBlock* block : loop.blocks()) {
    if (trips > most_trips_with_stores && llvm::any_of(*block, stores_outside)) return too_large;
    if (loops.getLoopFor(block) == &loop) size += block->size();
  }
  return std::min(size * trips, too_large);
}

struct MarkLoops : llvm::PassInfoMixin<MarkLoops> {
  MarkLoops(bool only_short_ones, bool& marked_all)
      : only_short_ones(only_short_ones), marked_all(marked_all) {}
  bool only_short_ones;
  bool& marked_all;

  llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) const {
    const llvm::LoopInfo& loops = analyses.getResult<llvm::LoopAnalysis>(function);
    llvm::ScalarEvolution& evolution = analyses.getResult<llvm::ScalarEvolutionAnalysis>(function);
    llvm::SmallVector<llvm::Loop*> nests(loops.begin(), loops.end());
    while (!nests.empty()) {
      llvm::Loop* outermost = nests.pop_back_val();
      if (unrolled_size(*outermost, loops, evolution) >
          (outermost->isOutermost() && !only_short_ones ? most_instructions : most_instructions_if_short)) {
        marked_all = false;
        llvm::append_range(nests, *outermost);
        continue;
      }
      for (llvm::Loop* loop : outermost->getLoopsInPreorder()) {
        llvm::LLVMContext& context = function.getContext();
        llvm::MDNode* full =
            llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.full"));
        loop->setLoopID(
            llvm::makePostTransformationMetadata(context, loop->getLoopID(), {"llvm.loop.unroll."}, full));
      }
    }
    return llvm::PreservedAnalyses::all();
  }
};

}  // namespace

bool unroll_constant_loops(llvm::Module& kernel, llvm::TargetMachine& machine, bool only_short_ones) {
  bool marked_all = true;
  PassRunner runner(&machine);
  for (llvm::Function* function : element_functions(kernel)) {
    if (function->size() == 1) continue;
    llvm::FunctionPassManager passes;
    passes.addPass(llvm::EarlyCSEPass());
    passes.addPass(llvm::InstCombinePass());
    passes.addPass(llvm::SimplifyCFGPass());
    passes.addPass(llvm::LoopSimplifyPass());
    passes.addPass(MarkLoops(only_short_ones, marked_all));
    runner.run(passes, *function);
  }
  return marked_all;
}

}  // namespace lambdajit
