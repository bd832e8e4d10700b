#include "short_errors.hpp"

#include <clang/Basic/DiagnosticSema.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Sema/Sema.h>

namespace lambdajit {
namespace {

class ShortErrors : public clang::DiagnosticConsumer {
 public:
  explicit ShortErrors(clang::CompilerInstance& compiler)
      : compiler_(compiler),
        next_(*compiler.getDiagnostics().getClient()),
        owned_(compiler.getDiagnostics().takeClient()) {
    NumErrors = next_.getNumErrors();
    NumWarnings = next_.getNumWarnings();
  }

  void BeginSourceFile(const clang::LangOptions& options, const clang::Preprocessor* preprocessor) override {
    next_.BeginSourceFile(options, preprocessor);
  }
  void EndSourceFile() override { next_.EndSourceFile(); }
  void finish() override { next_.finish(); }
  bool IncludeInDiagnosticCounts() const override { return next_.IncludeInDiagnosticCounts(); }

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level != clang::DiagnosticsEngine::Note) {
      const clang::Decl* call = level == clang::DiagnosticsEngine::Error ? users_call() : nullptr;
      is_about_call_ = call != nullptr;
      is_echo_ =
          is_about_call_ && std::exchange(last_call_, call) == call && !is_users(diagnostic.getLocation());
    } else if (is_about_call_ &&
               (is_ours(diagnostic.getLocation()) ||
                diagnostic.getID() == clang::diag::note_instantiation_contexts_suppressed)) {
      return;
    }
    if (is_echo_) return;
    DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
    next_.HandleDiagnostic(level, diagnostic);
  }

 private:
  bool is_ours(clang::SourceLocation place) const {
    const clang::SourceManager& sources = compiler_.getSourceManager();
    return place.isValid() &&
           sources.getFilename(sources.getExpansionLoc(place)).contains("include/lambdajit/");
  }

  bool is_users(clang::SourceLocation place) const {
    return place.isValid() && !is_ours(place) && !compiler_.getSourceManager().isInSystemHeader(place);
  }

  // The outermost template of ours that is being instantiated, if any is.
  const clang::Decl* users_call() const {
    if (!compiler_.hasSema()) return nullptr;
    for (const clang::Sema::CodeSynthesisContext& context : compiler_.getSema().CodeSynthesisContexts) {
      if (context.Entity != nullptr && is_ours(context.Entity->getLocation())) return context.Entity;
    }
    return nullptr;
  }

  const clang::CompilerInstance& compiler_;
  clang::DiagnosticConsumer& next_;
  std::unique_ptr<clang::DiagnosticConsumer> owned_;
  const clang::Decl* last_call_ = nullptr;
  bool is_about_call_ = false;
  bool is_echo_ = false;
};

}  // namespace

void shorten_errors(clang::CompilerInstance& compiler) {
  // Who asks for the whole backtrace gets everything.
  if (compiler.getDiagnostics().getTemplateBacktraceLimit() != 0 &&
      !compiler.getDiagnosticOpts().VerifyDiagnostics)
    compiler.getDiagnostics().setClient(new ShortErrors(compiler));
}

}  // namespace lambdajit
