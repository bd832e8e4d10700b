#include "runtime/compile/vectorise/group.hpp"

#include <llvm/IR/MDBuilder.h>

namespace lambdajit::vectorise {

using llvm::Value;

Group::Group(llvm::Function& program, const Uniformity& uniformity, const VectorUnit& target, Width width)
    : uniformity(uniformity), target(target), width(width), builder(program.getContext()), program_(program) {
  entry_ = block("lanes");
  builder.SetInsertPoint(entry_);
  live = every_lane();
  values_[lane_of(program)] = {.base = builder.getInt32(0), .vectors = each([&](unsigned k) {
                                                              return steps(builder.getInt32Ty(), k, 1);
                                                            })};
  values_[lane_count_of(program)].base = builder.getInt32(width.total());
}

Value* Group::base_of(Value* value) const {
  const auto known = values_.find(value);
  return known != values_.end() ? known->second.base : value;
}

Value* Group::holds_for(const Value* value) {
  return shape_of(value).kind == Shape::guessed ? values_.at(value).holds : builder.getTrue();
}

Value* Group::vector_of(Value* value, unsigned k) {
  if (!shape_of(value).is_uniform()) return values_.at(value).vectors[k];
  Value* scalar = base_of(value);
  const std::size_t members = members_of(value->getType()).size();
  if (members == 0) return builder.CreateVectorSplat(width.lanes, scalar);
  Value* composite = llvm::PoisonValue::get(widened(value->getType()));
  for (unsigned m = 0; m < members; ++m)
    composite =
        builder.CreateInsertValue(composite, builder.CreateVectorSplat(width.lanes, member(scalar, m)), m);
  return composite;
}

llvm::Type* Group::widened(llvm::Type* type) const {
  llvm::SmallVector<llvm::Type*, 4> members = members_of(type);
  if (members.empty()) return llvm::FixedVectorType::get(type, width.lanes);
  for (llvm::Type*& part : members) part = widened(part);
  return llvm::StructType::get(type->getContext(), members);
}

llvm::Constant* Group::steps(llvm::Type* integer, unsigned k, std::int64_t stride) const {
  llvm::SmallVector<llvm::Constant*, 16> numbers;
  for (unsigned lane = k * width.lanes; lane < (k + 1) * width.lanes; ++lane)
    numbers.push_back(llvm::ConstantInt::getSigned(integer, stride * lane, /*ImplicitTrunc=*/true));
  return llvm::ConstantVector::get(numbers);
}

Value* Group::member(Value* composite, unsigned index) {
  return composite->getType()->isVectorTy() ? builder.CreateExtractElement(composite, index)
                                            : builder.CreateExtractValue(composite, index);
}

Value* Group::blend(Value* mask, Value* chosen, Value* other) {
  if (!chosen->getType()->isStructTy()) return builder.CreateSelect(mask, chosen, other);
  Value* composite = other;
  for (unsigned m = 0; m < chosen->getType()->getStructNumElements(); ++m) {
    Value* from_chosen = member(chosen, m);
    composite = builder.CreateInsertValue(composite, blend(mask, from_chosen, member(other, m)), m);
  }
  return composite;
}

Value* Group::any(const Vectors& mask) {
  return builder.CreateIsNotNull(
      builder.CreateBitCast(builder.CreateOr(mask), builder.getIntNTy(width.lanes)));
}

Value* Group::all(const Vectors& mask) {
  llvm::Type* bits = builder.getIntNTy(width.lanes);
  return builder.CreateICmpEQ(builder.CreateBitCast(builder.CreateAnd(mask), bits),
                              llvm::Constant::getAllOnesValue(bits));
}

Vectors Group::every_lane() const {
  return Vectors(width.vectors,
                 llvm::ConstantInt::getTrue(widened(llvm::Type::getInt1Ty(program_.getContext()))));
}

llvm::AllocaInst* Group::variable(llvm::Type* type) {
  return llvm::IRBuilder<>(entry_, entry_->begin()).CreateAlloca(type);
}

llvm::BasicBlock* Group::block(const llvm::Twine& name) {
  return llvm::BasicBlock::Create(program_.getContext(), name, &program_);
}

Vectors Group::either(Value* condition, llvm::function_ref<Vectors()> likely,
                      llvm::function_ref<Vectors()> otherwise) {
  if (auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition))
    return known->isOne() ? likely() : otherwise();
  llvm::BasicBlock* ways[] = {block("likely"), block("otherwise")};
  llvm::BasicBlock* merged = block("merged");
  builder.CreateCondBr(builder.CreateFreeze(condition), ways[0], ways[1],
                       llvm::MDBuilder(program_.getContext()).createLikelyBranchWeights());
  Vectors results[2];
  for (int way = 0; way < 2; ++way) {
    builder.SetInsertPoint(ways[way]);
    results[way] = way == 0 ? likely() : otherwise();
    ways[way] = builder.CreateBr(merged)->getParent();
  }
  builder.SetInsertPoint(merged);
  Vectors phis;
  for (unsigned k = 0; k < results[0].size(); ++k) {
    llvm::PHINode* phi = builder.CreatePHI(results[0][k]->getType(), 2);
    for (int way = 0; way < 2; ++way) phi->addIncoming(results[way][k], ways[way]);
    phis.push_back(phi);
  }
  return phis;
}

}  // namespace lambdajit::vectorise
