// Slots and tables. What a call reads at fixed addresses is read once by the runtime; the code gets it as
// a constant, or from a private array that no store can alias.
#include <llvm/IR/InstIterator.h>

#include "runtime/compile/analysis/effects.hpp"
#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

llvm::Value* constant_for(llvm::Instruction& marker, const Slot& slot, std::uint64_t value) {
  llvm::IRBuilder<> builder(&marker);
  if (slot.relative_to != absent) {
    llvm::Value* begin = load_slot(*marker.getFunction(), slot.relative_to, builder.getPtrTy());
    llvm::Value* end = builder.CreatePtrAdd(begin, builder.getInt64(value));
    if (marker.getType()->isPointerTy()) return end;
    return builder.CreateBitCast(builder.CreatePtrToInt(end, builder.getInt64Ty()), marker.getType());
  }
  const unsigned bits = marker.getDataLayout().getTypeSizeInBits(marker.getType());
  return builder.CreateBitCast(builder.getIntN(bits, value), marker.getType());
}

}  // namespace

void add_slots_parameter(llvm::Module& kernel, Analysis& analysis) {
  for (llvm::Function* old : element_functions(kernel)) {
    llvm::SmallVector<llvm::Type*> parameters(old->getFunctionType()->params());
    parameters.push_back(llvm::PointerType::getUnqual(kernel.getContext()));
    auto* function = llvm::Function::Create(llvm::FunctionType::get(old->getReturnType(), parameters, false),
                                            llvm::GlobalValue::ExternalLinkage, "", kernel);
    function->takeName(old);
    // What was inferred of the old body and its parameters need not hold for the new.
    for (const llvm::Attribute& attribute : old->getAttributes().getFnAttrs()) {
      if (attribute.isStringAttribute()) function->addFnAttr(attribute);
    }
    function->addFnAttr(llvm::Attribute::AlwaysInline);
    function->splice(function->begin(), old);
    for (auto [from, to] : llvm::zip(old->args(), function->args())) from.replaceAllUsesWith(&to);
    for (PointerUse& pointer : analysis.pointers) {
      for (auto& [origin, base] : pointer.bases) {
        if (origin == old->getArg(arguments_parameter)) origin = function->getArg(arguments_parameter);
      }
    }
    old->eraseFromParent();
  }
}

llvm::Function* add_element_function(llvm::Module& kernel, llvm::StringRef role) {
  const llvm::Function* step = kernel.getFunction(format::step);
  auto* function =
      llvm::Function::Create(step->getFunctionType(), llvm::GlobalValue::ExternalLinkage, role, kernel);
  function->copyAttributesFrom(step);
  llvm::ReturnInst::Create(kernel.getContext(), llvm::BasicBlock::Create(kernel.getContext(), "", function));
  return function;
}

llvm::Value* load_slot(llvm::Function& function, std::uint32_t index, llvm::Type* type) {
  llvm::IRBuilder<> builder(&function.getEntryBlock().front());
  llvm::Value* address =
      builder.CreateConstInBoundsGEP1_32(builder.getInt64Ty(), function.getArg(slots_parameter), index);
  llvm::LoadInst* value = builder.CreateAlignedLoad(type, address, llvm::Align(8));
  value->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(function.getContext(), {}));
  return value;
}

// Only the address of the load changes, so a pointer that is stored or compared stays the program's own.
void embed_tables(llvm::Module& kernel, Analysis& analysis, const Variant& variant) {
  for (const Variant::ConstantTable& table : variant.tables) {
    llvm::Constant* bytes = llvm::ConstantDataArray::getString(kernel.getContext(), table.bytes, false);
    auto* copy = new llvm::GlobalVariable(kernel, bytes->getType(), /*isConstant=*/!table.takes_all,
                                          llvm::GlobalValue::PrivateLinkage, bytes, "table");
    copy->setAlignment(llvm::Align(64));
    std::erase_if(analysis.pointers, [&](const PointerUse& pointer) {
      if (!(pointer.is_table || table.takes_all) || pointer.bases.front().second != table.base) return false;
      auto* access = llvm::cast<llvm::Instruction>(pointer.use->getUser());
      llvm::IRBuilder<> builder(access);
      llvm::Value* offset =
          builder.CreatePtrDiff(builder.getInt8Ty(), pointer.use->get(), pointer.bases.front().first);
      pointer.use->set(builder.CreatePtrAdd(copy, builder.CreateSub(offset, builder.getInt64(table.offset))));
      if (!table.takes_all) llvm::setLoadStoreAlignment(access, llvm::Align(1));
      return true;
    });
  }
}

void substitute_slots(llvm::Module& kernel, const Summary& summary, const Variant& variant) {
  for (llvm::Function* function : element_functions(kernel)) {
    for (llvm::Instruction& marker : llvm::make_early_inc_range(llvm::instructions(*function))) {
      const std::uint32_t index = marked_slot(marker);
      if (index == absent) continue;
      const auto constant = std::ranges::find(variant.constants, index, &Variant::Constant::slot);
      marker.replaceAllUsesWith(constant != variant.constants.end()
                                    ? constant_for(marker, summary.slots[index], constant->value)
                                    : load_slot(*function, index, marker.getType()));
      marker.eraseFromParent();
    }
    if (variant.mode.stable == Stable::all && !variant.mode.keeps_effects) drop_effects(*function);
  }
}

}  // namespace lambdajit
