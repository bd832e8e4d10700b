// Calls of vector maths functions, and a loop over the live lanes for whatever has no vector form.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include "runtime/compile/vectorise/group.hpp"
#include "runtime/compile/vectorise/vector_maths.hpp"

namespace lambdajit::vectorise {
namespace {

using llvm::Value;

// A number for each lane, in memory.
class LaneArray {
 public:
  LaneArray(Group& group, llvm::Type* type) : group_(group), type_(type), stored_type_(type) {
    // In memory, a vector of other integers is packed bit by bit.
    if (type->isIntegerTy())
      stored_type_ = group.builder.getIntNTy(std::bit_ceil(std::max(type->getIntegerBitWidth(), 8U)));
    array_ = group.variable(llvm::ArrayType::get(group.widened(stored_type_), group.width.vectors));
  }

  // These take one number and its lane, or a vector and its first lane.
  void store(Value* lane, Value* value) const {
    llvm::Type* type = value->getType()->isVectorTy() ? group_.widened(stored_type_) : stored_type_;
    group_.builder.CreateStore(group_.builder.CreateZExt(value, type), place(lane));
  }
  Value* load(Value* lane, bool as_vector) const {
    Value* value =
        group_.builder.CreateLoad(as_vector ? group_.widened(stored_type_) : stored_type_, place(lane));
    return group_.builder.CreateTrunc(value, as_vector ? group_.widened(type_) : type_);
  }

 private:
  Value* place(Value* lane) const { return group_.builder.CreateInBoundsGEP(stored_type_, array_, lane); }

  Group& group_;
  llvm::Type* type_;
  llvm::Type* stored_type_;
  llvm::AllocaInst* array_;
};

// The same for a value that may have members.
class LaneValues {
 public:
  LaneValues(Group& group, llvm::Type* type)
      : group_(group), type_(type), is_composite_(!members_of(type).empty()) {
    for (llvm::Type* member : members_of(type)) arrays_.emplace_back(group, member);
    if (!is_composite_) arrays_.emplace_back(group, type);
  }

  void store(Value* lane, Value* value) const {
    for (const auto [m, array] : llvm::enumerate(arrays_))
      array.store(lane, is_composite_ ? group_.member(value, m) : value);
  }

  Value* load(Value* lane, bool as_vector) const {
    if (!is_composite_) return arrays_[0].load(lane, as_vector);
    Value* whole = llvm::PoisonValue::get(as_vector ? group_.widened(type_) : type_);
    for (const auto [m, array] : llvm::enumerate(arrays_)) {
      Value* member = array.load(lane, as_vector);
      whole = whole->getType()->isVectorTy() ? group_.builder.CreateInsertElement(whole, member, m)
                                             : group_.builder.CreateInsertValue(whole, member, m);
    }
    return whole;
  }

 private:
  Group& group_;
  llvm::Type* type_;
  bool is_composite_;
  std::vector<LaneArray> arrays_;
};

void for_each_live_lane(Group& group, llvm::function_ref<void(Value*)> run) {
  llvm::IRBuilder<>& builder = group.builder;
  llvm::Type* bits = builder.getIntNTy(group.width.total());
  Value* live = builder.CreateBitCast(
      group.width.vectors > 1 ? llvm::concatenateVectors(builder, group.live) : group.live[0], bits);
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* body = group.block("lane");
  llvm::BasicBlock* after = group.block("lanes_done");
  builder.CreateCondBr(builder.CreateIsNotNull(live), body, after);

  builder.SetInsertPoint(body);
  llvm::PHINode* left = builder.CreatePHI(bits, 2);
  Value* lane = builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, builder.getTrue());
  run(builder.CreateZExtOrTrunc(lane, builder.getInt64Ty()));
  Value* rest = builder.CreateAnd(left, builder.CreateSub(left, llvm::ConstantInt::get(bits, 1)));
  left->addIncoming(live, before);
  left->addIncoming(rest, body);
  builder.CreateCondBr(builder.CreateIsNotNull(rest), body, after);
  builder.SetInsertPoint(after);
}

}  // namespace

Vectors run_by_lane(Group& group, llvm::Instruction& instruction) {
  const auto first_lane = [&](unsigned k) { return group.builder.getInt64(k * group.width.lanes); };
  std::vector<std::optional<LaneValues>> operands(instruction.getNumOperands());
  for (const auto [operand, values] : llvm::zip(instruction.operands(), operands)) {
    if (group.shape_of(operand).is_uniform()) continue;
    values.emplace(group, operand->getType());
    for (unsigned k = 0; k < group.width.vectors; ++k)
      values->store(first_lane(k), group.vector_of(operand, k));
  }
  std::optional<LaneValues> results;
  if (!instruction.use_empty()) results.emplace(group, instruction.getType());

  for_each_live_lane(group, [&](Value* lane) {
    llvm::Instruction* copy = instruction.clone();
    for (const auto [operand, values] : llvm::zip(copy->operands(), operands))
      operand.set(values ? values->load(lane, false) : group.base_of(operand));
    group.builder.Insert(copy);
    if (results) results->store(lane, copy);
  });
  return results ? group.each([&](unsigned k) { return results->load(first_lane(k), true); }) : Vectors();
}

Vectors widen_maths_call(Group& group, llvm::CallInst& call) {
  llvm::IRBuilder<>& builder = group.builder;
  const unsigned bits = call.getType()->getScalarSizeInBits();
  const unsigned lanes = std::min(group.width.lanes, group.target.register_bits / bits);
  llvm::Type* type = llvm::FixedVectorType::get(call.getType(), lanes);
  llvm::FunctionCallee function = call.getModule()->getOrInsertFunction(
      vector_maths_symbol(call.getCalledFunction()->getName(), call.arg_size(), lanes, lanes * bits),
      llvm::FunctionType::get(type, llvm::SmallVector<llvm::Type*, 2>(call.arg_size(), type), false));
  auto* declaration = llvm::cast<llvm::Function>(function.getCallee());
  declaration->setDoesNotAccessMemory();
  declaration->setDoesNotThrow();
  declaration->setWillReturn();

  return group.each([&](unsigned k) {
    Vectors pieces;
    for (unsigned first = 0; first < group.width.lanes; first += lanes) {
      Vectors arguments;
      for (Value* argument : call.args()) {
        // What a dead lane holds could send the function down its slow path.
        Value* tame = builder.CreateSelect(group.live[k], group.vector_of(argument, k),
                                           llvm::ConstantFP::get(group.widened(call.getType()), 0.5));
        arguments.push_back(builder.CreateShuffleVector(tame, llvm::createSequentialMask(first, lanes, 0)));
      }
      pieces.push_back(builder.CreateCall(function, arguments));
    }
    return pieces.size() > 1 ? llvm::concatenateVectors(builder, pieces) : pieces[0];
  });
}

}  // namespace lambdajit::vectorise
