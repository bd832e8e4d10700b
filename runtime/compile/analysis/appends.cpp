#include "runtime/compile/analysis/appends.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/analysis/fields.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

using llvm::dyn_cast;

// Then it is a vector's: a full one takes the element all the same, and the element's padding is nobody's.
bool grows_vector(llvm::BasicBlock* when_full, llvm::BasicBlock* with_room, NodeId begin,
                  Expressions& expressions) {
  llvm::df_iterator_default_set<llvm::BasicBlock*> seen;
  seen.insert(llvm::succ_begin(with_room), llvm::succ_end(with_room));
  bool allocates = false;
  bool is_vector = false;
  for (llvm::BasicBlock* block : llvm::depth_first_ext(when_full, seen)) {
    for (llvm::Instruction& instruction : *block) {
      if (const auto* call = dyn_cast<llvm::CallBase>(&instruction))
        allocates = allocates || call->getCalledOperand()->getName().starts_with("_Znwm");
      if (instruction.hasMetadata(format::vector_begin) && llvm::isa<llvm::LoadInst>(instruction))
        is_vector = is_vector || expressions.uniform(instruction.getOperand(0)) == begin;
    }
  }
  return allocates && is_vector;
}

std::optional<std::int64_t> offset_from_end(const llvm::Value* pointer, const Append& append) {
  llvm::APInt offset(64, 0);
  const llvm::Value* origin =
      pointer->stripAndAccumulateConstantOffsets(append.test->getDataLayout(), offset, true);
  // The first load is the capacity's.
  return llvm::is_contained(llvm::drop_begin(append.loads), origin) ? std::optional(offset.getSExtValue())
                                                                    : std::nullopt;
}

void find_parts(Append& append, Expressions& expressions) {
  for (llvm::Instruction& instruction : *append.with_room) {
    auto* load = dyn_cast<llvm::LoadInst>(&instruction);
    auto* store = dyn_cast<llvm::StoreInst>(&instruction);
    if (instruction.isVolatile() || instruction.isAtomic()) continue;
    // The optimiser has feared that a byte or a pointer in the element might be the end itself.
    if (load != nullptr && append.advance == nullptr &&
        expressions.uniform(load->getPointerOperand()) == append.end) {
      append.loads.push_back(load);
    } else if (store != nullptr && append.advance == nullptr &&
               expressions.uniform(store->getPointerOperand()) == append.end) {
      append.advance = store;
    } else if (store != nullptr || llvm::isa<llvm::MemIntrinsic>(instruction)) {
      llvm::Use& pointer = instruction.getOperandUse(store != nullptr ? 1 : 0);
      if (const auto offset = offset_from_end(pointer, append)) append.parts.emplace_back(&pointer, *offset);
    }
  }
}

}  // namespace

std::optional<Append> append_at(llvm::BasicBlock& block, Expressions& expressions, NodePool& nodes) {
  constexpr std::int64_t largest_element = 256;
  auto* test = dyn_cast<llvm::BranchInst>(block.getTerminator());
  auto* full =
      test != nullptr && test->isConditional() ? dyn_cast<llvm::ICmpInst>(test->getCondition()) : nullptr;
  if (full == nullptr || !full->isEquality() || !full->hasOneUse()) return std::nullopt;
  auto* end = dyn_cast<llvm::LoadInst>(full->getOperand(0));
  auto* capacity = dyn_cast<llvm::LoadInst>(full->getOperand(1));
  if (end == nullptr || capacity == nullptr || !end->isSimple() || !capacity->isSimple()) return std::nullopt;
  NodeId at_end = expressions.uniform(end->getPointerOperand());
  NodeId at_capacity = expressions.uniform(capacity->getPointerOperand());
  if (at_end == absent || at_capacity == absent) return std::nullopt;
  if (nodes.offset(at_capacity, 8) == at_end) std::swap(end, capacity), std::swap(at_end, at_capacity);

  const unsigned when_full = full->getPredicate() == llvm::ICmpInst::ICMP_EQ ? 0 : 1;
  Append append{test, test->getSuccessor(1 - when_full), nullptr, at_end, 0, {capacity, end}};
  if (nodes.offset(at_end, 8) != at_capacity || append.with_room->getSinglePredecessor() != &block ||
      !grows_vector(test->getSuccessor(when_full), append.with_room, nodes.offset(at_end, -8), expressions))
    return std::nullopt;

  find_parts(append, expressions);
  if (append.advance == nullptr || !append.advance->getValueOperand()->getType()->isPointerTy())
    return std::nullopt;
  const std::int64_t size = offset_from_end(append.advance->getValueOperand(), append).value_or(0);
  const auto is_inside = [&](const auto& part) {
    const auto* bytes = dyn_cast<llvm::ConstantInt>(bytes_through(*part.first));
    return bytes != nullptr && part.second >= 0 && bytes->getValue().ule(largest_element) &&
           part.second <= size - bytes->getSExtValue();
  };
  append.size = std::uint32_t(size);
  return size > 0 && size <= largest_element && llvm::all_of(append.parts, is_inside) ? std::optional(append)
                                                                                      : std::nullopt;
}

bool is_blind(const Append& append, llvm::function_ref<bool(llvm::BasicBlock*)> counts) {
  llvm::SmallSetVector<llvm::Value*, 8> derived(append.loads.begin(), append.loads.end());
  for (std::size_t k = 0; k < derived.size(); ++k) {
    for (llvm::Use& use : derived[k]->uses()) {
      auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      if (llvm::isa<llvm::GetElementPtrInst>(user)) {
        derived.insert(user);
      } else if (counts(user->getParent()) && user != append.test->getCondition() && user != append.advance &&
                 !llvm::is_contained(llvm::make_first_range(append.parts), &use)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace lambdajit
