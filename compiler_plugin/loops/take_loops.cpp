#include "take_loops.hpp"

#include <clang/AST/Decl.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/CompilerInstance.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "../remarks.hpp"
#include "hand_over.hpp"
#include "runtime/model/skeleton.hpp"

namespace lambdajit::plugin {
namespace {

struct Taken {
  CountedLoop loop;
  Outlined outlined;
  Site site;
};

// Until the runtime has timed the loop: about a microsecond's worth.
std::int64_t fewest_steps_for(const EmbeddedKernel& kernel) {
  constexpr std::int64_t instructions = 16'000, most = 1000, with_loops = 4;
  if ((kernel.flags & lambdajit_kernel_unbounded) != 0)
    return kernel.usage.policy == lambdajit_par ? 2 : with_loops;
  return std::clamp(instructions / std::int64_t(kernel.cost + 1), with_loops, most);
}

class Taker {
 public:
  Taker(const SourceLoops& source, SourceFacts& facts, BuildFlags flags,
        llvm::FunctionAnalysisManager& analyses, std::vector<EmbeddedKernel>& embedded)
      : source_(source), facts_(facts), flags_(flags), analyses_(analyses), embedded_(embedded) {}

  void visit(llvm::Function& function) {
    llvm::SmallSetVector<const SourceLoop*, 8> hopeful;
    const llvm::DominatorTree dominators(function);
    const llvm::LoopInfo as_written(dominators);
    for (const llvm::Loop* loop : as_written.getLoopsInPreorder()) {
      const SourceLoop* source = source_.find(*loop);
      if (source == nullptr) continue;
      const std::optional<std::string> obstacle = find_obstacle(*loop, *source);
      obstacle ? decline(*source, *obstacle) : static_cast<void>(hopeful.insert(source));
    }
    if (hopeful.empty()) return;

    const Variables variables(function, source_, *hopeful.front()->function);
    normalise(function, analyses_);
    for (const llvm::Loop* loop : analyses_.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
      const SourceLoop* source = source_.find(*loop);
      if (!hopeful.remove(source)) continue;
      if (llvm::Error error = take(*loop, *source, variables))
        decline(*source, llvm::toString(std::move(error)));
    }
    for (const SourceLoop* lost : hopeful) decline(*lost, "its count is not known when it starts");
  }

  std::vector<Taken> taken;

 private:
  std::optional<std::string> find_obstacle(const llvm::Loop& loop, const SourceLoop& source) {
    const llvm::Function& function = *loop.getHeader()->getParent();
    if (function.hasOptNone() || function.hasFnAttribute(llvm::Attribute::StrictFP) ||
        function.callsFunctionThatReturnsTwice())
      return "its function is not optimised as usual";
    for (llvm::BasicBlock* block : loop.blocks()) {
      if (source.pragma == LoopPragma::par) break;
      if (const std::optional<std::string> effect = opacity_.of(*block)) return "it " + *effect;
    }
    return std::nullopt;
  }

  llvm::Error take(const llvm::Loop& loop, const SourceLoop& source, const Variables& variables) {
    llvm::Expected<CountedLoop> counted = CountedLoop::of(loop, source.pragma == LoopPragma::par, analyses_);
    if (!counted) return counted.takeError();
    Outlined outlined = outline(*counted, variables);
    const clang::PresumedLoc where = flags_.compiler->getSourceManager().getPresumedLoc(source.where);
    EmbeddedKernel kernel{.lambda = std::string(where.getFilename()) + ":" + std::to_string(where.getLine()),
                          .usage = {counted->skeleton, counted->policy, flags_of_loop(counted->skeleton),
                                    value_size_of(*counted, outlined), 8},
                          .flags = 0};
    llvm::Expected<llvm::GlobalVariable*> descriptor =
        embed_kernel(outlined.elements, outlined.place, facts_, flags_, kernel);
    if (!descriptor) return descriptor.takeError();
    remark(*flags_.compiler, source.where, true,
           counted->policy == lambdajit_par ? "loop taken over, with the pragma's word for its independence"
                                            : "loop taken over; it runs in parallel whenever that is proven");
    taken.push_back({std::move(*counted),
                     std::move(outlined),
                     {*descriptor, where.getFilename(), where.getLine(), fewest_steps_for(kernel)}});
    embedded_.push_back(std::move(kernel));
    return llvm::Error::success();
  }

  void decline(const SourceLoop& loop, const std::string& why) const {
    remark(*flags_.compiler, loop.where, false, "loop left alone, because " + why);
  }

  const SourceLoops& source_;
  SourceFacts& facts_;
  const BuildFlags flags_;
  llvm::FunctionAnalysisManager& analyses_;
  std::vector<EmbeddedKernel>& embedded_;
  Opacity opacity_;
};

}  // namespace

void take_loops(llvm::Module& program, const SourceLoops& source, SourceFacts& facts, BuildFlags flags,
                llvm::FunctionAnalysisManager& analyses, std::vector<EmbeddedKernel>& embedded) {
  // The runtime would call an allocator from inside its own loops.
  const llvm::Function* allocator = program.getFunction("malloc");
  if (source.is_empty() || (allocator != nullptr && !allocator->isDeclaration())) return;
  Taker taker(source, facts, flags, analyses, embedded);
  for (llvm::Function* function : llvm::to_vector(llvm::make_pointer_range(program))) {
    if (function->size() > 1) taker.visit(*function);
  }
  // Only now, so that no kernel has a callee that asks the runtime.
  for (const Taken& loop : taker.taken) hand_over(loop.loop, loop.outlined, loop.site);
  for (const Taken& loop : taker.taken)
    analyses.invalidate(*loop.loop.header->getParent(), llvm::PreservedAnalyses::none());
}

}  // namespace lambdajit::plugin
