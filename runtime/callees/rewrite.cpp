#include "runtime/callees/rewrite.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/LoopPeel.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler_plugin/prepare.hpp"
#include "runtime/analysis/sites.hpp"
#include "runtime/callees/import.hpp"

namespace lambdajit {
namespace {

constexpr unsigned most_instructions = 20'000;

// `peeled` holds the headers of the loops that another of their sites has had peeled.
void peel(llvm::CallBase& call, const Plan::Peel& wish, llvm::SmallPtrSetImpl<llvm::BasicBlock*>& peeled) {
  llvm::Function& function = *call.getFunction();
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  llvm::Loop* loop = loops.getLoopFor(call.getParent());
  for (unsigned k = 0; k < wish.loops_up && loop != nullptr; ++k) loop = loop->getParentLoop();
  if (loop == nullptr || !peeled.insert(loop->getHeader()).second ||
      function.getInstructionCount() > most_instructions)
    return;

  const llvm::TargetLibraryInfoImpl description(function.getParent()->getTargetTriple());
  llvm::TargetLibraryInfo library(description);
  llvm::AssumptionCache assumptions(function);
  llvm::ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  llvm::simplifyLoop(loop->getOutermostLoop(), &dominators, &loops, &evolution, &assumptions, nullptr, false);
  llvm::formLCSSARecursively(*loop->getOutermostLoop(), dominators, &loops, &evolution);
  llvm::ValueToValueMapTy copies;
  if (llvm::canPeel(loop))
    llvm::peelLoop(loop, wish.count, false, &loops, &evolution, dominators, &assumptions, true, copies);
}

void inline_targets(llvm::Module& kernel, llvm::ArrayRef<llvm::CallBase*> sites, const Plan& plan,
                    std::vector<const void*>& addresses, Settled& settled) {
  Importer importer(kernel, addresses);
  std::map<const void*, llvm::Function*> bodies;
  for (const Plan::Inline& wish : plan.inlines) {
    const Callee& callee = plan.callees.at(wish.target);
    const auto [entry, added] = bodies.try_emplace(wish.target);
    if (added) entry->second = llvm::expectedToOptional(importer.import(callee)).value_or(nullptr);
    llvm::Function* body = entry->second;
    llvm::CallBase& call = *sites[wish.site];
    if (body == nullptr || body->getFunctionType() != call.getFunctionType() ||
        body->getCallingConv() != call.getCallingConv()) {
      settled.refused.push_back(wish.target);
      continue;
    }
    settled.inlined.insert(wish.target);
    if (wish.is_sampled && !llvm::is_contained(settled.switched, wish.target))
      settled.switched.push_back(wish.target);
    // A symbol's address never changes, so a direct call needs no comparison.
    llvm::CallBase& known = call.isIndirectCall()
                                ? llvm::versionCallSite(call, importer.address_of(callee, *body), nullptr)
                                : call;
    known.setCalledFunction(body);
  }
}

}  // namespace

llvm::Expected<std::string> rewrite(llvm::StringRef bitcode, const Plan& plan,
                                    std::vector<const void*>& addresses, Settled& settled) {
  llvm::InitializeNativeTarget();
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack([](const llvm::DiagnosticInfo*, void*) {});  // Or an error would exit.
  auto parsed = llvm::parseBitcodeFile({bitcode, "kernel"}, context);
  if (!parsed) return parsed.takeError();
  llvm::Module& kernel = **parsed;

  const auto sites = call_sites(kernel);
  inline_targets(kernel, sites, plan, addresses, settled);
  llvm::SmallPtrSet<llvm::BasicBlock*, 4> peeled;
  for (const Plan::Peel& wish : plan.peels) peel(*sites[wish.site], wish, peeled);
  if (llvm::verifyModule(kernel)) return llvm::createStringError("invalid IR, which is a bug in LambdaJIT");
  if (llvm::Error declined = plugin::flatten(kernel)) return declined;
  plugin::split_choices(kernel);

  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::WriteBitcodeToFile(kernel, stream);
  return bytes;
}

}  // namespace lambdajit
