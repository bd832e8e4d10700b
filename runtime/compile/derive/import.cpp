#include "runtime/compile/derive/import.hpp"

#include <dlfcn.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/Compression.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/prepare/prepare.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

constexpr llvm::StringLiteral body_prefix = "lambdajit.body.";

llvm::OptimizationLevel level_of(const Callee& callee) {
  using Level = llvm::OptimizationLevel;
  if (callee.size_level != 0) return callee.size_level == 1 ? Level::Os : Level::Oz;
  return std::array{Level::O0, Level::O1, Level::O2, Level::O3}[callee.speed_level];
}

llvm::Expected<std::unique_ptr<llvm::Module>> unpack(const Callee& callee, llvm::LLVMContext& context) {
  llvm::SmallVector<std::uint8_t> bytes;
  if (llvm::Error error = llvm::compression::zstd::decompress(callee.compressed, bytes, callee.size))
    return error;
  return llvm::parseBitcodeFile({llvm::toStringRef(bytes), "callees"}, context);
}

// A copy becomes the file's only external function, so the original keeps its address.
llvm::Function* single_out(llvm::Module& file, std::size_t index) {
  const llvm::MDNode* entry = file.getNamedMetadata(format::callees)->getOperand(index);
  const llvm::StringRef name = llvm::cast<llvm::MDString>(entry->getOperand(0))->getString();
  llvm::ValueToValueMapTy unused;
  llvm::Function* body = llvm::CloneFunction(file.getFunction(name), unused);
  body->setName(body_prefix + name);
  body->setLinkage(llvm::GlobalValue::ExternalLinkage);
  body->removeFnAttr(format::preemptible);
  remove_unused(file);
  return body;
}

}  // namespace

Importer::Importer(llvm::Module& kernel, std::vector<const void*>& addresses)
    : kernel_(kernel), addresses_(addresses) {
  for (const llvm::StringRef name : address_names(kernel)) names_.push_back(name.str());
}

std::string Importer::name_for(const void* address, llvm::StringRef wish) {
  if (const auto known = llvm::find(addresses_, address); known != addresses_.end())
    return names_[known - addresses_.begin()];
  std::string name = wish.str();
  if (llvm::is_contained(names_, name) || kernel_.getNamedValue(name) != nullptr)
    name += clash_suffix + std::to_string(names_.size());
  addresses_.push_back(address);
  names_.push_back(name);
  llvm::LLVMContext& context = kernel_.getContext();
  kernel_.getOrInsertNamedMetadata(format::addresses)
      ->addOperand(llvm::MDNode::get(context, llvm::MDString::get(context, name)));
  return name;
}

llvm::Expected<llvm::Function*> Importer::import(const Callee& callee) {
  auto unpacked = unpack(callee, kernel_.getContext());
  if (!unpacked) return unpacked.takeError();
  llvm::Module& file = **unpacked;
  llvm::Function* body = single_out(file, callee.index);
  llvm::StringMap<const void*> addresses;  // Null for what the program has no address of.
  for (const llvm::GlobalObject& symbol : file.global_objects()) addresses[symbol.getName()] = nullptr;
  for (const auto [name, address] : llvm::zip(address_names(file), callee.addresses))
    addresses[name] = address;
  if (llvm::Error declined = prepare(file, level_of(callee),
                                     kernel_.getFunction(format::step)->hasFnAttribute(format::orders_errno)))
    return declined;

  llvm::SmallVector<std::pair<llvm::GlobalObject*, std::string>> renamed;
  for (llvm::GlobalObject& symbol : file.global_objects()) {
    const llvm::StringRef name = symbol.getName();
    if (!symbol.isDeclarationForLinker() || name.starts_with("llvm.") ||
        name.starts_with(format::multiply_add))
      continue;
    const auto* function = llvm::dyn_cast<llvm::Function>(&symbol);
    const void* address = addresses.lookup(name);
    // The optimiser brings in library functions, and turns others into instructions.
    if (address == nullptr && function != nullptr &&
        (!addresses.contains(name) || function->hasFnAttribute(format::maths))) {
      address = dlsym(RTLD_DEFAULT, name.str().c_str());
    }
    if (address == nullptr) return llvm::createStringError("the program has no address for `" + name + "`");
    renamed.emplace_back(&symbol, name_for(address, name));
  }
  for (auto& [symbol, name] : renamed) symbol->setName("");
  for (auto& [symbol, name] : renamed) {
    if (llvm::GlobalValue* same = file.getNamedValue(name)) {
      symbol->replaceAllUsesWith(same);
      symbol->eraseFromParent();
    } else {
      symbol->setName(name);
    }
  }
  for (const char* list : {format::addresses, format::callees})
    file.getOrInsertNamedMetadata(list)->eraseFromParent();

  const std::string name = body->getName().str();
  if (llvm::Linker::linkModules(kernel_, std::move(*unpacked)))
    return llvm::createStringError("it does not link");
  body = kernel_.getFunction(name);
  body->setLinkage(llvm::GlobalValue::InternalLinkage);
  return body;
}

llvm::Constant* Importer::address_of(const Callee& callee, const llvm::Function& body) {
  const std::string name = name_for(callee.address, body.getName().drop_front(body_prefix.size()));
  return llvm::cast<llvm::Constant>(kernel_.getOrInsertFunction(name, body.getFunctionType()).getCallee());
}

}  // namespace lambdajit
