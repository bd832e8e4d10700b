// The entry point. One -fplugin= loads both halves: an AST listener that collects what only the source
// knows, and an IR pass that embeds the kernels before the optimiser runs.
#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <llvm/Passes/PassBuilder.h>

#include <memory>

#include "callees.hpp"
#include "embed.hpp"
#include "source_facts.hpp"

namespace lambdajit::plugin {
namespace {

struct EmbedPass : llvm::PassInfoMixin<EmbedPass> {
  EmbedPass(std::shared_ptr<SourceFacts> facts, BuildFlags flags) : facts(std::move(facts)), flags(flags) {}

  llvm::PreservedAnalyses run(llvm::Module& program, llvm::ModuleAnalysisManager&) {
    bool changed = embed_kernels(program, *facts, flags);
    if (flags.with_callees && !flags.instrumented)
      changed = embed_callees(program, *facts, flags.level) || changed;
    return changed ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }

  std::shared_ptr<SourceFacts> facts;
  BuildFlags flags;
};

struct CompletePass : llvm::PassInfoMixin<CompletePass> {
  static llvm::PreservedAnalyses run(llvm::Module& program, llvm::ModuleAnalysisManager&) {
    return complete_callees(program) ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

class Consumer : public clang::ASTConsumer {
 public:
  explicit Consumer(std::shared_ptr<SourceFacts> facts) : facts_(std::move(facts)) {}
  clang::ASTMutationListener* GetASTMutationListener() override { return facts_.get(); }

 private:
  std::shared_ptr<SourceFacts> facts_;
};

bool is_instrumented(const clang::CompilerInstance& compiler) {
  const clang::CodeGenOptions& code = compiler.getCodeGenOpts();
  return !compiler.getLangOpts().Sanitize.empty() || code.hasProfileInstr() || code.hasSanitizeCoverage() ||
         !code.CoverageDataFile.empty() || !code.CoverageNotesFile.empty() || code.InstrumentFunctions;
}

bool approximates(const clang::CompilerInstance& compiler) {
  return compiler.getLangOpts().ApproxFunc ||
         compiler.getCodeGenOpts().getVecLib() != llvm::driver::VectorLibrary::NoLibrary;
}

class Action : public clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef) override {
    auto facts = std::make_shared<SourceFacts>();
    const bool instrumented = is_instrumented(compiler);
    const bool with_callees = with_callees_;
    clang::CodeGenOptions& code = compiler.getCodeGenOpts();
    code.ClearASTBeforeBackend = false;  // The pass reads types.
    code.PassBuilderCallbacks.emplace_back([=, &compiler](llvm::PassBuilder& builder) {
      builder.registerPipelineStartEPCallback([=, &compiler](llvm::ModulePassManager& passes,
                                                             llvm::OptimizationLevel level) {
        passes.addPass(EmbedPass(facts, {level, instrumented, &compiler, with_callees, approximates(compiler),
                                         bool(compiler.getLangOpts().MathErrno)}));
      });
      builder.registerOptimizerLastEPCallback(
          [](llvm::ModulePassManager& passes, llvm::OptimizationLevel, llvm::ThinOrFullLTOPhase) {
            passes.addPass(CompletePass());
          });
    });
    return std::make_unique<Consumer>(facts);
  }

  bool ParseArgs(const clang::CompilerInstance& compiler,
                 const std::vector<std::string>& arguments) override {
    clang::DiagnosticsEngine& diagnostics = compiler.getDiagnostics();
    for (const std::string& argument : arguments) {
      with_callees_ = false;
      if (argument == "no-callees") continue;
      diagnostics.Report(diagnostics.getCustomDiagID(
          clang::DiagnosticsEngine::Error,
          "unknown argument '%0' for the LambdaJIT plugin; it takes only 'no-callees'"))
          << argument;
    }
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool with_callees_ = true;
};

const clang::FrontendPluginRegistry::Add<Action> registration("lambdajit", "embeds the bitcode of lambdas");

}  // namespace
}  // namespace lambdajit::plugin
