// `--stdpar` brings headers into a program that never asked for them, and they use names such as `T` and
// `first` that the program may have made macros. Between `#pragma lambdajit_macros hide` and `restore`, the
// program's own macros are undefined, except those that configure a library.
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>

namespace lambdajit::plugin {
namespace {

bool configures_a_library(llvm::StringRef name) {
  return name.starts_with("_") || name.starts_with("LAMBDAJIT_") || name.starts_with("TBB_") ||
         name == "NDEBUG";
}

class HideMacros : public clang::PragmaHandler {
 public:
  HideMacros() : PragmaHandler("lambdajit_macros") {}

 private:
  using Macros = std::vector<std::pair<clang::IdentifierInfo*, clang::MacroInfo*>>;

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer introducer,
                    clang::Token&) override {
    clang::Token word;
    preprocessor.LexUnexpandedToken(word);
    if (word.is(clang::tok::identifier) && word.getIdentifierInfo()->isStr("hide")) {
      for (const auto& [name, macro] : hidden_.emplace_back(programs_macros(preprocessor))) {
        preprocessor.appendMacroDirective(
            name, new (preprocessor.getPreprocessorAllocator()) clang::UndefMacroDirective(introducer.Loc));
      }
    } else if (!hidden_.empty()) {
      for (const auto& [name, macro] : hidden_.pop_back_val())
        preprocessor.appendDefMacroDirective(name, macro, introducer.Loc);
    }
  }

  static Macros programs_macros(clang::Preprocessor& preprocessor) {
    const clang::SourceManager& sources = preprocessor.getSourceManager();
    std::vector<clang::IdentifierInfo*>
        names;  // Looking a macro up may load others, which would upset this walk.
    for (const auto& entry : preprocessor.macros())
      names.push_back(const_cast<clang::IdentifierInfo*>(entry.first));
    Macros found;
    for (clang::IdentifierInfo* name : names) {
      clang::MacroInfo* macro =
          configures_a_library(name->getName()) ? nullptr : preprocessor.getMacroInfo(name);
      if (macro != nullptr && !sources.isInSystemHeader(macro->getDefinitionLoc()))
        found.emplace_back(name, macro);
    }
    return found;
  }

  llvm::SmallVector<Macros, 2> hidden_;
};

const clang::PragmaHandlerRegistry::Add<HideMacros> pragma_registration("lambdajit_macros",
                                                                        "hides a program's macros");

}  // namespace
}  // namespace lambdajit::plugin
