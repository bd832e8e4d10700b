#include "runtime/cpu/build_loop.hpp"

#include "runtime/bitcode_format.hpp"

namespace lambdajit::cpu {
namespace {

llvm::MDNode* parallel_loop_id(llvm::MDNode* group) {
  llvm::LLVMContext& context = group->getContext();
  llvm::MDNode* parallel =
      llvm::MDNode::get(context, {llvm::MDString::get(context, "llvm.loop.parallel_accesses"), group});
  llvm::MDNode* id = llvm::MDNode::getDistinct(context, {nullptr, parallel});
  id->replaceOperandWith(0, id);
  return id;
}

class LoopBuilder {
 public:
  LoopBuilder(llvm::Module& kernel, const Mode& mode) : kernel_(kernel), builder_(kernel.getContext()) {
    llvm::Type* pointer = builder_.getPtrTy();
    llvm::Type* word = builder_.getInt64Ty();
    auto* type = llvm::FunctionType::get(
        builder_.getVoidTy(), {pointer, pointer, word, word, pointer, builder_.getInt1Ty()}, false);
    function_ = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, entry_name, kernel);
    for (const llvm::Attribute& attribute : kernel.getFunction(format::step)->getAttributes().getFnAttrs()) {
      if (attribute.isStringAttribute()) function_->addFnAttr(attribute);
    }
    for (const auto [k, name] :
         llvm::enumerate(std::array{"slots", "arguments", "begin", "end", "total", "fresh"})) {
      function_->getArg(k)->setName(name);
    }
    function_->addParamAttr(0, llvm::Attribute::NoAlias);
    function_->addParamAttr(4, llvm::Attribute::NoAlias);
    builder_.SetInsertPoint(block("entry"));
    // An `int` index made from a 32-bit counter is seen not to wrap; made from a 64-bit one, it is not.
    counter_type_ = mode.narrow ? builder_.getInt32Ty() : word;
    total_ = function_->getArg(4);
  }

  void build(llvm::ArrayRef<Cell> cells, std::size_t slot_count, llvm::MDNode* independent) {
    if (slot_count > 0) function_->addDereferenceableParamAttr(0, 8 * slot_count);
    llvm::Value* begin = builder_.CreateTrunc(function_->getArg(2), counter_type_);
    llvm::Value* end = builder_.CreateTrunc(function_->getArg(3), counter_type_);
    if (!cells.empty())
      total_ = builder_.CreateAlloca(llvm::ArrayType::get(builder_.getInt64Ty(), cells.size()));
    for (const auto [k, cell] : llvm::enumerate(cells))
      builder_.CreateStore(identity_of(cell), word(total_, k));

    if (kernel_.getFunction(format::start) != nullptr) begin = start_if_fresh(begin);
    loop(begin, end, independent);

    for (const auto [k, cell] : llvm::enumerate(cells)) {
      llvm::Value* address =
          builder_.CreateLoad(builder_.getPtrTy(), word(function_->getArg(0), slot_count + k));
      commit_cell(builder_, cell, address, builder_.CreateLoad(cell.type, word(total_, k)));
    }
    builder_.CreateRetVoid();
  }

 private:
  llvm::BasicBlock* block(const char* name) {
    return llvm::BasicBlock::Create(kernel_.getContext(), name, function_);
  }
  llvm::Value* word(llvm::Value* array, std::size_t k) {
    return builder_.CreateConstInBoundsGEP1_64(builder_.getInt64Ty(), array, k);
  }

  void call(const char* role, llvm::Value* counter) {
    llvm::Value* step = builder_.CreateSExt(counter, builder_.getInt64Ty());
    builder_.CreateCall(kernel_.getFunction(role),
                        {function_->getArg(1), step, total_,
                         llvm::Constant::getNullValue(builder_.getPtrTy()), function_->getArg(0)});
  }

  llvm::Value* start_if_fresh(llvm::Value* begin) {
    llvm::Value* fresh = function_->getArg(5);
    llvm::BasicBlock* start = block("start");
    llvm::BasicBlock* started = block("started");
    builder_.CreateCondBr(fresh, start, started);
    builder_.SetInsertPoint(start);
    call(format::start, begin);
    builder_.CreateBr(started);
    builder_.SetInsertPoint(started);
    return builder_.CreateNSWAdd(begin, builder_.CreateZExt(fresh, counter_type_));
  }

  void loop(llvm::Value* begin, llvm::Value* end, llvm::MDNode* independent) {
    llvm::BasicBlock* before = builder_.GetInsertBlock();
    llvm::BasicBlock* body = block("step");
    llvm::BasicBlock* after = block("done");
    builder_.CreateAssumption(builder_.CreateIsNotNeg(begin));
    builder_.CreateCondBr(builder_.CreateICmpSLT(begin, end), body, after);

    builder_.SetInsertPoint(body);
    llvm::PHINode* counter = builder_.CreatePHI(counter_type_, 2, "i");
    call(format::step, counter);
    llvm::Value* next = builder_.CreateAdd(counter, llvm::ConstantInt::get(counter_type_, 1), "", true, true);
    counter->addIncoming(begin, before);
    counter->addIncoming(next, body);
    llvm::BranchInst* latch = builder_.CreateCondBr(builder_.CreateICmpSLT(next, end), body, after);
    if (independent != nullptr) latch->setMetadata(llvm::LLVMContext::MD_loop, parallel_loop_id(independent));
    builder_.SetInsertPoint(after);
  }

  llvm::Module& kernel_;
  llvm::IRBuilder<> builder_;
  llvm::Function* function_;
  llvm::Type* counter_type_;
  llvm::Value* total_;
};

}  // namespace

void build_loop(llvm::Module& kernel, const Analysis& analysis, const Mode& mode, llvm::MDNode* independent) {
  LoopBuilder(kernel, mode)
      .build(mode.independent ? llvm::ArrayRef(analysis.cells) : llvm::ArrayRef<Cell>(),
             analysis.summary.slots.size(), independent);
  for (llvm::Function* element : element_functions(kernel))
    element->setLinkage(llvm::GlobalValue::InternalLinkage);
}

}  // namespace lambdajit::cpu
