// Writes what one lane does, much as a GPU thread would, and has the vectoriser make all lanes of it:
//
//   for (first = begin; first < end; first += lanes)
//     if (first + lane < end) step(first + lane);
//
// Each lane has a total of its own, for cells or for a reduction. The entry folds those together.
#include "runtime/compile/cpu/build_lanes.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "runtime/compile/cpu/build_loop.hpp"
#include "runtime/compile/cpu/lane_pipeline.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cpu {
namespace {

using llvm::Value;

constexpr llvm::Align total_alignment = llvm::Align::Constant<64>();

// Whether `field` is `total[k] op part[k]` for a commutative `op`, or the lesser or greater of the two.
bool is_symmetric(const llvm::StoreInst& field) {
  const auto reads_own_place = [&](const Value* value) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
    if (load == nullptr) return false;
    llvm::APInt read(64, 0);
    llvm::APInt written(64, 0);
    const llvm::DataLayout& layout = field.getDataLayout();
    const auto* from = llvm::dyn_cast<llvm::Argument>(
        load->getPointerOperand()->stripAndAccumulateConstantOffsets(layout, read, true));
    field.getPointerOperand()->stripAndAccumulateConstantOffsets(layout, written, true);
    return from != nullptr && read == written &&
           (from->getArgNo() == total_parameter || from->getArgNo() == part_parameter);
  };
  const auto* update = llvm::dyn_cast<llvm::Instruction>(field.getValueOperand());
  if (update == nullptr || update->getNumOperands() < 2) return false;
  const auto joins_both = [&](const llvm::User& user, unsigned first) {
    return user.getOperand(first) != user.getOperand(first + 1) && reads_own_place(user.getOperand(first)) &&
           reads_own_place(user.getOperand(first + 1));
  };
  if (!llvm::isa<llvm::SelectInst>(update))
    return update->isCommutative() && joins_both(*update, 0) && !llvm::isa<llvm::CmpInst>(update);
  const auto* test = llvm::dyn_cast<llvm::CmpInst>(update->getOperand(0));
  return test != nullptr && test->isRelational() && joins_both(*test, 0) && joins_both(*update, 1);
}

// A lane's total takes every n-th element. Any other operator, such as "the first of the least", gets its
// elements in order instead.
bool commutes(const llvm::Function& combine) {
  return combine.size() == 1 && llvm::all_of(combine.front(), [](const llvm::Instruction& instruction) {
           const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
           return store != nullptr
                      ? is_symmetric(*store)
                      : !instruction.mayWriteToMemory() || llvm::isa<llvm::AssumeInst>(instruction);
         });
}

class LanesBuilder {
 public:
  LanesBuilder(llvm::Module& kernel, const Analysis& analysis, const Mode& mode)
      : kernel_(kernel),
        builder_(kernel.getContext()),
        mode_(mode),
        slot_count_(analysis.summary.slots.size()),
        cells_(mode.independent ? llvm::ArrayRef(analysis.cells) : llvm::ArrayRef<Cell>()),
        reduces_(mode.skeleton == lambdajit_reduce),
        in_order_(reduces_ && !commutes(*kernel.getFunction(format::combine))),
        total_size_(reduces_ ? mode.value_size : 8 * cells_.size()) {}

  // Takes the entry's first four parameters, an array for the lanes' totals, the lane and the count.
  llvm::Function& build_program() {
    llvm::Type* pointer = builder_.getPtrTy();
    llvm::Type* word = builder_.getInt64Ty();
    llvm::Type* small = builder_.getInt32Ty();
    begin_function(
        *declare_entry(kernel_, "lanes", slot_count_, {pointer, pointer, word, word, pointer, small, small}));
    Value* lane = vectorise::lane_of(*function_);
    Value* own = local(total_size_);
    Value* element = local(total_size_);
    for (const auto [k, cell] : llvm::enumerate(cells_))
      builder_.CreateStore(identity_of(cell), at(own, 8 * k));

    Value* lanes = builder_.CreateZExt(vectorise::lane_count_of(*function_), word);
    repeat(begin(), end(), lanes, [&](Value* first) {
      when(builder_.CreateICmpSLT(
               lane, builder_.CreateTrunc(at_most(builder_.CreateSub(end(), first), lanes), small)),
           [&] {
             Value* step = step_of(first, lane);
             if (!reduces_) return call(format::step, step, own);
             call(format::start, step, in_order_ ? own : element);
             if (!in_order_) fold(builder_.CreateICmpEQ(first, begin()), own, element);
           });
    });
    if (total_size_ != 0) copy(total_of(function_->getArg(4), builder_.CreateSExt(lane, word)), own);
    builder_.CreateRetVoid();
    return *function_;
  }

  void build_entry(llvm::Function& program, unsigned lane_count) {
    begin_function(*declare_entry(kernel_, entry_name, slot_count_));
    Value* lanes = builder_.getInt64(lane_count);
    Value* totals = local(total_size_ * lane_count);
    Value* total = local(total_size_);
    const auto run = [&](Value* from, Value* to) {
      builder_.CreateCall(&program, {function_->getArg(0), function_->getArg(1), from, to, totals,
                                     builder_.getInt32(0), builder_.getInt32(lane_count)});
    };
    builder_.CreateAssumption(builder_.CreateIsNotNeg(begin()));
    when(builder_.CreateICmpSLT(begin(), end()), [&] {
      if (!reduces_) {
        run(begin(), end());
        return commit_cells(totals, lanes, total);
      }
      Value* fresh = function_->getArg(5);
      when(builder_.CreateNot(fresh), [&] { copy(total, function_->getArg(4)); });
      Value* chunk = in_order_ ? lanes : builder_.CreateSub(end(), begin());
      repeat(begin(), end(), chunk, [&](Value* from) {
        Value* count = at_most(builder_.CreateSub(end(), from), chunk);
        run(from, builder_.CreateAdd(from, count));
        repeat(builder_.getInt64(0), at_most(count, lanes), builder_.getInt64(1), [&](Value* lane) {
          Value* is_first = builder_.CreateICmpEQ(builder_.CreateAdd(from, lane), begin());
          fold(builder_.CreateAnd(fresh, is_first), total, total_of(totals, lane));
        });
      });
      copy(function_->getArg(4), total);
    });
    builder_.CreateRetVoid();
  }

 private:
  void begin_function(llvm::Function& function) {
    function_ = &function;
    builder_.SetInsertPoint(block("entry"));
  }
  llvm::BasicBlock* block(const char* name) {
    return llvm::BasicBlock::Create(kernel_.getContext(), name, function_);
  }
  Value* begin() const { return function_->getArg(2); }
  Value* end() const { return function_->getArg(3); }
  Value* at_most(Value* a, Value* b) { return builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b); }
  Value* at(Value* bytes, std::uint64_t offset) {
    return builder_.CreateInBoundsPtrAdd(bytes, builder_.getInt64(offset));
  }
  Value* total_of(Value* totals, Value* lane) {
    return builder_.CreateInBoundsPtrAdd(totals, builder_.CreateNSWMul(lane, builder_.getInt64(total_size_)));
  }

  Value* local(std::uint64_t size) {
    llvm::AllocaInst* bytes = builder_.CreateAlloca(llvm::ArrayType::get(builder_.getInt8Ty(), size));
    bytes->setAlignment(total_alignment);
    return bytes;
  }
  void copy(Value* to, Value* from) {
    builder_.CreateMemCpy(to, llvm::Align(1), from, llvm::Align(1), total_size_);
  }

  // An `int` index made from a 32-bit counter is seen not to wrap; made from a 64-bit one, it is not.
  Value* step_of(Value* first, Value* lane) {
    if (!mode_.narrow) return builder_.CreateNSWAdd(first, builder_.CreateSExt(lane, first->getType()));
    Value* step = builder_.CreateAdd(builder_.CreateTrunc(first, lane->getType()), lane, "i", true, true);
    builder_.CreateAssumption(builder_.CreateIsNotNeg(step));
    return builder_.CreateSExt(step, first->getType());
  }

  void call(const char* role, Value* step, Value* total, Value* part = nullptr) {
    builder_.CreateCall(
        kernel_.getFunction(role),
        {function_->getArg(1), step, total,
         part != nullptr ? part : llvm::Constant::getNullValue(builder_.getPtrTy()), function_->getArg(0)});
  }

  void when(Value* condition, llvm::function_ref<void()> then, llvm::function_ref<void()> otherwise = [] {}) {
    llvm::BasicBlock* ways[] = {block("then"), block("otherwise")};
    llvm::BasicBlock* after = block("after");
    builder_.CreateCondBr(condition, ways[0], ways[1]);
    for (llvm::BasicBlock* way : ways) {
      builder_.SetInsertPoint(way);
      way == ways[0] ? then() : otherwise();
      builder_.CreateBr(after);
    }
    builder_.SetInsertPoint(after);
  }

  // At least once.
  void repeat(Value* from, Value* to, Value* stride, llvm::function_ref<void(Value*)> body) {
    llvm::BasicBlock* before = builder_.GetInsertBlock();
    llvm::BasicBlock* top = block("repeat");
    builder_.CreateBr(top);
    builder_.SetInsertPoint(top);
    llvm::PHINode* counter = builder_.CreatePHI(from->getType(), 2);
    body(counter);
    Value* next = builder_.CreateNSWAdd(counter, stride);
    counter->addIncoming(from, before);
    counter->addIncoming(next, builder_.GetInsertBlock());
    llvm::BasicBlock* after = block("repeated");
    builder_.CreateCondBr(builder_.CreateICmpSLT(next, to), top, after);
    builder_.SetInsertPoint(after);
  }

  void fold(Value* is_first, Value* total, Value* part) {
    when(
        is_first, [&] { copy(total, part); },
        [&] { call(format::combine, builder_.getInt64(0), total, part); });
  }

  void commit_cells(Value* totals, Value* lanes, Value* total) {
    for (const auto [k, cell] : llvm::enumerate(cells_)) {
      Value* sum = at(total, 8 * k);
      builder_.CreateStore(identity_of(cell), sum);
      repeat(builder_.getInt64(0), lanes, builder_.getInt64(1), [&](Value* lane) {
        Value* part = builder_.CreateLoad(cell.type, at(total_of(totals, lane), 8 * k));
        builder_.CreateStore(apply_cell_op(builder_, cell, builder_.CreateLoad(cell.type, sum), part), sum);
      });
      Value* address =
          builder_.CreateLoad(builder_.getPtrTy(), at(function_->getArg(0), 8 * (slot_count_ + k)));
      commit_cell(builder_, cell, address, builder_.CreateLoad(cell.type, sum));
    }
  }

  llvm::Module& kernel_;
  llvm::IRBuilder<> builder_;
  const Mode& mode_;
  const std::size_t slot_count_;
  const llvm::ArrayRef<Cell> cells_;
  const bool reduces_;
  const bool in_order_;
  const std::uint64_t total_size_;
  llvm::Function* function_ = nullptr;
};

}  // namespace

llvm::Expected<vectorise::Width> build_lanes(llvm::Module& kernel, const Analysis& analysis, const Mode& mode,
                                             const vectorise::Options& options,
                                             llvm::TargetMachine& machine) {
  constexpr std::uint64_t largest_total = 256;
  if (mode.skeleton == lambdajit_reduce && mode.value_size > largest_total)
    return llvm::createStringError("its total is too large for each lane to have one");
  LanesBuilder builder(kernel, analysis, mode);
  llvm::Function& program = builder.build_program();
  prepare_for_lanes(program, machine);
  llvm::Expected<vectorise::Width> width = vectorise::vectorise(program, options);
  if (!width) return width;
  builder.build_entry(program, width->total());
  tidy_vector_code(*kernel.getFunction(entry_name), machine);
  return width;
}

}  // namespace lambdajit::cpu
