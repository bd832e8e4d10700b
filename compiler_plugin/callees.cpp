// The bitcode stays unoptimised, which costs the build little: the runtime prepares only what it needs.
#include "callees.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "file_variables.hpp"
#include "runtime/model/bitcode_format.hpp"
#include "stages.hpp"

namespace lambdajit::plugin {
namespace {

// Unoptimised, and with all that it calls.
constexpr unsigned most_instructions = 4000;
constexpr const char* table_name = "lambdajit.callee_addresses";
constexpr const char* late_names = "lambdajit.late";

// What one body has and calls.
struct Body {
  unsigned size = 0;
  bool is_hopeless = false;
  llvm::SmallSetVector<llvm::Function*, 8> callees;
};

// A function that allocates, runs algorithms or needs its own instructions gains nothing from being inlined.
bool is_hopeless(const llvm::Function& callee) {
  const auto is_prefix = [&](llvm::StringRef prefix) { return callee.getName().starts_with(prefix); };
  return callee.isTargetIntrinsic() ||
         llvm::any_of(std::array{"_Znw", "_Zna", "_Zdl", "_Zda", "lambdajit_", "_ZNSo", "_ZStls"}, is_prefix);
}

class Chooser {
 public:
  bool wants(llvm::Function& function) {
    const llvm::StringRef name = function.getName();
    if (function.isDeclarationForLinker() || function.isInterposable() || function.isVarArg() ||
        function.doesNotReturn() || function.hasSection() || name == "main" ||
        name.starts_with("lambdajit.own_copy") || name.contains("N9lambdajit6detail") ||
        name.contains("NK9lambdajit6detail")) {
      return false;
    }
    if (function.isDiscardableIfUnused() && !function.hasAddressTaken()) return false;
    llvm::SmallSetVector<llvm::Function*, 32> reached;
    reached.insert(&function);
    unsigned size = 0;
    for (std::size_t k = 0; k < reached.size(); ++k) {
      const Body& body = body_of(*reached[k]);
      size += body.size;
      if (body.is_hopeless || size > most_instructions) return false;
      reached.insert_range(body.callees);
    }
    return true;
  }

 private:
  const Body& body_of(llvm::Function& function) {
    const auto [entry, added] = bodies_.try_emplace(&function);
    if (!added) return entry->second;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      ++entry->second.size;
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (callee == nullptr || callee->doesNotReturn()) continue;
      entry->second.is_hopeless = entry->second.is_hopeless || is_hopeless(*callee);
      if (!callee->isDeclaration()) entry->second.callees.insert(callee);
    }
    return entry->second;
  }

  llvm::DenseMap<llvm::Function*, Body> bodies_;
};

void add_name(llvm::Module& module, const char* list, llvm::StringRef name) {
  llvm::LLVMContext& context = module.getContext();
  module.getOrInsertNamedMetadata(list)->addOperand(
      llvm::MDNode::get(context, llvm::MDString::get(context, name)));
}

llvm::Constant* array_of(llvm::Module& program, llvm::ArrayRef<llvm::Constant*> pointers) {
  return llvm::ConstantArray::get(
      llvm::ArrayType::get(llvm::PointerType::getUnqual(program.getContext()), pointers.size()), pointers);
}

// Naming what the file defines keeps the optimiser from changing or dropping it.
llvm::GlobalVariable* add_address_table(llvm::Module& program, llvm::Module& callees) {
  std::vector<llvm::Constant*> table;
  for (llvm::GlobalObject& symbol : callees.global_objects()) {
    const auto* function = llvm::dyn_cast<llvm::Function>(&symbol);
    if (!symbol.isDeclarationForLinker() || symbol.isThreadLocal() ||
        (function != nullptr && function->isIntrinsic()))
      continue;
    const bool is_only_inlined = function != nullptr && !function->isDeclaration() &&
                                 !function->hasAddressTaken() &&
                                 !function->hasFnAttribute(format::preemptible);
    if (is_only_inlined) continue;
    llvm::GlobalValue* own = program.getNamedValue(symbol.getName());
    add_name(callees, format::addresses, symbol.getName());
    add_name(program, late_names, own->isDeclarationForLinker() ? symbol.getName() : "");
    table.push_back(own->isDeclarationForLinker() ? llvm::Constant::getNullValue(own->getType())
                                                  : &stand_in_for(*own));
  }
  llvm::Constant* contents = array_of(program, table);
  return new llvm::GlobalVariable(program, contents->getType(), true, llvm::GlobalValue::PrivateLinkage,
                                  contents, table_name);
}

// This file's own definition, even where another library's takes its name.
llvm::Constant* address_of_body(llvm::Function& function) {
  if (!function.hasExternalLinkage() || function.isDSOLocal()) return &function;
  return llvm::GlobalAlias::create(llvm::GlobalValue::PrivateLinkage, "lambdajit.body", &function);
}

// The runtime finds notes through the program headers, so nothing has to run at start-up.
void add_note(llvm::Module& program, llvm::Constant* record) {
  llvm::IRBuilder<> builder(program.getContext());
  llvm::Constant* owner = llvm::ConstantDataArray::getString(program.getContext(), format::note_owner);
  llvm::Type* word = builder.getInt32Ty();
  auto* type = llvm::StructType::get(word, word, word, owner->getType(), word);
  auto* note = new llvm::GlobalVariable(program, type, true, llvm::GlobalValue::PrivateLinkage, nullptr,
                                        "lambdajit.note");
  const auto number = [&](llvm::Constant* pointer) {
    return llvm::ConstantExpr::getPtrToInt(pointer, builder.getInt64Ty());
  };
  note->setInitializer(llvm::ConstantStruct::get(
      type, builder.getInt32(sizeof format::note_owner), builder.getInt32(4),
      builder.getInt32(format::callees_note), owner,
      llvm::ConstantExpr::getTrunc(llvm::ConstantExpr::getSub(number(record), number(note)), word)));
  note->setSection(".note.lambdajit");
  note->setAlignment(llvm::Align(4));
  llvm::appendToCompilerUsed(program, note);
}

}  // namespace

bool embed_callees(llvm::Module& program, SourceFacts& facts, llvm::OptimizationLevel level) {
  Chooser chooser;
  std::vector<llvm::Function*> chosen;
  for (llvm::Function& function : program) {
    if (chooser.wants(function)) chosen.push_back(&function);
  }
  if (chosen.empty()) return false;
  const std::unique_ptr<llvm::Module> callees = extract_callees(program, chosen);
  assume_index_bounds(*callees, facts);

  std::vector<llvm::Constant*> bodies;
  for (llvm::Function* function : chosen) {
    if (callees->getFunction(function->getName())->isDeclaration()) continue;
    add_name(*callees, format::callees, function->getName());
    bodies.push_back(address_of_body(*function));
  }
  llvm::GlobalVariable* table = add_address_table(program, *callees);

  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::WriteBitcodeToFile(*callees, stream);
  llvm::SmallVector<std::uint8_t> packed;
  llvm::compression::zstd::compress(llvm::arrayRefFromStringRef(bytes), packed);

  llvm::IRBuilder<> builder(program.getContext());
  llvm::Constant* record = llvm::ConstantStruct::getAnon(  // A `format::Callees`.
      {add_constant(program, array_of(program, bodies), "lambdajit.callee_bodies"),
       builder.getInt64(bodies.size()), table, builder.getInt64(table->getValueType()->getArrayNumElements()),
       add_constant(program, llvm::ConstantDataArray::get(program.getContext(), packed),
                    "lambdajit.callee_bitcode"),
       builder.getInt64(packed.size()), builder.getInt64(bytes.size()),
       builder.getInt64(llvm::xxh3_64bits(packed)), builder.getInt32(level.getSpeedupLevel()),
       builder.getInt32(level.getSizeLevel())});
  add_note(program, add_constant(program, record, "lambdajit.callees"));
  return true;
}

bool complete_callees(llvm::Module& program) {
  llvm::NamedMDNode* names = program.getNamedMetadata(late_names);
  llvm::GlobalVariable* table = program.getNamedGlobal(table_name);
  if (names == nullptr || table == nullptr) return false;
  std::vector<llvm::Constant*> entries;
  for (const auto [k, name] : llvm::enumerate(names->operands())) {
    llvm::GlobalValue* symbol =
        program.getNamedValue(llvm::cast<llvm::MDString>(name->getOperand(0))->getString());
    const bool is_used = symbol != nullptr && symbol->isDeclaration() && symbol->isConstantUsed();
    entries.push_back(is_used ? symbol : table->getInitializer()->getAggregateElement(k));
  }
  table->setInitializer(array_of(program, entries));
  names->eraseFromParent();
  return true;
}

}  // namespace lambdajit::plugin
