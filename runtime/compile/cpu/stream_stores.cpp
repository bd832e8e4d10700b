#include "runtime/compile/cpu/stream_stores.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace lambdajit::cpu {
namespace {

// An alias scope that nothing is said not to alias: LLVM's vectoriser drops other metadata, and refuses a
// loop with `nontemporal` stores whose alignment it cannot see.
constexpr llvm::StringLiteral mark = "lambdajit.output";

bool is_marked(const llvm::StoreInst& store) {
  const llvm::MDNode* scopes = store.getMetadata(llvm::LLVMContext::MD_alias_scope);
  return scopes != nullptr && llvm::any_of(scopes->operands(), [](const llvm::MDOperand& scope) {
           return llvm::AliasScopeNode(llvm::cast<llvm::MDNode>(scope)).getName() == mark;
         });
}

void stream_if_aligned(llvm::StoreInst& store, std::uint64_t size) {
  llvm::IRBuilder<> builder(&store);
  llvm::Value* address = builder.CreatePtrToInt(store.getPointerOperand(), builder.getInt64Ty());
  llvm::Instruction* aligned = nullptr;
  llvm::Instruction* unaligned = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(builder.CreateIsNull(builder.CreateAnd(address, size - 1)),
                                      store.getIterator(), &aligned, &unaligned);
  builder.SetInsertPoint(aligned);
  builder.CreateAlignedStore(store.getValueOperand(), store.getPointerOperand(), llvm::Align(size))
      ->setMetadata(
          llvm::LLVMContext::MD_nontemporal,
          llvm::MDNode::get(store.getContext(), llvm::ConstantAsMetadata::get(builder.getInt32(1))));
  store.moveBefore(unaligned->getIterator());
}

}  // namespace

void mark_output(llvm::StoreInst& store) {
  llvm::MDBuilder builder(store.getContext());
  llvm::MDNode* scope = builder.createAnonymousAliasScope(builder.createAnonymousAliasScopeDomain(), mark);
  store.setMetadata(llvm::LLVMContext::MD_alias_scope,
                    llvm::MDNode::concatenate(store.getMetadata(llvm::LLVMContext::MD_alias_scope),
                                              llvm::MDNode::get(store.getContext(), scope)));
}

std::uint64_t mark_outputs(const Analysis& analysis, std::uint64_t isolated) {
  std::uint64_t outputs = isolated;
  for (const Access& access : analysis.summary.accesses) {
    if (access.base < 64 && access.kind != AccessKind::write) outputs &= ~(std::uint64_t{1} << access.base);
  }
  std::uint64_t marked = 0;
  for (const PointerUse& pointer : analysis.pointers) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(pointer.use->getUser());
    const std::uint32_t base = pointer.bases.front().second;
    if (store == nullptr || pointer.bases.size() != 1 || pointer.may_be_private) continue;
    if (base >= 64 || (outputs >> base & 1) == 0) continue;
    mark_output(*store);
    marked |= std::uint64_t{1} << base;
  }
  return marked;
}

bool stream_marked_stores(llvm::Function& function, llvm::Function* entry) {
  llvm::SmallVector<std::pair<llvm::StoreInst*, std::uint64_t>> stores;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store == nullptr || !is_marked(*store)) continue;
    const std::uint64_t size = function.getDataLayout().getTypeStoreSize(store->getAccessType());
    if (size >= 32 && std::has_single_bit(size))
      stores.emplace_back(store, std::min<std::uint64_t>(size, 64));
  }
  if (stores.empty()) return false;
  for (const auto& [store, size] : stores) stream_if_aligned(*store, size);
  // Streaming stores are not ordered with the ones that tell another thread that the piece is done.
  for (llvm::BasicBlock& block : entry != nullptr ? *entry : function) {
    if (llvm::isa<llvm::ReturnInst>(block.getTerminator()))
      llvm::IRBuilder<>(block.getTerminator()).CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
  }
  return true;
}

// A copy, since a test at each store would slow the calls that fit in the cache.
bool stream_on_request(llvm::Function& entry) {
  llvm::ValueToValueMapTy clones;
  llvm::Function* copy = llvm::CloneFunction(&entry, clones);
  const llvm::scope_exit erase([&] { copy->eraseFromParent(); });
  if (!stream_marked_stores(*copy)) return false;
  llvm::Instruction* end = llvm::SplitBlockAndInsertIfThen(
      std::prev(entry.arg_end()), entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca(), /*Unreachable=*/true);
  llvm::IRBuilder<> builder(end);
  llvm::CallInst* call =
      builder.CreateCall(copy, llvm::to_vector_of<llvm::Value*>(llvm::make_pointer_range(entry.args())));
  builder.CreateRetVoid();
  end->eraseFromParent();
  llvm::InlineFunctionInfo unused;
  llvm::InlineFunction(*call, unused);
  return true;
}

}  // namespace lambdajit::cpu
