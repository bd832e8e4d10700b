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
void remark(const clang::CompilerInstance& compiler, unsigned kind, const Place& arguments,
            const std::string& text) {
  if (const clang::CXXRecordDecl* callable = callable_among(arguments)) {
    compiler.getDiagnostics().Report(callable->getLocation(), kind) << clang::AddFlagValue(pass_name) << text;
  }
}

bool is_outside_call(const llvm::Function& function) {
  return function.isDeclaration() && !function.use_empty() && !function.isIntrinsic() &&
         !function.doesNotReturn() && !function.hasFnAttribute(format::maths) &&
         !function.getName().starts_with("lambdajit.") &&
         !function.getName().starts_with("__gxx_personality");
}

}  // namespace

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
  remark(compiler, clang::diag::remark_fe_backend_optimization_remark, arguments, text);
}

void remark_declined(const clang::CompilerInstance& compiler, const Place& arguments, llvm::StringRef why) {
  const std::string text = "not embedded for the JIT, because " + why.str();
  if (compiler.getCodeGenOpts().OptimizationRemarkMissed.patternMatches(pass_name)) {
    remark(compiler, clang::diag::remark_fe_backend_optimization_remark_missed, arguments, text);
  } else if (compiler.getCodeGenOpts().OptimizationRemark.patternMatches(pass_name)) {
    remark(compiler, clang::diag::remark_fe_backend_optimization_remark, arguments, text);
  }
}

}  // namespace lambdajit::plugin
