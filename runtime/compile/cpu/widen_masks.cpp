// LLVM keeps a mask that outlives its block in the narrowest register that holds it, and so packs and unpacks
// it each time round a loop. This keeps it as comparisons make it and blends take it: all ones, or zeros.
#include "runtime/compile/cpu/widen_masks.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace lambdajit::cpu {
namespace {

using namespace llvm::PatternMatch;
using llvm::Instruction;
using llvm::isa;
using llvm::Value;

bool combines_masks(const Instruction& instruction) {
  return instruction.isBitwiseLogicOp() ||
         isa<llvm::PHINode, llvm::SelectInst, llvm::FreezeInst>(instruction);
}

class Widener {
 public:
  explicit Widener(unsigned register_bits) : register_bits_(register_bits) {}

  bool is_mask(const Value* value) const {
    const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
    return type != nullptr && type->getElementType()->isIntegerTy(1) &&
           llvm::is_contained({register_bits_ / 32, register_bits_ / 64}, type->getNumElements());
  }

  Value* wide(Value* mask) {
    if (Value* known = wide_.lookup(mask)) return known;
    auto* narrow = llvm::cast<llvm::FixedVectorType>(mask->getType());
    llvm::Type* type = narrow->getWithNewBitWidth(register_bits_ / narrow->getNumElements());
    auto* made = llvm::dyn_cast<Instruction>(mask);
    if (made == nullptr) return llvm::IRBuilder<>(mask->getContext()).CreateSExt(mask, type);
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(made)) {
      auto* twin = llvm::PHINode::Create(type, phi->getNumIncomingValues(), "", phi->getIterator());
      wide_[mask] = twin;
      for (const auto [value, from] : llvm::zip(phi->incoming_values(), phi->blocks()))
        twin->addIncoming(wide(value), from);
      return twin;
    }
    llvm::SmallVector<Value*, 3> operands;
    for (Value* operand : made->operands()) {
      if (combines_masks(*made)) operands.push_back(is_mask(operand) ? wide(operand) : operand);
    }
    if (Value* known = wide_.lookup(mask)) return known;  // By way of a loop.
    llvm::IRBuilder<> builder(made->getNextNode());
    return wide_[mask] =
               !combines_masks(*made) ? builder.CreateSExt(mask, type)
               : made->isBitwiseLogicOp()
                   ? builder.CreateBinOp(Instruction::BinaryOps(made->getOpcode()), operands[0], operands[1])
               : isa<llvm::FreezeInst>(made)   ? builder.CreateFreeze(operands[0])
               : !is_mask(made->getOperand(0)) ? builder.CreateSelect(operands[0], operands[1], operands[2])
                                               : choose(builder, operands);
  }

 private:
  // An arm that is not chosen may be poison.
  static Value* choose(llvm::IRBuilder<>& builder, llvm::ArrayRef<Value*> operands) {
    if (match(operands[2], m_Zero()))
      return builder.CreateAnd(operands[0], builder.CreateFreeze(operands[1]));
    if (match(operands[1], m_AllOnes()))
      return builder.CreateOr(operands[0], builder.CreateFreeze(operands[2]));
    return builder.CreateSelect(builder.CreateIsNeg(operands[0]), operands[1], operands[2]);
  }

  const unsigned register_bits_;
  llvm::DenseMap<Value*, Value*> wide_;
};

}  // namespace

void widen_masks(llvm::Function& function, unsigned register_bits) {
  Widener widener(register_bits);
  const auto is_mask = [&](const Value& value) { return widener.is_mask(&value); };
  if (llvm::any_of(function.args(), is_mask)) return;
  // Those that pass from block to block, and all that is made of them.
  llvm::SmallSetVector<Instruction*, 32> masks;
  for (Instruction& mask : llvm::instructions(function)) {
    if (is_mask(mask) && (isa<llvm::PHINode>(mask) || mask.isUsedOutsideOfBlock(mask.getParent())))
      masks.insert(&mask);
  }
  llvm::SmallVector<llvm::Use*> uses;
  for (std::size_t k = 0; k < masks.size(); ++k) {
    for (llvm::Use& use : masks[k]->uses()) {
      auto* user = llvm::cast<Instruction>(use.getUser());
      if (is_mask(*user) && combines_masks(*user)) {
        masks.insert(user);
      } else if (combines_masks(*masks[k]) || user->getParent() != masks[k]->getParent()) {
        uses.push_back(&use);
      }
    }
  }
  for (llvm::Use* use : uses) {
    Value* wide = widener.wide(use->get());
    use->set(llvm::IRBuilder<>(llvm::cast<Instruction>(use->getUser())).CreateIsNeg(wide));
  }
  masks.remove_if([](Instruction* mask) { return !combines_masks(*mask); });
  for (Instruction* mask : masks) mask->replaceAllUsesWith(llvm::PoisonValue::get(mask->getType()));
  for (Instruction* mask : masks) mask->eraseFromParent();
}

}  // namespace lambdajit::cpu
