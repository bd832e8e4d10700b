// The entry point. One -fplugin= loads both halves: an AST listener that collects what only the source
// knows, and IR passes. One embeds the kernels before the optimiser runs, and one adds their code after.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/DeclGroup.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <llvm/Passes/PassBuilder.h>

#include <memory>

#include "callees.hpp"
#include "embed.hpp"
#include "fences/place_fences.hpp"
#include "file_variables.hpp"
#include "loops/take_loops.hpp"
#include "own_code.hpp"
#include "rename_ranges.hpp"
#include "short_errors.hpp"
#include "source_facts.hpp"

namespace lambdajit::plugin {
namespace {

// What the two passes share.
struct Unit {
  Unit(clang::Preprocessor& preprocessor, bool takes_all_loops, bool takes_loops)
      : loops(preprocessor, takes_all_loops, takes_loops) {}

  SourceLoops loops;
  SourceFacts facts;
  std::vector<EmbeddedKernel> kernels;
};

struct EmbedPass : llvm::PassInfoMixin<EmbedPass> {
  EmbedPass(std::shared_ptr<Unit> unit, BuildFlags flags) : unit(std::move(unit)), flags(flags) {}

  llvm::PreservedAnalyses run(llvm::Module& program, llvm::ModuleAnalysisManager& analyses) {
    unit->loops.find_variables(program);
    bool changed = flags.level != llvm::OptimizationLevel::O0 && !flags.instrumented &&
                   make_unwritten_variables_constant(program);
    changed |= embed_kernels(program, unit->facts, flags, unit->kernels) || !unit->loops.is_empty();
    if (flags.with_callees && !flags.instrumented)
      changed = embed_callees(program, unit->facts, flags.level) || changed;
    take_loops(program, unit->loops, unit->facts, flags,
               analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(program).getManager(),
               unit->kernels);
    pin_variables(program);
    return changed ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }

  std::shared_ptr<Unit> unit;
  BuildFlags flags;
};

struct CompletePass : llvm::PassInfoMixin<CompletePass> {
  CompletePass(std::shared_ptr<Unit> unit, BuiltLevels levels, bool with_fences)
      : unit(std::move(unit)), levels(levels), with_fences(with_fences) {}

  llvm::PreservedAnalyses run(llvm::Module& program, llvm::ModuleAnalysisManager& analyses) {
    const std::vector<EmbeddedKernel> kernels = std::exchange(unit->kernels, {});
    llvm::FunctionAnalysisManager& of_functions =
        analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(program).getManager();
    bool changed = replace_stand_ins(program, of_functions);
    changed |= complete_callees(program) || !kernels.empty();
    if (with_fences) changed |= place_fences(program, of_functions);
    build_code(program, kernels, levels);
    return changed ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }

  std::shared_ptr<Unit> unit;
  BuiltLevels levels;
  bool with_fences;
};

// Runs a function that gives whether it has changed its unit.
template <class IR, bool (&Change)(IR&)>
struct SimplePass : llvm::PassInfoMixin<SimplePass<IR, Change>> {
  llvm::PreservedAnalyses run(IR& unit, llvm::AnalysisManager<IR>&) {
    return Change(unit) ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
  }
};

void improve_own_code(llvm::PassBuilder& builder, bool with_callees) {
  builder.registerPeepholeEPCallback([](llvm::FunctionPassManager& passes, llvm::OptimizationLevel) {
    passes.addPass(SimplePass<llvm::Function, isolate_arguments>());
  });
  if (!with_callees) return;
  builder.registerOptimizerEarlyEPCallback(
      [](llvm::ModulePassManager& passes, llvm::OptimizationLevel, llvm::ThinOrFullLTOPhase) {
        passes.addPass(SimplePass<llvm::Module, inline_likely_callees>());
      });
}

class Consumer : public clang::ASTConsumer {
 public:
  explicit Consumer(std::shared_ptr<Unit> unit) : unit_(std::move(unit)) {}
  clang::ASTMutationListener* GetASTMutationListener() override { return &unit_->facts; }
  bool HandleTopLevelDecl(clang::DeclGroupRef declarations) override {
    for (clang::Decl* declaration : declarations) unit_->loops.mark(*declaration);
    return true;
  }

 private:
  std::shared_ptr<Unit> unit_;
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

// Optimising at link time would inline functions with fences into those without.
bool wants_fences(const clang::CompilerInstance& compiler) {
  const clang::CodeGenOptions& code = compiler.getCodeGenOpts();
  const auto is_stdpar = [](const clang::HeaderSearchOptions::Entry& folder) {
    return llvm::StringRef(folder.Path).rtrim('/').ends_with("lambdajit/stdpar/standard");
  };
  return llvm::any_of(compiler.getHeaderSearchOpts().UserEntries, is_stdpar) && code.OptimizationLevel != 0 &&
         code.OptimizeSize == 0 && !code.PrepareForLTO && !code.PrepareForThinLTO &&
         !is_instrumented(compiler) && compiler.getFrontendOpts().ProgramAction != clang::frontend::EmitBC &&
         compiler.getTarget().getTriple().getArch() == llvm::Triple::x86_64;
}

// A precompiled header or a module would keep marks that mean nothing to its users.
bool may_take_loops(const clang::CompilerInstance& compiler) {
  using namespace clang::frontend;
  return compiler.getCodeGenOpts().OptimizationLevel != 0 && !is_instrumented(compiler) &&
         !compiler.getLangOpts().isCompilingModule() && compiler.getFrontendOpts().ModuleOutputPath.empty() &&
         !compiler.getCodeGenOpts().DisableLLVMPasses &&
         llvm::is_contained({EmitObj, EmitAssembly, EmitBC, EmitLLVM},
                            compiler.getFrontendOpts().ProgramAction);
}

using Levels = std::bitset<Built::levels>;

// A build for debugging or for size gets no code, and one that needs AVX-512 none for less.
Levels default_levels(const clang::CompilerInstance& compiler) {
  const clang::CodeGenOptions& code = compiler.getCodeGenOpts();
  if (code.OptimizationLevel == 0 || code.OptimizeSize != 0) return {};
  return compiler.getTarget().hasFeature("avx512vl") ? 0b10 : 0b11;
}

std::optional<Levels> parse_levels(llvm::StringRef list) {
  Levels levels;
  for (const llvm::StringRef given : llvm::split(list, ',')) {
    llvm::StringRef word = given.trim();
    word.consume_front_insensitive("x86-64-");
    if (word.equals_insensitive("v3") || word.equals_insensitive("v4")) {
      levels.set(word.back() - '0' - Built::lowest_level);
    } else if (!word.equals_insensitive("none")) {
      return std::nullopt;
    }
  }
  return levels;
}

class Action : public clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef) override {
    auto unit = std::make_shared<Unit>(compiler.getPreprocessor(), with_loops_, may_take_loops(compiler));
    add_ranges_pragma(compiler);
    shorten_errors(compiler);
    const bool instrumented = is_instrumented(compiler);
    const bool with_callees = with_callees_, with_fences = with_fences_ && wants_fences(compiler);
    const BuiltLevels levels{levels_.value_or(default_levels(compiler)),
                             llvm::is_contained({"", "/"}, compiler.getHeaderSearchOpts().Sysroot)};
    clang::CodeGenOptions& code = compiler.getCodeGenOpts();
    code.ClearASTBeforeBackend = false;  // The pass reads types.
    code.PassBuilderCallbacks.emplace_back([=, &compiler](llvm::PassBuilder& builder) {
      builder.registerPipelineStartEPCallback(
          [=, &compiler](llvm::ModulePassManager& passes, llvm::OptimizationLevel level) {
            passes.addPass(EmbedPass(unit, {level, instrumented, &compiler, with_callees,
                                            approximates(compiler), bool(compiler.getLangOpts().MathErrno)}));
          });
      if (!instrumented) improve_own_code(builder, with_callees);
      builder.registerOptimizerLastEPCallback(
          [=](llvm::ModulePassManager& passes, llvm::OptimizationLevel, llvm::ThinOrFullLTOPhase) {
            passes.addPass(CompletePass(unit, levels, with_fences));
          });
    });
    return std::make_unique<Consumer>(unit);
  }

  bool ParseArgs(const clang::CompilerInstance& compiler,
                 const std::vector<std::string>& arguments) override {
    clang::DiagnosticsEngine& diagnostics = compiler.getDiagnostics();
    for (const llvm::StringRef argument : arguments) {
      if (argument == "no-callees" || argument == "no-fences") {
        (argument == "no-callees" ? with_callees_ : with_fences_) = false;
        continue;
      }
      if (argument == "loops") {
        with_loops_ = true;
        continue;
      }
      if (argument.starts_with("levels=")) {
        levels_ = parse_levels(argument.split('=').second);
        if (levels_) continue;
      }
      diagnostics.Report(diagnostics.getCustomDiagID(
          clang::DiagnosticsEngine::Error,
          "unknown argument '%0' for the LambdaJIT plugin; it takes 'loops', "
          "'no-callees', 'no-fences', and 'levels=' with 'v3', 'v4', 'v3,v4' or 'none'"))
          << argument;
    }
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool with_callees_ = true;
  bool with_fences_ = true;
  bool with_loops_ = false;
  std::optional<Levels> levels_;
};

const clang::FrontendPluginRegistry::Add<Action> registration("lambdajit", "embeds the bitcode of lambdas");

}  // namespace
}  // namespace lambdajit::plugin
