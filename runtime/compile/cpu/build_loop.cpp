#include "runtime/compile/cpu/build_loop.hpp"

#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cpu {
namespace {

// There is no hint for the width, because LLVM takes one as leave to reorder a floating-point sum.
llvm::MDNode* loop_id(llvm::LLVMContext& context, llvm::MDNode* independent, std::int32_t unroll) {
  llvm::SmallVector<llvm::Metadata*> hints{nullptr};
  const auto add = [&](const char* name, llvm::Metadata* value) {
    hints.push_back(llvm::MDNode::get(context, {llvm::MDString::get(context, name), value}));
  };
  if (independent != nullptr) add("llvm.loop.parallel_accesses", independent);
  if (unroll != 0)
    add("llvm.loop.interleave.count",
        llvm::ConstantAsMetadata::get(llvm::IRBuilder<>(context).getInt32(unroll)));
  llvm::MDNode* id = llvm::MDNode::getDistinct(context, hints);
  id->replaceOperandWith(0, id);
  return id;
}

class LoopBuilder {
 public:
  LoopBuilder(llvm::Module& kernel, const Mode& mode, std::size_t slot_count)
      : kernel_(kernel),
        builder_(kernel.getContext()),
        function_(declare_entry(kernel, entry_name, slot_count)) {
    builder_.SetInsertPoint(block("entry"));
    // An `int` index made from a 32-bit counter is seen not to wrap; made from a 64-bit one, it is not.
    counter_type_ = mode.narrow ? builder_.getInt32Ty() : builder_.getInt64Ty();
    total_ = function_->getArg(4);
  }

  void build(llvm::ArrayRef<Cell> cells, std::size_t slot_count, llvm::MDNode* id) {
    llvm::Value* begin = builder_.CreateTrunc(function_->getArg(2), counter_type_);
    llvm::Value* end = builder_.CreateTrunc(function_->getArg(3), counter_type_);
    if (!cells.empty())
      total_ = builder_.CreateAlloca(llvm::ArrayType::get(builder_.getInt64Ty(), cells.size()));
    for (const auto [k, cell] : llvm::enumerate(cells))
      builder_.CreateStore(identity_of(cell), word(total_, k));

    if (kernel_.getFunction(format::start) != nullptr) begin = start_if_fresh(begin);
    loop(begin, end, id);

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

  void loop(llvm::Value* begin, llvm::Value* end, llvm::MDNode* id) {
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
    latch->setMetadata(llvm::LLVMContext::MD_loop, id);
    builder_.SetInsertPoint(after);
  }

  llvm::Module& kernel_;
  llvm::IRBuilder<> builder_;
  llvm::Function* function_;
  llvm::Type* counter_type_;
  llvm::Value* total_;
};

}  // namespace

llvm::Function* declare_entry(llvm::Module& kernel, const char* name, std::size_t slot_count,
                              llvm::ArrayRef<llvm::Type*> parameters) {
  llvm::IRBuilder<> types(kernel.getContext());
  llvm::Type* pointer = types.getPtrTy();
  llvm::Type* usual[] = {pointer, pointer,          types.getInt64Ty(), types.getInt64Ty(),
                         pointer, types.getInt1Ty()};
  auto* type = llvm::FunctionType::get(types.getVoidTy(), parameters.empty() ? usual : parameters, false);
  auto* function = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, name, kernel);
  for (const llvm::Attribute& attribute : kernel.getFunction(format::step)->getAttributes().getFnAttrs()) {
    if (attribute.isStringAttribute()) function->addFnAttr(attribute);
  }
  for (const auto [k, parameter] : llvm::enumerate(std::array{"slots", "arguments", "begin", "end", "total"}))
    function->getArg(k)->setName(parameter);
  function->addParamAttr(0, llvm::Attribute::NoAlias);
  if (!function->hasFnAttribute(format::has_owning_values))
    function->addParamAttr(4, llvm::Attribute::NoAlias);
  // Without the alignment, a slot that is read in a branch would be read again in every step.
  function->addParamAttr(0, llvm::Attribute::getWithAlignment(kernel.getContext(), llvm::Align(8)));
  if (slot_count > 0) function->addDereferenceableParamAttr(0, 8 * slot_count);
  return function;
}

void build_loop(llvm::Module& kernel, const Analysis& analysis, const Variant& variant,
                llvm::MDNode* independent) {
  const std::size_t slot_count = analysis.summary.slots.size();
  // Streaming stores that fill a line only by turns with other outputs reach memory in pieces, and slowly.
  const std::int32_t unroll = variant.mode.skeleton == lambdajit_map && variant.streams() ? 4 : 0;
  LoopBuilder(kernel, variant.mode, slot_count)
      .build(variant.mode.independent ? llvm::ArrayRef(analysis.cells) : llvm::ArrayRef<Cell>(), slot_count,
             loop_id(kernel.getContext(), independent, variant.tuning.value_or(Knob::unroll, unroll)));
  for (llvm::Function* element : element_functions(kernel))
    element->setLinkage(llvm::GlobalValue::InternalLinkage);
}

}  // namespace lambdajit::cpu
