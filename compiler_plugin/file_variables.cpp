#include "file_variables.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/GlobalStatus.h>

namespace lambdajit::plugin {
namespace {

constexpr llvm::StringLiteral stand_in_prefix = "lambdajit.stand_in.";
constexpr const char* pins_name = "lambdajit.pins";

bool is_file_variable(const llvm::GlobalValue& symbol) {
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&symbol);
  return variable != nullptr && variable->hasLocalLinkage() && !variable->isConstant();
}

// Null if it is no stand-in.
llvm::GlobalVariable* variable_behind(llvm::GlobalVariable& stand_in) {
  llvm::StringRef name = stand_in.getName();
  return name.consume_front(stand_in_prefix) ? stand_in.getParent()->getNamedGlobal(name) : nullptr;
}

}  // namespace

bool make_unwritten_variables_constant(llvm::Module& program) {
  bool has_changed = false;
  for (llvm::GlobalVariable& variable : program.globals()) {
    llvm::GlobalStatus uses;
    if (!is_file_variable(variable) || !variable.hasDefinitiveInitializer() || variable.isThreadLocal() ||
        variable.hasSection() || llvm::GlobalStatus::analyzeGlobal(&variable, uses) || !uses.IsLoaded ||
        uses.StoredType != llvm::GlobalStatus::NotStored || uses.Ordering != llvm::AtomicOrdering::NotAtomic)
      continue;
    variable.setConstant(true);
    has_changed = true;
  }
  return has_changed;
}

llvm::GlobalValue& stand_in_for(llvm::GlobalValue& symbol) {
  if (!is_file_variable(symbol)) return symbol;
  llvm::Module& program = *symbol.getParent();
  const std::string name = (stand_in_prefix + symbol.getName()).str();
  return *program.getOrInsertGlobal(name, symbol.getValueType(), [&] {
    return new llvm::GlobalVariable(program, symbol.getValueType(), /*isConstant=*/false,
                                    llvm::GlobalValue::ExternalLinkage, nullptr, name, nullptr,
                                    symbol.getThreadLocalMode(), symbol.getAddressSpace());
  });
}

// A volatile load does that, and yet does not let the address escape. Nothing calls the function.
void pin_variables(llvm::Module& program) {
  llvm::IRBuilder<> builder(program.getContext());
  for (llvm::GlobalVariable& stand_in : program.globals()) {
    llvm::GlobalVariable* variable = variable_behind(stand_in);
    if (variable == nullptr) continue;
    if (builder.GetInsertBlock() == nullptr) {
      auto* pins = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), false),
                                          llvm::GlobalValue::ExternalLinkage, pins_name, program);
      pins->addFnAttr(llvm::Attribute::OptimizeNone);
      pins->addFnAttr(llvm::Attribute::NoInline);
      builder.SetInsertPoint(llvm::BasicBlock::Create(program.getContext(), "", pins));
      builder.SetInsertPoint(builder.CreateRetVoid());
    }
    llvm::Value* address = variable;
    if (variable->isThreadLocal()) address = builder.CreateThreadLocalAddress(variable);
    builder.CreateLoad(builder.getInt8Ty(), address, /*isVolatile=*/true);
  }
}

bool replace_stand_ins(llvm::Module& program, llvm::FunctionAnalysisManager& analyses) {
  llvm::Function* pins = program.getFunction(pins_name);
  if (pins == nullptr) return false;
  for (llvm::GlobalVariable& stand_in : llvm::make_early_inc_range(program.globals())) {
    if (llvm::GlobalVariable* variable = variable_behind(stand_in)) {
      stand_in.replaceAllUsesWith(variable);
      stand_in.eraseFromParent();
    }
  }
  analyses.clear(*pins, pins_name);
  pins->eraseFromParent();
  return true;
}

}  // namespace lambdajit::plugin
