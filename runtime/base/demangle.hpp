#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Demangle/Demangle.h>

#include <memory>

namespace lambdajit {

// A symbol as the user wrote it, without parameters.
inline std::string readable_name(llvm::StringRef symbol) {
  llvm::ItaniumPartialDemangler demangler;
  const std::string mangled = symbol.str();
  if (demangler.partialDemangle(mangled.c_str()) || !demangler.isFunction()) return llvm::demangle(mangled);
  const std::unique_ptr<char, void (*)(void*)> name(demangler.getFunctionName(nullptr, nullptr), std::free);
  return name.get();
}

}  // namespace lambdajit
