#include "remarks.hpp"

#include <clang/AST/DeclCXX.h>
#include <clang/Basic/DiagnosticFrontend.h>
#include <clang/Frontend/CompilerInstance.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>

#include "runtime/model/bitcode_format.hpp"
#include "source_facts.hpp"

namespace lambdajit::plugin {
namespace {

constexpr const char* pass_name = "lambdajit";

// A callable of the library's own, such as `std::plus`, has no place in the user's code to speak of.
void remark_on_callable(const clang::CompilerInstance& compiler, const Place& arguments, bool is_done,
                        const std::string& text) {
  if (const clang::CXXRecordDecl* callable = callable_among(arguments))
    remark(compiler, callable->getLocation(), is_done, text);
}

bool is_outside_call(const llvm::Function& function) {
  return function.isDeclaration() && !function.use_empty() && !function.isIntrinsic() &&
         !function.doesNotReturn() && !function.hasFnAttribute(format::maths) &&
         !function.getName().starts_with("lambdajit.") &&
         !function.getName().starts_with("__gxx_personality");
}

}  // namespace

void remark(const clang::CompilerInstance& compiler, clang::SourceLocation where, bool is_done,
            const std::string& text) {
  const clang::CodeGenOptions& options = compiler.getCodeGenOpts();
  const bool is_missed = !is_done && options.OptimizationRemarkMissed.patternMatches(pass_name);
  if (!is_missed && !options.OptimizationRemark.patternMatches(pass_name)) return;
  compiler.getDiagnostics().Report(where, is_missed
                                              ? clang::diag::remark_fe_backend_optimization_remark_missed
                                              : clang::diag::remark_fe_backend_optimization_remark)
      << clang::AddFlagValue(pass_name) << text;
}

void remark_embedded(const clang::CompilerInstance& compiler, const Place& arguments,
                     const llvm::Module& kernel) {
  if (!compiler.getCodeGenOpts().OptimizationRemark.patternMatches(pass_name)) return;
  std::size_t instructions = 0;
  std::vector<std::string> outside;
  for (const llvm::Function& function : kernel) {
    instructions += function.getInstructionCount();
    if (is_outside_call(function)) outside.push_back("`" + llvm::demangle(function.getName()) + "`");
  }
  std::string text = "embedded for the JIT, " + std::to_string(instructions) + " instructions";
  if (!outside.empty())
    text += "; it calls " + llvm::join(outside, ", ") + ", which this file does not define";
  remark_on_callable(compiler, arguments, true, text);
}

void remark_declined(const clang::CompilerInstance& compiler, const Place& arguments, llvm::StringRef why) {
  remark_on_callable(compiler, arguments, false, "not embedded for the JIT, because " + why.str());
}

}  // namespace lambdajit::plugin
