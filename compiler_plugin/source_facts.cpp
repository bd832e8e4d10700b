#include "source_facts.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/Mangle.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>

namespace lambdajit::plugin {
namespace {

using llvm::dyn_cast;
using llvm::dyn_cast_or_null;

bool is_standard(const clang::CXXRecordDecl* record, llvm::StringRef name) {
  return record->isInStdNamespace() && record->getIdentifier() != nullptr && record->getName() == name;
}

bool is_ours(const clang::Decl* declaration) {
  const auto* inner = dyn_cast<clang::NamespaceDecl>(declaration->getDeclContext());
  const auto* outer = inner != nullptr ? dyn_cast<clang::NamespaceDecl>(inner->getParent()) : nullptr;
  return outer != nullptr && outer->getName() == "lambdajit";
}

bool is_bounded_subscript(const clang::Decl* declaration) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(declaration);
  return method != nullptr && method->getOverloadedOperator() == clang::OO_Subscript &&
         (is_standard(method->getParent(), "array") || is_standard(method->getParent(), "span"));
}

bool is_element_function(const clang::Decl* declaration) {
  const auto* function = dyn_cast<clang::FunctionDecl>(declaration);
  return function != nullptr && function->getIdentifier() != nullptr &&
         function->getName() == "embedded_element" && is_ours(function);
}

// Empty for the parts of a path that would mean nothing to the user.
std::string visible_name(const clang::FieldDecl* field) {
  const auto* record = llvm::cast<clang::CXXRecordDecl>(field->getParent());
  if (record->isLambda()) {
    if (field->getFieldIndex() >= record->capture_size()) return {};
    const clang::LambdaCapture* capture = record->getCapture(field->getFieldIndex());
    return capture->capturesVariable() ? capture->getCapturedVar()->getNameAsString() : std::string();
  }
  const llvm::StringRef name = field->getName();
  const bool hidden = name.starts_with("_M_") || name.starts_with("__") ||
                      (is_ours(record) && (name == "function" || name == "op"));
  return hidden ? std::string() : name.str();
}

std::string join(const std::string& path, const std::string& name) {
  return path.empty() || name.empty() ? path + name : path + "." + name;
}

std::int64_t size_of(const Place& place) { return place.ast->getTypeSizeInChars(place.type).getQuantity(); }

Place part_of(const Place& whole, clang::QualType type, const std::string& name) {
  return {whole.ast, type.getCanonicalType().getTypePtr(), join(whole.name, name)};
}

std::optional<Member> member_of_record(const Place& place, const clang::CXXRecordDecl* record,
                                       std::int64_t offset, std::int64_t stride) {
  const clang::ASTRecordLayout& layout = place.ast->getASTRecordLayout(record);
  for (const clang::CXXBaseSpecifier& base : record->bases()) {
    if (base.isVirtual()) continue;
    const std::int64_t start = layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()).getQuantity();
    if (auto found = member_at(part_of(place, base.getType(), {}), offset - start, stride)) return found;
  }
  for (const clang::FieldDecl* field : record->fields()) {
    if (field->isBitField()) continue;
    const auto start = static_cast<std::int64_t>(layout.getFieldOffset(field->getFieldIndex()) / 8);
    const Place part = part_of(place, field->getType(), visible_name(field));
    if (auto found = member_at(part, offset - start, stride)) return found;
  }
  return std::nullopt;
}

// Both standard libraries keep a vector as three pointers in a row: begin, end and end of storage.
bool starts_three_pointers(const Place& vector, const clang::CXXRecordDecl* record, std::int64_t offset,
                           const Place& element) {
  return llvm::all_of(std::initializer_list<int>{1, 2}, [&](int k) {
    const auto next = member_of_record(vector, record, offset + k * std::int64_t{sizeof(void*)}, 0);
    return next && next->pointee && next->pointee->type == element.type;
  });
}

// Of the pointer at `offset`.
std::optional<format::Ownership> ownership_in(const Place& place, const clang::CXXRecordDecl* record,
                                              std::int64_t offset, const Place& pointee) {
  const auto* made = dyn_cast<clang::ClassTemplateSpecializationDecl>(record);
  if (made == nullptr || !record->isInStdNamespace()) return std::nullopt;
  const clang::TemplateArgument& last = made->getTemplateArgs().asArray().back();
  const clang::CXXRecordDecl* manager =
      last.getKind() == clang::TemplateArgument::Type ? last.getAsType()->getAsCXXRecordDecl() : nullptr;
  if (manager == nullptr || !(is_standard(manager, "allocator") || is_standard(manager, "default_delete")))
    return std::nullopt;
  if (is_standard(record, "vector") && offset <= 8 && starts_three_pointers(place, record, 0, pointee))
    return offset == 0 ? format::Ownership::vector_begin : format::Ownership::vector_end;
  if (offset != 0) return std::nullopt;
  if (is_standard(record, "unique_ptr")) return format::Ownership::unique_ptr;
  const bool is_string =
      is_standard(record, "basic_string") && size_of(place) == 32 && pointee.type->isCharType();
  return is_string ? std::optional(format::Ownership::string) : std::nullopt;
}

// A program's own `parallel_for` wraps the lambda that it is given, and that is the one its author knows.
const clang::CXXRecordDecl* unwrap(const clang::CXXRecordDecl* callable) {
  if (!callable->isLambda()) return callable;
  llvm::SmallVector<const clang::CXXRecordDecl*, 2> given;
  for (const clang::LambdaCapture& capture : callable->captures()) {
    if (!capture.capturesVariable() || !llvm::isa<clang::ParmVarDecl>(capture.getCapturedVar())) continue;
    const auto* type = capture.getCapturedVar()->getType().getNonReferenceType()->getAsCXXRecordDecl();
    if (type != nullptr && type->isLambda()) given.push_back(type);
  }
  return given.size() == 1 ? unwrap(given.front()) : callable;
}

const clang::CXXRecordDecl* find_callable(const clang::CXXRecordDecl* record) {
  if (record == nullptr || !record->hasDefinition()) return nullptr;
  if (!is_ours(record)) {
    const clang::SourceManager& sources = record->getASTContext().getSourceManager();
    return sources.isInSystemHeader(record->getLocation()) ? nullptr : unwrap(record);
  }
  const clang::CXXRecordDecl* last = nullptr;
  for (const clang::FieldDecl* field : record->fields()) {
    if (field->getName() != "function" && field->getName() != "op") continue;
    if (const auto* found = find_callable(field->getType()->getAsCXXRecordDecl())) last = found;
  }
  return last;
}

}  // namespace

Place place_of(const clang::ASTContext& ast, clang::QualType type, const std::string& name) {
  return part_of({&ast}, type, name);
}

std::optional<Member> member_at(const Place& place, std::int64_t offset, std::int64_t stride) {
  if (place.members != nullptr) {
    const auto found = place.members->find(offset);
    return found != place.members->end() && stride == 0 ? std::optional(found->second) : std::nullopt;
  }
  const clang::Type* type = place.type;
  if (type == nullptr) return std::nullopt;
  if (offset < 0 || type->isIncompleteType() || type->isFunctionType() || !type->isConstantSizeType()) {
    return std::nullopt;
  }
  const std::int64_t size = size_of(place);
  if (size == 0) return std::nullopt;
  if (place.is_vector_storage) {
    return member_at({place.ast, type, place.name + "[]"}, offset % size, stride % size == 0 ? 0 : stride);
  }
  if (offset >= size) return std::nullopt;

  if (const auto* array = dyn_cast<clang::ConstantArrayType>(type)) {
    Place elements = part_of(place, array->getElementType(), {});
    elements.is_vector_storage = true;
    return member_at(elements, offset, stride);
  }
  if (const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl()) {
    if (record->isUnion() || record->isInvalidDecl()) return std::nullopt;
    std::optional<Member> found = member_of_record(place, record, offset, stride);
    if (found && record->getName() == "lambdajit_grid")
      found->name = place.name.starts_with("inputs") ? "input" : "output";
    if (found && found->pointee && is_standard(record, "vector")) {
      found->pointee->is_vector_storage = starts_three_pointers(place, record, offset, *found->pointee);
    }
    if (found && found->pointee && !found->ownership && stride == 0)
      found->ownership = ownership_in(place, record, offset, *found->pointee);
    return found;
  }
  if (offset != 0 || stride != 0) return std::nullopt;
  if (!type->isPointerType() && !type->isReferenceType()) return Member{place.name, std::nullopt};
  return Member{place.name, part_of(place, type->getPointeeType(), {})};
}

const clang::CXXRecordDecl* callable_among(const Place& arguments) {
  return find_callable(arguments.type->getAsCXXRecordDecl());
}

std::string where_written(const Place& arguments) {
  const clang::CXXRecordDecl* callable = callable_among(arguments);
  if (callable == nullptr) return {};
  const clang::PresumedLoc at = arguments.ast->getSourceManager().getPresumedLoc(callable->getLocation());
  return at.isValid() ? std::string(at.getFilename()) + ":" + std::to_string(at.getLine()) : std::string();
}

void SourceFacts::DeclarationMarkedUsed(const clang::Decl* declaration) {
  const auto* variable = dyn_cast<clang::VarDecl>(declaration);
  const bool is_global = variable != nullptr && variable->hasGlobalStorage() && !variable->isConstexpr() &&
                         variable->getIdentifier() != nullptr;
  if (is_global || is_bounded_subscript(declaration)) {
    unnamed_.push_back(llvm::cast<clang::NamedDecl>(declaration));
  } else if (is_element_function(declaration)) {
    // A mangler numbers local lambdas in the order in which it meets them, so ours and the code generator's
    // can disagree. A section's name reaches the IR as it is.
    const std::string section = ".text.lambdajit." + std::to_string(by_section_.size());
    by_section_[section] = llvm::cast<clang::FunctionDecl>(declaration);
    const_cast<clang::Decl*>(declaration)
        ->addAttr(clang::SectionAttr::CreateImplicit(declaration->getASTContext(), section));
  }
}

const clang::NamedDecl* SourceFacts::find(llvm::StringRef symbol) {
  if (!unnamed_.empty()) {
    clang::ASTNameGenerator names(unnamed_.front()->getASTContext());
    for (const clang::NamedDecl* declaration : std::exchange(unnamed_, {})) {
      if (declaration->isTemplated() || declaration->isInvalidDecl()) continue;
      const auto [entry, added] = by_symbol_.try_emplace(names.getName(declaration), declaration);
      if (!added && entry->second != nullptr &&
          entry->second->getCanonicalDecl() != declaration->getCanonicalDecl()) {
        entry->second = nullptr;
      }
    }
  }
  return by_symbol_.lookup(symbol);
}

std::optional<Place> SourceFacts::arguments_of(llvm::StringRef section) {
  const clang::FunctionDecl* function = by_section_.lookup(section);
  if (function == nullptr) return std::nullopt;
  return part_of({&function->getASTContext()}, function->getTemplateSpecializationArgs()->get(0).getAsType(),
                 {});
}

std::optional<Place> SourceFacts::global(llvm::StringRef symbol) {
  if (symbol.contains("$_")) return std::nullopt;  // Its lambda's number may be another's in our mangler.
  const auto* variable = dyn_cast_or_null<clang::VarDecl>(find(symbol));
  if (variable == nullptr) return std::nullopt;
  return part_of({&variable->getASTContext()}, variable->getType(), variable->getNameAsString());
}

std::optional<IndexLimit> SourceFacts::index_limit(llvm::StringRef function) {
  const clang::NamedDecl* method = find(function);
  if (method == nullptr || !is_bounded_subscript(method)) return std::nullopt;
  const auto* record = dyn_cast<clang::ClassTemplateSpecializationDecl>(method->getDeclContext());
  if (record == nullptr) return std::nullopt;
  const llvm::APSInt extent = record->getTemplateArgs()[1].getAsIntegral();
  return extent.isAllOnes() ? IndexLimit{} : IndexLimit{extent.getZExtValue()};
}

}  // namespace lambdajit::plugin
