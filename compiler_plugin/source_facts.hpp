// What the AST knows and the IR has forgotten, looked up by symbol name.
#pragma once

#include <clang/AST/ASTMutationListener.h>
#include <llvm/ADT/StringMap.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/bitcode_format.hpp"

namespace clang {
class ASTContext;
class CXXRecordDecl;
class FunctionDecl;
class NamedDecl;
class QualType;
class Type;
}  // namespace clang

namespace lambdajit::plugin {

// An object in memory, or an array of them.
struct Place {
  const clang::ASTContext* ast = nullptr;
  const clang::Type* type = nullptr;
  std::string name;
  bool is_vector_storage = false;
  // In place of a type, for the arguments of a loop: its members, by their offsets.
  std::shared_ptr<const std::map<std::int64_t, struct Member>> members = nullptr;
};

// A scalar inside a place.
struct Member {
  std::string name;
  std::optional<Place> pointee;
  std::optional<format::Ownership> ownership;
};

Place place_of(const clang::ASTContext& ast, clang::QualType type, const std::string& name);

// The scalar at `offset + k * stride` bytes, for an unknown k. A stride of zero means a fixed offset.
std::optional<Member> member_at(const Place& place, std::int64_t offset, std::int64_t stride);

// The bound that `operator[]` of a std::array or std::span puts on its index.
struct IndexLimit {
  std::optional<std::uint64_t> fixed;  // Otherwise the size follows the pointer, as in a dynamic span.
};

class SourceFacts : public clang::ASTMutationListener {
 public:
  void DeclarationMarkedUsed(const clang::Decl* declaration) override;

  std::optional<Place> arguments_of(llvm::StringRef section);  // Of an element function.
  std::optional<Place> global(llvm::StringRef symbol);
  std::optional<IndexLimit> index_limit(llvm::StringRef function);

 private:
  const clang::NamedDecl* find(llvm::StringRef symbol);

  std::vector<const clang::NamedDecl*> unnamed_;  // Mangled on first need: most files have no kernel.
  llvm::StringMap<const clang::NamedDecl*> by_symbol_;
  llvm::StringMap<const clang::FunctionDecl*> by_section_;
};

// The user's callable among a kernel's arguments, or null.
const clang::CXXRecordDecl* callable_among(const Place& arguments);
// Its "file:line", or empty.
std::string where_written(const Place& arguments);

}  // namespace lambdajit::plugin
