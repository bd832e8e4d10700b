// Finds the `for` loops of the program's own source that are to be taken over, and marks them and their
// variables in ways that reach the IR.
#pragma once

#include <clang/AST/Type.h>
#include <clang/Basic/SourceLocation.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include <map>
#include <vector>

namespace clang {
class Decl;
class FunctionDecl;
class Preprocessor;
class Stmt;
class VarDecl;
}  // namespace clang

namespace llvm {
class Loop;
class Module;
class Value;
}  // namespace llvm

namespace lambdajit::plugin {

enum class LoopPragma : std::uint8_t { none, take, par, off };

struct SourceLoop {
  clang::SourceLocation where;
  LoopPragma pragma;
  const clang::FunctionDecl* function;
};

class SourceLoops {
 public:
  // Without `takes_all`, only those that a pragma names. Unless it `marks`, it only reads the pragmas.
  SourceLoops(clang::Preprocessor& preprocessor, bool takes_all, bool marks);

  // Before code is generated for it.
  void mark(clang::Decl& declaration);

  // Before anything else looks at the IR: takes the marks off the variables.
  void find_variables(llvm::Module& program);
  bool is_empty() const { return loops_.empty(); }
  const SourceLoop* find(const llvm::Loop& loop) const;
  // By its address in the unoptimised IR.
  const clang::VarDecl* variable_at(const llvm::Value* address) const { return addresses_.lookup(address); }

 private:
  class PragmaReader;
  class Finder;
  struct Pragma {
    LoopPragma kind;
    clang::SourceLocation loop;  // The first after it.
  };

  Pragma* pragma_before(clang::SourceLocation loop);
  void mark_loops(clang::Stmt& parent, const clang::FunctionDecl& function);
  void mark_variables(clang::Stmt& statement);

  clang::Preprocessor& preprocessor_;
  const bool takes_all_, marks_;
  std::map<clang::SourceLocation, Pragma> pragmas_;
  std::vector<SourceLoop> loops_;
  std::vector<const clang::VarDecl*> variables_;
  llvm::DenseSet<const clang::Decl*> seen_;
  llvm::DenseMap<const llvm::Value*, const clang::VarDecl*> addresses_;
};

}  // namespace lambdajit::plugin
