// The entry point. One -fplugin= loads both halves: an AST listener that collects what only the source
// knows, and an IR pass that embeds the kernels before the optimiser runs.
#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <llvm/Passes/PassBuilder.h>

#include <memory>

#include "embed.hpp"
#include "source_facts.hpp"

namespace lambdajit::plugin {
namespace {

struct EmbedPass : llvm::PassInfoMixin<EmbedPass> {
  EmbedPass(std::shared_ptr<SourceFacts> facts, BuildFlags flags) : facts(std::move(facts)), flags(flags) {}

  llvm::PreservedAnalyses run(llvm::Module& program, llvm::ModuleAnalysisManager&) {
    return embed_kernels(program, *facts, flags) ? llvm::PreservedAnalyses::none()
                                                 : llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }

  std::shared_ptr<SourceFacts> facts;
  BuildFlags flags;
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

class Action : public clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef) override {
    auto facts = std::make_shared<SourceFacts>();
    const bool instrumented = is_instrumented(compiler);
    clang::CodeGenOptions& code = compiler.getCodeGenOpts();
    code.ClearASTBeforeBackend = false;  // The pass reads types.
    code.PassBuilderCallbacks.emplace_back([=, &compiler](llvm::PassBuilder& builder) {
      builder.registerPipelineStartEPCallback(
          [=, &compiler](llvm::ModulePassManager& passes, llvm::OptimizationLevel level) {
            passes.addPass(EmbedPass(facts, {level, instrumented, &compiler}));
          });
    });
    return std::make_unique<Consumer>(facts);
  }

  bool ParseArgs(const clang::CompilerInstance&, const std::vector<std::string>&) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<Action> registration("lambdajit", "embeds the bitcode of lambdas");

}  // namespace
}  // namespace lambdajit::plugin
