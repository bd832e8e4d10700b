#include "hand_over.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "../stages.hpp"

namespace lambdajit::plugin {
namespace {

using llvm::BasicBlock;
using llvm::Value;

llvm::Constant* describe_loop(const CountedLoop& loop, const Outlined& outlined, const Site& site,
                              llvm::GlobalVariable& state) {
  llvm::Module& program = *state.getParent();
  llvm::IRBuilder<> builder(program.getContext());
  llvm::Constant* merge = outlined.merge;
  return add_constant(
      program,
      llvm::ConstantStruct::getAnon(
          {site.kernel, &state,
           add_constant(program, llvm::ConstantDataArray::getString(program.getContext(), site.file),
                        "lambdajit.file"),
           builder.getInt64(site.line), builder.getInt64(loop.skeleton), builder.getInt64(loop.policy),
           builder.getInt64(loop.most_steps),
           builder.getInt64(program.getDataLayout().getTypeAllocSize(outlined.arguments)),
           builder.getInt64(value_size_of(loop, outlined)), outlined.run,
           merge != nullptr ? merge : llvm::ConstantPointerNull::get(builder.getPtrTy()),
           builder.getInt64(loop.bound_reads.size())}),
      "lambdajit.loop");
}

// Out of line, so that the program's function stays small. It takes the count, the addresses that the bound
// was read from, the captures and the variables. It gives the steps done and the variables.
llvm::Function* add_asker(const CountedLoop& loop, const Outlined& outlined, llvm::ArrayRef<Value*> given,
                          llvm::Constant* description) {
  llvm::Function& host = *loop.header->getParent();
  llvm::IRBuilder<> builder(host.getContext());
  llvm::Type* word = builder.getInt64Ty();
  llvm::SmallVector<llvm::Type*> results{word};
  llvm::append_range(results, outlined.total->elements());
  llvm::Function* asker =
      add_function(host, "lambdajit.loop.ask", llvm::StructType::get(host.getContext(), results),
                   llvm::to_vector(llvm::map_range(given, [](Value* value) { return value->getType(); })));
  asker->addFnAttr(llvm::Attribute::NoInline);
  asker->addFnAttr(llvm::Attribute::Cold);
  asker->setDoesNotThrow();
  builder.SetInsertPoint(&asker->front());
  Value* arguments = builder.CreateAlloca(outlined.arguments);
  llvm::AllocaInst* total = builder.CreateAlloca(outlined.total);
  total->setAlignment(llvm::Align(8));

  llvm::Argument* next = asker->getArg(1);
  unsigned field = 0;
  const auto put = [&](Value* value) {
    builder.CreateStore(value, builder.CreateStructGEP(outlined.arguments, arguments, field++));
  };
  put(outlined.run);
  for (const llvm::LoadInst* read : loop.bound_reads) {
    put(next);
    put(builder.CreatePtrAdd(next++,
                             builder.getInt64(host.getDataLayout().getTypeStoreSize(read->getType()))));
  }
  for (std::size_t k = 0; k < outlined.captures.size(); ++k) put(next++);
  for (unsigned k = 0; k < outlined.total->getNumElements(); ++k) {
    Value* place = builder.CreateStructGEP(outlined.total, total, k);
    builder.CreateStore(next++, place);
    if (loop.skeleton == lambdajit_map) put(place);
  }
  llvm::Type* pointer = builder.getPtrTy();
  llvm::CallInst* done = builder.CreateCall(
      host.getParent()->getOrInsertFunction("lambdajit_run_loop", word, pointer, pointer, word, pointer),
      {description, arguments, asker->getArg(0),
       loop.skeleton == lambdajit_reduce ? static_cast<Value*>(total)
                                         : llvm::Constant::getNullValue(pointer)});
  done->setDoesNotThrow();
  Value* result = builder.CreateInsertValue(llvm::PoisonValue::get(asker->getReturnType()), done, 0);
  for (const auto [k, type] : llvm::enumerate(outlined.total->elements()))
    result = builder.CreateInsertValue(
        result, builder.CreateLoad(type, builder.CreateStructGEP(outlined.total, total, k)), k + 1);
  builder.CreateRet(result);
  return asker;
}

// Goes on from the builder's block. Its first test mostly ends it.
void add_resuming_copy(llvm::IRBuilder<>& builder, const CountedLoop& loop, Value* result, Value* done) {
  llvm::ValueToValueMapTy copies;
  llvm::SmallVector<BasicBlock*> blocks;
  for (BasicBlock* block : loop.blocks)
    copies[block] = blocks.emplace_back(llvm::CloneBasicBlock(block, copies, ".rest", block->getParent()));
  copies[loop.preheader] = builder.GetInsertBlock();
  llvm::remapInstructionsInBlocks(blocks, copies);

  unsigned field = 0;
  for (const Carried& variable : loop.carried) {
    if (variable.kind == Carried::last) continue;
    llvm::cast<llvm::PHINode>(copies[variable.phi])
        ->setIncomingValueForBlock(builder.GetInsertBlock(),
                                   variable.kind == Carried::counter
                                       ? advance(builder, variable, variable.start, variable.stride, done)
                                       : builder.CreateExtractValue(result, ++field));
  }
  builder.CreateBr(llvm::cast<BasicBlock>(copies[loop.header]));
  for (const auto [block, copy] : llvm::zip(loop.blocks, blocks)) {
    for (BasicBlock* next : llvm::successors(block)) {
      if (loop.blocks.contains(next)) continue;
      for (llvm::PHINode& phi : next->phis()) {
        Value* value = phi.getIncomingValueForBlock(block);
        phi.addIncoming(copies.count(value) != 0 ? &*copies[value] : value, copy);
      }
    }
    // It runs a step or two, so nothing is worth doing to it.
    llvm::Instruction* last = copy->getTerminator();
    if (last->hasMetadata(llvm::LLVMContext::MD_loop)) {
      llvm::LLVMContext& context = builder.getContext();
      llvm::MDNode* id = llvm::MDNode::getDistinct(
          context,
          {nullptr, llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.disable_nonforced"))});
      id->replaceOperandWith(0, id);
      last->setMetadata(llvm::LLVMContext::MD_loop, id);
    }
  }
}

}  // namespace

std::uint32_t value_size_of(const CountedLoop& loop, const Outlined& outlined) {
  if (loop.skeleton != lambdajit_reduce) return loop.skeleton == lambdajit_search ? 1 : 0;
  return loop.header->getDataLayout().getTypeAllocSize(outlined.total);
}

void hand_over(const CountedLoop& loop, const Outlined& outlined, const Site& site) {
  llvm::Function& host = *loop.header->getParent();
  llvm::LLVMContext& context = host.getContext();
  const std::array<std::int64_t, sizeof(lambdajit_loop_state) / 8> words{site.fewest_steps};
  llvm::Constant* contents = llvm::ConstantDataArray::get(context, words);
  auto* state = new llvm::GlobalVariable(*host.getParent(), contents->getType(), /*isConstant=*/false,
                                         llvm::GlobalValue::PrivateLinkage, contents, "lambdajit.state");
  BasicBlock* asking = BasicBlock::Create(context, "ask", &host);
  BasicBlock* resuming = BasicBlock::Create(context, "resume", &host);

  llvm::IRBuilder<> builder(loop.preheader->getTerminator());
  const llvm::DebugLoc where = builder.getCurrentDebugLocation();
  Value* count = builder.CreateFreeze(loop.count);
  llvm::LoadInst* fewest = builder.CreateLoad(builder.getInt64Ty(), state);
  fewest->setAtomic(llvm::AtomicOrdering::Unordered);
  Value* is_long = builder.CreateICmpSGE(count, fewest);

  builder.SetInsertPoint(asking);
  llvm::SmallVector<Value*> given{builder.CreateSub(count, builder.getInt64(loop.has_last_values() ? 1 : 0))};
  for (llvm::LoadInst* read : loop.bound_reads) given.push_back(read->getPointerOperand());
  given.append(outlined.captures);
  for (const Carried& variable : loop.carried) {
    if (variable.kind == Carried::sum || variable.kind == Carried::cell) given.push_back(variable.start);
  }
  Value* result = builder.CreateCall(
      add_asker(loop, outlined, given, describe_loop(loop, outlined, site, *state)), given);
  Value* done = builder.CreateExtractValue(result, 0);
  Value* is_taken = builder.CreateIsNotNull(done);
  builder.SetInsertPoint(resuming);
  add_resuming_copy(builder, loop, result, done);

  BasicBlock* own = loop.preheader->splitBasicBlock(loop.preheader->getTerminator());
  loop.preheader->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(loop.preheader);
  builder.SetCurrentDebugLocation(where);
  builder.CreateCondBr(is_long, asking, own, llvm::MDBuilder(context).createBranchWeights(1, 64));
  builder.SetInsertPoint(asking);
  builder.CreateCondBr(is_taken, resuming, own);
}

}  // namespace lambdajit::plugin
