#include "tests/vectorise/generate.hpp"

#include <llvm/IR/IRBuilder.h>

#include <random>

#include "runtime/compile/cpu/target.hpp"
#include "runtime/compile/vectorise/shape.hpp"

namespace lambdajit::test {
namespace {

using llvm::BasicBlock;
using llvm::Value;

class Generator {
 public:
  Generator(llvm::Module& module, unsigned seed) : module_(module), random_(seed), b_(module.getContext()) {}

  llvm::Function* run() {
    llvm::Type* pointer = b_.getPtrTy();
    function_ = llvm::Function::Create(
        llvm::FunctionType::get(b_.getVoidTy(), {pointer, pointer, word_, word_, word_, word_}, false),
        llvm::GlobalValue::ExternalLinkage, "program", module_);
    b_.SetInsertPoint(block());
    n_ = function_->getArg(3);
    i_ = b_.CreateNSWAdd(function_->getArg(2), function_->getArg(4));
    array_ = b_.CreateAlloca(llvm::ArrayType::get(b_.getInt64Ty(), 4));
    for (Value* start : std::initializer_list<Value*>{n_, number(3), i_, b_.CreateMul(i_, number(7))})
      variables_.push_back(variable(start));
    real_ = variable(b_.CreateSIToFP(i_, b_.getFloatTy()));
    BasicBlock* done = block();
    when(b_.CreateICmpSLT(i_, n_), [&] {
      b_.CreateMemSet(array_, b_.getInt8(1), 32, llvm::Align(8));
      jumps_.push_back(done);
      for (int k = 0; k < 4; ++k) statement(3);
      Value* sum = b_.CreateBitCast(b_.CreateLoad(b_.getFloatTy(), real_), word_);
      for (Value* own : variables_)
        sum = b_.CreateAdd(b_.CreateMul(sum, number(31)), b_.CreateLoad(word_, own));
      b_.CreateStore(sum, at(function_->getArg(1), i_));
    });
    b_.CreateBr(done);
    b_.SetInsertPoint(done);
    b_.CreateRetVoid();
    return function_;
  }

 private:
  unsigned below(unsigned limit) { return random_() % limit; }
  llvm::ConstantInt* number(unsigned value) { return b_.getInt32(value); }
  BasicBlock* block() { return BasicBlock::Create(module_.getContext(), "", function_); }
  Value* at(Value* words, Value* index, bool is_signed = true) {
    return b_.CreateInBoundsGEP(word_, words, b_.CreateIntCast(index, b_.getInt64Ty(), is_signed));
  }
  Value* input(Value* index, bool is_signed = true) {
    return b_.CreateLoad(word_, at(function_->getArg(0), index, is_signed));
  }
  Value* times_n(unsigned factor) { return b_.CreateNSWMul(n_, number(factor)); }
  Value* any_variable() { return variables_[below(variables_.size())]; }
  Value* small(Value* value) { return b_.CreateAnd(value, 7); }

  Value* variable(Value* start) {
    llvm::IRBuilder<> entry(&function_->getEntryBlock(), function_->getEntryBlock().begin());
    Value* made = entry.CreateAlloca(start->getType());
    b_.CreateStore(start, made);
    return made;
  }

  void when(
      Value* condition, const std::function<void()>& then, const std::function<void()>& otherwise = [] {}) {
    BasicBlock* ways[] = {block(), block()};
    BasicBlock* after = block();
    b_.CreateCondBr(condition, ways[0], ways[1]);
    for (BasicBlock* way : ways) {
      b_.SetInsertPoint(way);
      way == ways[0] ? then() : otherwise();
      b_.CreateBr(after);
    }
    b_.SetInsertPoint(after);
  }

  Value* guarded(Value* condition, const std::function<Value*()>& value) {
    Value* result = variable(number(5));
    when(condition, [&] { b_.CreateStore(value(), result); });
    return b_.CreateLoad(word_, result);
  }

  Value* uniform() {
    return counters_.empty() || below(3) == 0 ? b_.CreateAdd(n_, number(below(9)))
                                              : counters_[below(counters_.size())];
  }

  // Numbers side by side, in any order, at a place that is strided, guessed or chosen by the data.
  Value* read_fields() {
    const unsigned size = 1U << below(4);
    const unsigned room = 16 / size;
    const unsigned stride = 1 + below(room);
    Value* element =
        std::array{i_, b_.CreateSub(b_.CreateSub(n_, number(1)), i_), b_.CreateSRem(i_, number(64)),
                   b_.CreateURem(expression(0), n_)}[below(2) * below(4)];
    llvm::Type* type = b_.getIntNTy(8 * size);
    Value* first = b_.CreateGEP(type, function_->getArg(0),
                                b_.CreateSExt(b_.CreateNSWMul(element, number(stride)), b_.getInt64Ty()));
    const unsigned count = 1 + std::max(below(stride), below(stride));
    const unsigned start = below(count);
    Value* sum = number(0);
    for (unsigned k = 0; k < count; ++k) {
      Value* field =
          b_.CreateAlignedLoad(type, b_.CreateConstGEP1_32(type, first, (start + k) % count), llvm::Align(1));
      if (size == 8) field = b_.CreateXor(field, b_.CreateLShr(field, 32));
      sum = b_.CreateAdd(b_.CreateMul(sum, number(5)), b_.CreateZExtOrTrunc(field, word_));
    }
    return sum;
  }

  // The index is stored first. It counts, but for a jump at one element.
  Value* read_through_index() {
    Value* place = at(function_->getArg(1), b_.CreateNSWAdd(times_n(7), i_));
    b_.CreateStore(b_.CreateAdd(i_, b_.CreateZExt(b_.CreateICmpSGT(i_, number(below(100))), word_)), place);
    llvm::LoadInst* index = b_.CreateLoad(word_, place);
    vectorise::guess_that_it_counts(*index);
    return input(index);
  }

  // A loop along bytes that start at another place for each lane.
  Value* read_row() {
    Value* row = b_.CreatePtrAdd(function_->getArg(0),
                                 b_.CreateZExt(b_.CreateURem(expression(0), times_n(3)), b_.getInt64Ty()));
    Value* length = b_.CreateZExt(b_.CreateAdd(b_.CreateURem(n_, number(38)), number(1)), b_.getInt64Ty());
    BasicBlock* before = b_.GetInsertBlock();
    BasicBlock* body = block();
    b_.CreateBr(body);
    b_.SetInsertPoint(body);
    llvm::PHINode* k = b_.CreatePHI(b_.getInt64Ty(), 2);
    llvm::PHINode* sum = b_.CreatePHI(word_, 2);
    Value* byte = b_.CreateZExt(b_.CreateLoad(b_.getInt8Ty(), b_.CreatePtrAdd(row, k)), word_);
    Value* grown = b_.CreateAdd(b_.CreateMul(sum, number(3)), byte);
    Value* next = b_.CreateNSWAdd(k, b_.getInt64(1));
    k->addIncoming(b_.getInt64(0), before);
    k->addIncoming(next, body);
    sum->addIncoming(number(0), before);
    sum->addIncoming(grown, body);
    BasicBlock* after = block();
    b_.CreateCondBr(b_.CreateICmpEQ(next, length), after, body);
    b_.SetInsertPoint(after);
    return grown;
  }

  // Of 32 or 64 bits, by a constant, a shared number, or each lane's own.
  Value* divide(Value* a, int depth) {
    Value* divisor =
        below(3) == 0 ? uniform() : b_.CreateAnd(expression(depth - 1), below(2) == 0 ? 3 : 0x7fff'ffff);
    if (below(2) == 0) {
      a = b_.CreateMul(b_.CreateSExt(a, b_.getInt64Ty()),
                       b_.getInt64(below(2) == 0 ? 1001 : 0x9e37'79b9'7f4a'7c15));
      const std::uint64_t constant = 2 + (std::uint64_t{random_()} << 30 >> below(60));
      divisor = below(2) == 0 ? b_.CreateZExt(divisor, a->getType())
                              : b_.getInt64(below(3) == 0 ? -constant : constant);
    }
    const auto opcode = std::array{llvm::Instruction::SDiv, llvm::Instruction::UDiv, llvm::Instruction::SRem,
                                   llvm::Instruction::URem}[below(4)];
    return guarded(b_.CreateIsNotNull(divisor), [&] {
      Value* result = b_.CreateBinOp(opcode, a, divisor);
      return b_.CreateTrunc(b_.CreateXor(result, b_.CreateLShr(result, 31)), word_);
    });
  }

  Value* read() {
    Value* shift = small(uniform());
    switch (below(16)) {
      case 15: return read_through_index();
      case 11:
      case 12: return read_fields();
      case 13: return read_row();
      case 14: return input(b_.CreateNSWAdd(b_.CreateNSWMul(i_, number(3)), number(below(3))));
      case 0: return input(b_.CreateNSWAdd(i_, times_n(3)));
      case 1: return input(b_.CreateNSWAdd(b_.CreateNSWMul(i_, number(4)), number(below(4))));
      case 2: return input(b_.CreateNSWSub(b_.CreateNSWSub(n_, number(1)), i_));
      case 3: return input(b_.CreateURem(expression(1), times_n(4)), false);
      case 4: {
        Value* index = b_.CreateAdd(b_.CreateAdd(i_, times_n(3)), shift);
        return guarded(b_.CreateICmpULT(index, times_n(4)), [&] { return input(index, false); });
      }
      case 5:
        return guarded(b_.CreateICmpUGE(i_, shift), [&] { return input(b_.CreateSub(i_, shift), false); });
      case 6: return input(b_.CreateSRem(b_.CreateNSWAdd(i_, shift), number(64 + below(2) * 36)));
      case 7: return input(b_.CreateSDiv(b_.CreateNSWAdd(i_, shift), number(64 + below(2) * 6)));
      case 8:
        return input(b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, b_.CreateSub(i_, shift), number(0)));
      case 9:
        return guarded(b_.CreateICmpEQ(input(i_), number(0)), [&] { return input(b_.CreateShl(n_, 20)); });
      default:
        return b_.CreateZExt(
            b_.CreateLoad(b_.getInt8Ty(),
                          b_.CreatePtrAdd(function_->getArg(0),
                                          b_.CreateZExt(b_.CreateAdd(i_, times_n(15)), b_.getInt64Ty()))),
            word_);
    }
  }

  Value* own_place(llvm::Type* type) {
    Value* index =
        b_.CreateAnd(below(3) == 0 ? expression(0) : uniform(), 256 / type->getIntegerBitWidth() - 1);
    return b_.CreateInBoundsGEP(type, array_, b_.CreateZExt(index, b_.getInt64Ty()));
  }
  llvm::Type* own_type() { return below(4) != 0 ? word_ : b_.getIntNTy(below(2) == 0 ? 64 : 8); }

  Value* expression(int depth) {
    if (depth == 0) return below(4) == 0 ? uniform() : b_.CreateLoad(word_, any_variable());
    Value* a = expression(depth - 1);
    switch (below(10)) {
      case 0: return b_.CreateAdd(a, expression(depth - 1));
      case 1: return b_.CreateXor(b_.CreateLShr(a, 2), expression(depth - 1));
      case 2: return b_.CreateMul(a, number(below(9)));
      case 3: return divide(a, depth);
      case 4: {
        llvm::Type* type = own_type();
        Value* value = b_.CreateLoad(type, own_place(type));
        return b_.CreateZExtOrTrunc(b_.CreateXor(value, b_.CreateLShr(value, type->getIntegerBitWidth() - 3)),
                                    word_);
      }
      case 5: {
        Value* test = condition();
        return b_.CreateSelect(test, a, expression(depth - 1));
      }
      case 6: return a;
      default: return b_.CreateAdd(a, read());
    }
  }

  Value* condition() {
    Value* tested = small(below(3) == 0 ? uniform() : expression(below(2)));
    Value* test = b_.CreateICmpULT(tested, number(1 + below(7)));
    if (below(4) != 0) return test;
    return below(2) == 0 ? b_.CreateLogicalAnd(test, condition()) : b_.CreateLogicalOr(test, condition());
  }

  void statements(int depth) {
    for (unsigned k = below(2); k < 2; ++k) statement(depth - 1);
  }

  void loop(int depth) {
    Value* limit = small(below(2) == 0 ? uniform() : expression(1));
    Value* counter = variable(number(0));
    BasicBlock* top = block();
    BasicBlock* body = block();
    BasicBlock* after = block();
    b_.CreateBr(top);
    b_.SetInsertPoint(top);
    counters_.push_back(b_.CreateLoad(word_, counter));
    b_.CreateStore(b_.CreateNSWAdd(counters_.back(), number(1)), counter);
    b_.CreateCondBr(b_.CreateICmpSLT(counters_.back(), limit), body, after);
    b_.SetInsertPoint(body);
    jumps_.insert(jumps_.end(), {top, after});
    statements(depth);
    jumps_.resize(jumps_.size() - 2);
    counters_.pop_back();
    b_.CreateBr(top);
    b_.SetInsertPoint(after);
    if (below(2) == 0) b_.CreateStore(b_.CreateLoad(word_, counter), any_variable());
  }

  void choice(int depth) {
    Value* selector = small(below(3) == 0 ? uniform() : expression(1));
    BasicBlock* ways[] = {block(), block(), block(), block()};
    llvm::SwitchInst* branch = b_.CreateSwitch(selector, ways[2 + below(2)]);
    for (unsigned value = 0; value < 4; ++value) branch->addCase(number(value), ways[value % 3]);
    for (int way = 0; way < 3; ++way) {
      b_.SetInsertPoint(ways[way]);
      statement(depth - 1);
      b_.CreateBr(ways[below(3) == 0 ? way + 1 : 3]);
    }
    b_.SetInsertPoint(ways[3]);
  }

  // A `break`, `continue` or `return`, out of any number of loops. Or an `assert` that holds.
  void jump() {
    BasicBlock* onward = block();
    if (below(4) != 0) {
      Value* test = condition();
      b_.CreateCondBr(test, jumps_[std::max(below(jumps_.size()), below(jumps_.size()))], onward);
    } else {
      BasicBlock* failure = block();
      b_.CreateCondBr(b_.CreateIsNull(input(i_)), failure, onward);
      b_.SetInsertPoint(failure);
      b_.CreateIntrinsic(llvm::Intrinsic::trap, {});
      b_.CreateUnreachable();
    }
    b_.SetInsertPoint(onward);
  }

  // Into the element's five words, now and then reading one back in between.
  void write_fields(Value* value) {
    Value* first = at(at(function_->getArg(1), times_n(2)), b_.CreateNSWMul(i_, number(5)));
    llvm::Type* type = b_.getIntNTy(8U << below(3));
    const unsigned count = 2 + below(4);
    const unsigned start = below(count);
    for (unsigned k = 0; k < count; ++k) {
      b_.CreateStore(b_.CreateTrunc(value, type), b_.CreateConstGEP1_32(type, first, (start + k) % count));
      value = b_.CreateMul(value, number(77));
      if (below(4) == 0) value = b_.CreateAdd(value, b_.CreateLoad(word_, at(first, number(below(5)))));
    }
  }

  void write(Value* value) {
    Value* out = function_->getArg(1);
    switch (below(5)) {
      case 4: return write_fields(value);
      case 0: b_.CreateStore(value, at(out, b_.CreateNSWAdd(times_n(7), i_))); break;
      case 1:
        b_.CreateStore(value, at(out, b_.CreateSub(b_.CreateSub(times_n(2), number(1)), i_), false));
        break;
      default: {
        Value* column = b_.CreateURem(below(2) == 0 ? uniform() : expression(0), number(5));
        b_.CreateStore(value,
                       at(at(out, times_n(2)), b_.CreateNSWAdd(b_.CreateNSWMul(i_, number(5)), column)));
      }
    }
  }

  void simple_statement() {
    Value* value = expression(below(3));
    switch (below(9)) {
      case 0:
      case 1: return write(value);
      case 2: {
        llvm::Type* type = own_type();
        Value* stored = b_.CreateSExtOrTrunc(value, type);
        b_.CreateStore(stored, own_place(type));
        return;
      }
      case 3: {
        Value* root = b_.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, b_.CreateUIToFP(value, b_.getFloatTy()));
        Value* old =
            b_.CreateFDiv(b_.CreateLoad(b_.getFloatTy(), real_), llvm::ConstantFP::get(root->getType(), 3));
        b_.CreateStore(b_.CreateFAdd(old, root), real_);
        return;
      }
      case 4:
        value = b_.CreateCall(module_.getOrInsertFunction(cpu::address_symbol(0, "outside"), word_, word_),
                              value);
        [[fallthrough]];
      default: b_.CreateStore(value, any_variable());
    }
  }

  void statement(int depth) {
    switch (depth == 0 ? 5 + below(5) : below(8)) {
      case 0: return when(condition(), [&] { statements(depth); });
      case 1: return when(condition(), [&] { statements(depth); }, [&] { statements(depth); });
      case 2:
      case 3: return loop(depth);
      case 4: return choice(depth);
      case 5: return jump();
      default: return simple_statement();
    }
  }

  llvm::Module& module_;
  std::mt19937 random_;
  llvm::IRBuilder<> b_;
  llvm::IntegerType* word_ = b_.getInt32Ty();
  llvm::Function* function_ = nullptr;
  Value *n_ = nullptr, *i_ = nullptr, *array_ = nullptr, *real_ = nullptr;
  std::vector<Value*> variables_, counters_;
  std::vector<BasicBlock*> jumps_;
};

}  // namespace

llvm::Function* generate_program(llvm::Module& module, unsigned seed) {
  return Generator(module, seed).run();
}

}  // namespace lambdajit::test
