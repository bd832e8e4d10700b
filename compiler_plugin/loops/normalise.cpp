#include "normalise.hpp"

#include <clang/AST/DeclCXX.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/LowerExpectIntrinsic.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

#include "runtime/compile/analysis/effects.hpp"
#include "runtime/compile/prepare/prepare.hpp"

namespace lambdajit::plugin {
namespace {

using llvm::dyn_cast;

// Unoptimised. The optimiser would inline any such function too.
constexpr unsigned largest_inlined = 48, most_inlined = 2000;

bool is_small_and_plain(llvm::CallBase& call) {
  llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || callee->isDeclaration() || callee->isInterposable() || call.isNoInline() ||
      callee == call.getFunction() || callee->getInstructionCount() > largest_inlined ||
      callee->isPresplitCoroutine() || callee->hasFnAttribute(llvm::Attribute::StrictFP) ||
      callee->getFnAttribute("target-features") != call.getFunction()->getFnAttribute("target-features"))
    return false;
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(*callee, back_edges);
  return back_edges.empty() && llvm::isInlineViable(*callee).isSuccess() &&
         llvm::AttributeFuncs::areInlineCompatible(*call.getFunction(), *callee);
}

// Iterators and accessors are made of functions that call nothing else in the end.
bool calls_only_such(llvm::Function& function, int depth = 0) {
  return llvm::all_of(llvm::instructions(function), [&](llvm::Instruction& instruction) {
    auto* call = dyn_cast<llvm::CallBase>(&instruction);
    return call == nullptr || llvm::isa<llvm::IntrinsicInst>(call) || call->doesNotReturn() ||
           (depth < 8 && is_small_and_plain(*call) && calls_only_such(*call->getCalledFunction(), depth + 1));
  });
}

}  // namespace

Variables::Variables(llvm::Function& function, const SourceLoops& source,
                     const clang::FunctionDecl& declaration) {
  const clang::ASTContext& ast = declaration.getASTContext();
  const auto add = [&](llvm::Value& address) {
    const clang::VarDecl* variable = source.variable_at(&address);
    if (variable == nullptr) return;
    const Place place =
        place_of(ast, variable->getType(), variable->isImplicit() ? "" : variable->getNameAsString());
    entries_.push_back({&address, place, true});
    for (llvm::User* user : address.users()) {
      if (llvm::isa<llvm::LoadInst>(user) && !variable->getType()->isRecordType())
        entries_.push_back({user, place, false});
    }
  };
  llvm::for_each(function.args(), add);
  llvm::for_each(function.front(), add);
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&declaration);
  if (method != nullptr && method->isImplicitObjectMemberFunction()) {
    entries_.push_back({function.getArg(function.getArg(0)->hasStructRetAttr() ? 1 : 0),
                        place_of(ast, method->getThisType(), ""), false});
  }
}

std::optional<Member> Variables::describe(const llvm::Value* value) const {
  for (const Entry& entry : entries_) {
    if (entry.value == value)
      return entry.is_address ? Member{entry.variable.name, entry.variable} : member_at(entry.variable, 0, 0);
  }
  return std::nullopt;
}

std::optional<Place> Variables::place_holding(const llvm::Value* value) const {
  const auto entry =
      llvm::find_if(entries_, [&](const Entry& one) { return one.value == value && !one.is_address; });
  return entry != entries_.end() ? std::optional(entry->variable) : std::nullopt;
}

void normalise(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  llvm::SmallVector<llvm::WeakVH> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (llvm::isa<llvm::CallBase>(instruction)) calls.emplace_back(&instruction);
  }
  for (unsigned inlined = 0; !calls.empty() && inlined < most_inlined;) {
    auto* call = llvm::cast_or_null<llvm::CallBase>(calls.pop_back_val());
    if (call == nullptr || !is_small_and_plain(*call) || !calls_only_such(*call->getCalledFunction()))
      continue;
    llvm::InlineFunctionInfo result;
    if (llvm::InlineFunction(*call, result, /*MergeAttributes=*/true).isSuccess()) ++inlined;
    calls.append(result.InlinedCallSites.begin(), result.InlinedCallSites.end());
  }
  analyses.invalidate(function, llvm::PreservedAnalyses::none());

  llvm::FunctionPassManager passes;
  passes.addPass(llvm::LowerExpectIntrinsicPass());
  for (int round = 0; round < 2; ++round) {
    passes.addPass(llvm::SROAPass(llvm::SROAOptions::ModifyCFG));
    passes.addPass(llvm::EarlyCSEPass());
    passes.addPass(llvm::SimplifyCFGPass());
  }
  passes.addPass(llvm::LoopSimplifyPass());
  passes.addPass(llvm::LCSSAPass());
  passes.run(function, analyses);

  // C++20 writes `!=` as the negation of `==`.
  for (llvm::BasicBlock& block : function) {
    using namespace llvm::PatternMatch;
    auto* branch = dyn_cast<llvm::BranchInst>(block.getTerminator());
    llvm::Value* condition = nullptr;
    if (branch == nullptr || !branch->isConditional() ||
        !match(branch->getCondition(), m_Not(m_Value(condition))))
      continue;
    branch->setCondition(condition);
    branch->swapSuccessors();
  }
  analyses.invalidate(function, llvm::PreservedAnalyses::none());
}

llvm::SmallVector<llvm::BasicBlock*> dead_end_from(llvm::BasicBlock& block) {
  constexpr std::size_t longest = 8;
  llvm::SmallVector<llvm::BasicBlock*> path;
  for (llvm::BasicBlock* last = &block; last != nullptr && path.size() < longest;) {
    path.push_back(last);
    if (llvm::isa<llvm::UnreachableInst>(last->getTerminator())) return path;
    const auto* invoke = dyn_cast<llvm::InvokeInst>(last->getTerminator());
    last = invoke != nullptr ? invoke->getNormalDest() : last->getSingleSuccessor();
  }
  return {};
}

std::optional<std::string> Opacity::of(llvm::BasicBlock& block) {
  if (block.isEHPad() || !dead_end_from(block).empty()) return std::nullopt;
  for (const llvm::Instruction& instruction : block) {
    if (instruction.isVolatile() || instruction.isAtomic()) return "uses an atomic or a volatile";
    const auto* call = dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr || llvm::isa<llvm::IntrinsicInst>(call) || call->doesNotReturn()) continue;
    llvm::Function* callee = call->getCalledFunction();
    if (callee == nullptr)
      return call->isInlineAsm() ? "has inline assembly" : "makes a call through a pointer";
    if (is_maths_library_function(*callee) || only_reads(*call) || uses_only_locale(*call) ||
        llvm::is_contained({"abs", "labs", "llabs"}, callee->getName()))
      continue;
    if (callee->isDeclaration()) return "calls `" + readable_name(callee->getName()) + "`";
    if (functions_.try_emplace(callee).second) {
      std::optional<std::string> found;
      for (auto inner = callee->begin(); inner != callee->end() && !found; ++inner) found = of(*inner);
      functions_[callee] = found;
    }
    if (functions_[callee]) return functions_[callee];
  }
  return std::nullopt;
}

}  // namespace lambdajit::plugin
