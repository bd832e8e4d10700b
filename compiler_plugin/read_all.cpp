// `--stdpar=all` must not read the standard library before the program does: the program may first configure
// it with macros, open a module, or never want its names at all. So `#pragma lambdajit_stdpar_all` has the
// overloads read once the program has included a header of algorithms, directly or not.
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>

namespace lambdajit::plugin {
namespace {

// There, a header that the overloads need may be only half read.
bool is_within_needed_header(const clang::SourceManager& sources, clang::SourceLocation place) {
  for (; place.isValid(); place = sources.getIncludeLoc(sources.getFileID(place))) {
    const llvm::StringRef file = sources.getFilename(place);
    if (file.contains("include/c++/") || file.contains("include/lambdajit/")) return true;
  }
  return false;
}

class Reader : public clang::PPCallbacks {
 public:
  explicit Reader(clang::Preprocessor& preprocessor) : preprocessor_(preprocessor) {}

 private:
  void FileChanged(clang::SourceLocation place, FileChangeReason reason, clang::SrcMgr::CharacteristicKind,
                   clang::FileID) override {
    if (has_read_) return;
    clang::SourceManager& sources = preprocessor_.getSourceManager();
    is_due_ = is_due_ || sources.getFilename(place).contains("lambdajit/stdpar/standard/");
    if (reason != ExitFile || !is_due_ || is_within_needed_header(sources, place)) return;
    has_read_ = true;
    auto text = llvm::MemoryBuffer::getMemBuffer("extern \"C++\" {\n#include <lambdajit/stdpar/all.hpp>\n}\n",
                                                 "<--stdpar=all>");
    preprocessor_.EnterSourceFile(sources.createFileID(std::move(text), clang::SrcMgr::C_System, 0, 0, place),
                                  nullptr, place);
  }

  clang::Preprocessor& preprocessor_;
  bool is_due_ = false;
  bool has_read_ = false;
};

// A pragma, because `-E` runs no other part of a plugin.
class ReadAll : public clang::PragmaHandler {
 public:
  ReadAll() : PragmaHandler("lambdajit_stdpar_all") {}

 private:
  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer, clang::Token&) override {
    preprocessor.addPPCallbacks(std::make_unique<Reader>(preprocessor));
  }
};

const clang::PragmaHandlerRegistry::Add<ReadAll> pragma_registration("lambdajit_stdpar_all",
                                                                     "takes over calls with no policy");

}  // namespace
}  // namespace lambdajit::plugin
