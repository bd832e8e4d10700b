#include "rename_ranges.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>

namespace lambdajit::plugin {
namespace {

class RenameRanges : public clang::PragmaHandler {
 public:
  explicit RenameRanges(clang::CompilerInstance& compiler)
      : PragmaHandler("lambdajit_ranges"), compiler_(compiler) {}

 private:
  // What a precompiled header or a module has declared cannot be taken back.
  clang::VarDecl* find(llvm::StringRef name) const {
    clang::ASTContext& ast = compiler_.getASTContext();
    clang::DeclContext* scope = ast.getTranslationUnitDecl();
    for (const char* part : {"std", "ranges"}) {
      if (scope != nullptr) scope = scope->lookup(&ast.Idents.get(part)).find_first<clang::NamespaceDecl>();
    }
    auto* object =
        scope != nullptr ? scope->lookup(&ast.Idents.get(name)).find_first<clang::VarDecl>() : nullptr;
    return object != nullptr && !object->isFromASTFile() && !object->hasOwningModule() ? object : nullptr;
  }

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer introducer,
                    clang::Token&) override {
    clang::Token word;
    preprocessor.LexUnexpandedToken(word);
    if (word.is(clang::tok::eod)) {
      if (find("sort") == nullptr) return;
      preprocessor.appendDefMacroDirective(preprocessor.getIdentifierInfo("LAMBDAJIT_CAN_RENAME"),
                                           preprocessor.AllocateMacroInfo(introducer.Loc));
    } else if (clang::VarDecl* object = find(preprocessor.getSpelling(word))) {
      clang::DeclContext* scope = object->getLexicalDeclContext();
      scope->removeDecl(object);
      object->setDeclName(preprocessor.getIdentifierInfo("__library_" + object->getName().str()));
      scope->addDecl(object);
    }
  }

  clang::CompilerInstance& compiler_;
};

}  // namespace

void add_ranges_pragma(clang::CompilerInstance& compiler) {
  compiler.getPreprocessor().AddPragmaHandler(new RenameRanges(compiler));  // It owns its handlers.
}

}  // namespace lambdajit::plugin
