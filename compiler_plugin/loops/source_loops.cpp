#include "source_loops.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace lambdajit::plugin {
namespace {

using llvm::dyn_cast;
using llvm::isa;

// A hint that no x86 pass reads carries the loop's number, above any that a user would give.
constexpr const char* hint_in_ir = "llvm.loop.pipeline.initiationinterval";
constexpr int first_number = 1 << 24;
constexpr llvm::StringLiteral variable_prefix = "lambdajit.variable.";

bool is_for_loop(const clang::Stmt& statement) {
  return isa<clang::ForStmt, clang::CXXForRangeStmt>(statement);
}

}  // namespace

class SourceLoops::PragmaReader : public clang::PragmaHandler {
 public:
  explicit PragmaReader(SourceLoops& loops) : PragmaHandler("lambdajit"), loops_(loops) {}

 private:
  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer introducer,
                    clang::Token&) override {
    std::string words;
    clang::Token word;
    for (preprocessor.LexUnexpandedToken(word); word.isNot(clang::tok::eod);
         preprocessor.LexUnexpandedToken(word))
      words += " " + preprocessor.getSpelling(word);
    const LoopPragma kind = words == " loop"       ? LoopPragma::take
                            : words == " loop par" ? LoopPragma::par
                            : words == " loop off" ? LoopPragma::off
                                                   : LoopPragma::none;
    if (kind != LoopPragma::none) {
      loops_.pragmas_[preprocessor.getSourceManager().getExpansionLoc(introducer.Loc)] = {kind, {}};
      return;
    }
    clang::DiagnosticsEngine& diagnostics = preprocessor.getDiagnostics();
    diagnostics.Report(introducer.Loc,
                       diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Error,
                                                   "'#pragma lambdajit%0' is not understood; it can be "
                                                   "'loop', 'loop par' or 'loop off'"))
        << words;
  }

  SourceLoops& loops_;
};

// Gives each pragma its loop, and collects the functions.
class SourceLoops::Finder : public clang::DynamicRecursiveASTVisitor {
 public:
  explicit Finder(SourceLoops& loops) : loops_(loops), sources_(loops.preprocessor_.getSourceManager()) {}

  std::vector<clang::FunctionDecl*> functions;

 private:
  bool TraverseDecl(clang::Decl* declaration) override {
    const auto* space = llvm::dyn_cast_or_null<clang::NamespaceDecl>(declaration);
    if (declaration == nullptr || sources_.isInSystemHeader(declaration->getLocation()) ||
        (space != nullptr && space->getName() == "detail" &&
         space->getQualifiedNameAsString() == "lambdajit::detail"))
      return true;
    return clang::DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }
  bool VisitFunctionDecl(clang::FunctionDecl* function) override {
    return functions.push_back(function), true;
  }
  bool VisitLambdaExpr(clang::LambdaExpr* lambda) override {
    return VisitFunctionDecl(lambda->getCallOperator());
  }
  bool VisitStmt(clang::Stmt* statement) override {
    if (!is_for_loop(*statement) && !isa<clang::WhileStmt, clang::DoStmt>(statement)) return true;
    const clang::SourceLocation where = statement->getBeginLoc();
    Pragma* pragma = loops_.pragma_before(where);
    if (pragma != nullptr &&
        (pragma->loop.isInvalid() || sources_.isBeforeInTranslationUnit(where, pragma->loop)))
      pragma->loop = where;
    return true;
  }

  SourceLoops& loops_;
  const clang::SourceManager& sources_;
};

SourceLoops::SourceLoops(clang::Preprocessor& preprocessor, bool takes_all, bool marks)
    : preprocessor_(preprocessor), takes_all_(takes_all), marks_(marks) {
  preprocessor.AddPragmaHandler(new PragmaReader(*this));  // It owns its handlers.
}

SourceLoops::Pragma* SourceLoops::pragma_before(clang::SourceLocation loop) {
  const clang::SourceManager& sources = preprocessor_.getSourceManager();
  loop = sources.getExpansionLoc(loop);
  const auto after = pragmas_.upper_bound(loop);
  if (after == pragmas_.begin() || !sources.isWrittenInSameFile(std::prev(after)->first, loop))
    return nullptr;
  return &std::prev(after)->second;
}

void SourceLoops::mark(clang::Decl& declaration) {
  if (!marks_ || (!takes_all_ && pragmas_.empty())) return;
  Finder finder(*this);
  static_cast<clang::DynamicRecursiveASTVisitor&>(finder).TraverseDecl(&declaration);
  for (const clang::FunctionDecl* function : finder.functions) {
    if (function->doesThisDeclarationHaveABody() && function->getBody() != nullptr &&
        !function->isTemplated() && !function->isInvalidDecl() && seen_.insert(function).second)
      mark_loops(*function->getBody(), *function);
  }
}

void SourceLoops::mark_loops(clang::Stmt& parent, const clang::FunctionDecl& function) {
  if (isa<clang::LambdaExpr, clang::BlockExpr, clang::CapturedStmt, clang::OMPExecutableDirective,
          clang::CoroutineBodyStmt>(parent))
    return;
  clang::ASTContext& ast = function.getASTContext();
  for (clang::Stmt*& child : parent.children()) {
    if (child == nullptr) continue;
    clang::Stmt& statement = *child;
    mark_loops(statement, function);
    // A loop with hints of its own has been tuned by hand.
    if (!is_for_loop(statement) || isa<clang::AttributedStmt>(parent)) continue;
    const clang::SourceLocation where = statement.getBeginLoc();
    const Pragma* before = pragma_before(where);
    const LoopPragma pragma = before != nullptr && before->loop == where ? before->kind : LoopPragma::none;
    if (pragma == LoopPragma::off || (pragma == LoopPragma::none && !takes_all_)) continue;

    clang::Expr* number =
        clang::IntegerLiteral::Create(ast, llvm::APInt(32, first_number + loops_.size()), ast.IntTy, where);
    const clang::Attr* hint = clang::LoopHintAttr::CreateImplicit(
        ast, clang::LoopHintAttr::PipelineInitiationInterval, clang::LoopHintAttr::Numeric, number);
    child = clang::AttributedStmt::Create(ast, where, hint, &statement);
    loops_.push_back({where, pragma, &function});
    mark_variables(statement);
  }
}

void SourceLoops::mark_variables(clang::Stmt& statement) {
  auto* use = dyn_cast<clang::DeclRefExpr>(&statement);
  auto* variable = use != nullptr ? dyn_cast<clang::VarDecl>(use->getDecl()) : nullptr;
  if (variable != nullptr && variable->hasLocalStorage() && seen_.insert(variable).second) {
    variable->addAttr(clang::AnnotateAttr::CreateImplicit(
        variable->getASTContext(), (variable_prefix + llvm::Twine(variables_.size())).str(), nullptr, 0));
    variables_.push_back(variable);
  }
  for (clang::Stmt* child : statement.children()) {
    if (child != nullptr) mark_variables(*child);
  }
}

void SourceLoops::find_variables(llvm::Module& program) {
  for (llvm::Function& annotate : program) {
    if (annotate.getIntrinsicID() != llvm::Intrinsic::var_annotation) continue;
    for (llvm::User* call : llvm::make_early_inc_range(annotate.users())) {
      llvm::StringRef text;
      std::size_t number = 0;
      if (!llvm::getConstantStringInfo(call->getOperand(1), text) || !text.consume_front(variable_prefix) ||
          !llvm::to_integer(text, number) || number >= variables_.size())
        continue;
      addresses_[call->getOperand(0)] = variables_[number];
      llvm::cast<llvm::Instruction>(call)->eraseFromParent();
    }
  }
}

const SourceLoop* SourceLoops::find(const llvm::Loop& loop) const {
  const std::size_t number = llvm::getIntLoopAttribute(&loop, hint_in_ir) - first_number;
  return number < loops_.size() ? &loops_[number] : nullptr;
}

}  // namespace lambdajit::plugin
