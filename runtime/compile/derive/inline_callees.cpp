#include "runtime/compile/derive/derive.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/LoopPeel.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/analysis/sites.hpp"
#include "runtime/compile/derive/import.hpp"
#include "runtime/compile/prepare/prepare.hpp"

namespace lambdajit {
namespace {

constexpr unsigned most_instructions = 20'000;

// `peeled` holds the headers of the loops that another of their sites has had peeled.
void peel(llvm::CallBase& call, const Inlining::Peel& wish,
          llvm::SmallPtrSetImpl<llvm::BasicBlock*>& peeled) {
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

// Gives, for each wish, whether it was met.
std::vector<char> inline_targets(llvm::Module& kernel, llvm::ArrayRef<llvm::CallBase*> sites,
                                 const Inlining& inlining, std::vector<const void*>& addresses) {
  Importer importer(kernel, addresses);
  std::vector<llvm::Function*> bodies;
  for (const Callee& callee : inlining.callees)
    bodies.push_back(llvm::expectedToOptional(importer.import(callee)).value_or(nullptr));
  std::vector<char> is_done;
  for (const Inlining::Inline& wish : inlining.inlines) {
    const Callee& callee = inlining.callees[wish.callee];
    llvm::Function* body = bodies[wish.callee];
    llvm::CallBase& call = *sites[wish.site];
    is_done.push_back(char(body != nullptr && body->getFunctionType() == call.getFunctionType() &&
                           body->getCallingConv() == call.getCallingConv()));
    if (is_done.back() == 0) continue;
    // A symbol's address never changes, so a direct call needs no comparison.
    llvm::CallBase& known = call.isIndirectCall()
                                ? llvm::versionCallSite(call, importer.address_of(callee, *body), nullptr)
                                : call;
    known.setCalledFunction(body);
  }
  return is_done;
}

}  // namespace

llvm::Expected<Inlined> inline_callees(llvm::Module& kernel, const Source& source, const Inlining& inlining) {
  llvm::InitializeNativeTarget();
  const auto sites = call_sites(kernel);
  std::vector<const void*> addresses = source.addresses;
  Inlined result{.is_done = inline_targets(kernel, sites, inlining, addresses)};
  llvm::SmallPtrSet<llvm::BasicBlock*, 4> peeled;
  for (const Inlining::Peel& wish : inlining.peels) peel(*sites[wish.site], wish, peeled);
  if (llvm::verifyModule(kernel)) return llvm::createStringError("invalid IR, which is a bug in LambdaJIT");
  if (llvm::Error declined = flatten(kernel)) return declined;
  split_choices(kernel);

  llvm::raw_string_ostream stream(result.bitcode);
  llvm::WriteBitcodeToFile(kernel, stream);
  const std::vector<const void*> known = inlining.addresses_with(source);
  for (const auto [address, name] : llvm::zip(addresses, address_names(kernel))) {
    const auto place = llvm::find(known, address);
    result.places.push_back(place != known.end() ? place - known.begin() : absent);
    result.names.push_back(name.split(Importer::clash_suffix).first.str());
  }
  return result;
}

}  // namespace lambdajit
