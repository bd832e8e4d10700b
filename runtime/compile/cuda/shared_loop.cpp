#include "runtime/compile/cuda/shared_loop.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "runtime/compile/specialise/specialise.hpp"

namespace lambdajit::cuda {
namespace {

constexpr unsigned fewest_trips = 64;
constexpr std::int64_t sector_size = 32;

// Of a value that changes by a constant in each iteration.
llvm::ConstantInt* stride_of(const llvm::SCEV* value, const llvm::Loop& loop,
                             llvm::ScalarEvolution& evolution) {
  const auto* series = llvm::dyn_cast<llvm::SCEVAddRecExpr>(value);
  if (series == nullptr || series->getLoop() != &loop) return nullptr;
  const auto* stride = llvm::dyn_cast<llvm::SCEVConstant>(series->getStepRecurrence(evolution));
  return stride != nullptr ? stride->getValue() : nullptr;
}

struct Touch {
  const llvm::SCEV* address;
  std::uint64_t size;
  std::uint32_t base;
  bool writes;
};

// The slot that a pointer comes from.
std::uint32_t word_of(const llvm::Value* pointer, const llvm::Function& step) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(llvm::getUnderlyingObject(pointer, 0));
  if (load == nullptr) return absent;
  llvm::APInt offset(64, 0);
  const llvm::Value* slots =
      load->getPointerOperand()->stripAndAccumulateConstantOffsets(step.getDataLayout(), offset, true);
  return slots == step.getArg(slots_parameter) ? offset.getZExtValue() / 8 : absent;
}

// Nothing if some instruction does more than load or store. Marks are left out: they are only ever set.
std::optional<std::vector<Touch>> touches_of(llvm::BasicBlock& body, llvm::ScalarEvolution& evolution,
                                             const WordMap& words) {
  std::vector<Touch> touches;
  for (llvm::Instruction& access : body) {
    llvm::Value* pointer = llvm::getLoadStorePointerOperand(&access);
    const auto* fill = llvm::dyn_cast<llvm::MemSetInst>(&access);
    const std::uint32_t word = pointer != nullptr ? word_of(pointer, *body.getParent())
                               : fill != nullptr  ? word_of(fill->getRawDest(), *body.getParent())
                                                  : absent;
    if (word >= words.marks && word < words.addresses) continue;
    if (llvm::isa<llvm::MemIntrinsic, llvm::NoAliasScopeDeclInst>(access)) return std::nullopt;
    if (pointer == nullptr) continue;
    touches.push_back({evolution.getSCEV(pointer),
                       body.getDataLayout().getTypeStoreSize(access.getAccessType()),
                       word >= words.bases && word < words.marks ? word - words.bases : absent,
                       llvm::isa<llvm::StoreInst>(access)});
  }
  return touches;
}

bool iterations_meet(llvm::ArrayRef<Touch> touches, const llvm::Loop& loop, llvm::ScalarEvolution& evolution,
                     std::uint64_t isolated) {
  return llvm::any_of(touches, [&](const Touch& store) {
    if (!store.writes) return false;
    const llvm::ConstantInt* stride = stride_of(store.address, loop, evolution);
    return stride == nullptr || llvm::any_of(touches, [&](const Touch& other) {
             if (store.base != other.base && store.base != absent && other.base != absent)
               return !has(isolated, store.base) && !has(isolated, other.base);
             // Both stay within the stride of their own iteration, as the fields of a struct do.
             const auto distance = evolution.computeConstantDifference(other.address, store.address);
             if (!distance) return true;
             const std::int64_t offset = distance->getSExtValue();
             return std::max<std::int64_t>(store.size, offset + other.size) -
                        std::min<std::int64_t>(offset, 0) >
                    std::abs(stride->getSExtValue());
           });
  });
}

// What an expression is in one step, as far as the step's number decides it.
class InStep : public llvm::SCEVRewriteVisitor<InStep> {
 public:
  InStep(llvm::ScalarEvolution& evolution, const llvm::Loop& loop, int number)
      : SCEVRewriteVisitor(evolution) {
    llvm::Argument* index = loop.getHeader()->getParent()->getArg(step_parameter);
    known_[index] = llvm::ConstantInt::get(index->getType(), number);
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the visitor calls it by name.
  const llvm::SCEV* visitUnknown(const llvm::SCEVUnknown* unknown) {
    auto* number = llvm::dyn_cast_or_null<llvm::ConstantInt>(fold(unknown->getValue()));
    return number != nullptr ? SE.getConstant(number) : unknown;
  }

 private:
  llvm::Constant* fold(llvm::Value* value) {
    if (auto* constant = llvm::dyn_cast<llvm::Constant>(value)) return constant;
    if (!known_.try_emplace(value).second ||
        !llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::FreezeInst>(value))
      return known_[value];
    const auto* instruction = llvm::cast<llvm::Instruction>(value);
    llvm::SmallVector<llvm::Constant*, 2> operands;
    for (llvm::Value* operand : instruction->operands()) operands.push_back(fold(operand));
    if (llvm::is_contained(operands, nullptr)) return nullptr;
    return known_[value] = llvm::ConstantFoldInstOperands(instruction, operands, SE.getDataLayout());
  }

  llvm::DenseMap<const llvm::Value*, llvm::Constant*> known_;
};

// How far an address moves from the first step to the second, or zero if that is unknown.
std::int64_t distance_between_steps(const llvm::SCEV* address, const llvm::Loop& loop,
                                    llvm::ScalarEvolution& evolution) {
  const auto distance = evolution.computeConstantDifference(InStep(evolution, loop, 1).visit(address),
                                                            InStep(evolution, loop, 0).visit(address));
  return distance ? std::abs(distance->getSExtValue()) : 0;
}

// By the first step. The others may differ, and the team's code is right for any.
bool is_long(const llvm::SCEV* back_edges, const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  if (llvm::isa<llvm::SCEVCouldNotCompute>(back_edges) ||
      evolution.getTypeSizeInBits(back_edges->getType()) > 64 ||
      !llvm::SCEVExpander(evolution, "")
           .isSafeToExpandAt(back_edges, loop.getLoopPreheader()->getTerminator())) {
    return false;
  }
  const auto* first = llvm::dyn_cast<llvm::SCEVConstant>(InStep(evolution, loop, 0).visit(back_edges));
  return first != nullptr && first->getAPInt().sge(fewest_trips - 1);
}

// Gives whether a team could compute the chain, and gain.
bool find_chain(SharedLoop& shared, const llvm::BasicBlock& body) {
  llvm::SmallPtrSet<const llvm::Value*, 16> in_chain(llvm::from_range, shared.carried);
  const auto pass = [&](const llvm::Value* value) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction != nullptr && instruction->getParent() == &body && !in_chain.contains(value))
      shared.passed.insert(value);
  };
  bool is_worth_it = false;
  for (const llvm::Instruction& instruction :
       llvm::make_range(body.getFirstNonPHIIt(), std::prev(body.end()))) {
    if (llvm::isa<llvm::AssumeInst>(instruction)) continue;
    const bool is_access = llvm::isa<llvm::LoadInst>(instruction) || writes_memory(instruction);
    if (llvm::none_of(instruction.operand_values(),
                      [&](const llvm::Value* operand) { return in_chain.contains(operand); })) {
      shared.apart.push_back(&instruction);
      is_worth_it = is_worth_it || is_access;
      shared.stores = shared.stores || writes_memory(instruction);
      continue;
    }
    if (is_access) return false;
    llvm::for_each(instruction.operand_values(), pass);
    in_chain.insert(shared.chain.emplace_back(&instruction));
  }
  for (const llvm::PHINode* phi : shared.carried) pass(phi->getIncomingValueForBlock(&body));
  for (const llvm::PHINode& phi : shared.after->phis()) pass(phi.getIncomingValue(0));
  const auto is_number = [](const llvm::Value* value) {
    return value->getType()->isIntOrPtrTy() || value->getType()->isFloatingPointTy();
  };
  constexpr std::size_t longest_chain = 24;
  return llvm::all_of(shared.passed, is_number) &&
         shared.chain.size() + shared.passed.size() <= longest_chain &&
         (is_worth_it || shared.apart.size() > 4 * shared.chain.size());
}

}  // namespace

// The only calls that are left are those of maths functions, and with no local variable they have no pointer.
bool writes_memory(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::StoreInst, llvm::MemIntrinsic>(instruction);
}

std::optional<SharedLoop> SharedLoop::of(const llvm::Loop& loop, llvm::ScalarEvolution& evolution,
                                         const Bases& bases) {
  SharedLoop shared{loop.getLoopPreheader(), loop.getExitBlock(), evolution.getBackedgeTakenCount(&loop)};
  if (loop.getNumBlocks() != 1 || !loop.isLoopSimplifyForm() || shared.after == nullptr ||
      !is_long(shared.back_edges, loop, evolution)) {
    return std::nullopt;
  }
  llvm::BasicBlock& body = *loop.getHeader();
  for (llvm::PHINode& phi : body.phis()) {
    llvm::ConstantInt* stride =
        evolution.isSCEVable(phi.getType()) ? stride_of(evolution.getSCEV(&phi), loop, evolution) : nullptr;
    stride != nullptr ? void(shared.counters.emplace_back(&phi, stride)) : shared.carried.push_back(&phi);
  }
  const auto touches = touches_of(body, evolution, bases.words);
  if (!touches || iterations_meet(*touches, loop, evolution, bases.isolated) || !find_chain(shared, body))
    return std::nullopt;

  for (const Touch& touch : *touches) {
    // Only speed depends on this, so take it that no index wraps.
    llvm::SmallVector<const llvm::SCEVPredicate*> assumed;
    const llvm::SCEV* address = evolution.convertSCEVToAddRecWithPredicates(touch.address, &loop, assumed);
    const llvm::ConstantInt* stride = address != nullptr ? stride_of(address, loop, evolution) : nullptr;
    if (stride == nullptr) continue;
    const bool moves_far = std::abs(stride->getSExtValue()) > sector_size;
    const bool steps_are_apart = distance_between_steps(address, loop, evolution) > sector_size;
    shared.walks_rows = shared.walks_rows || (!moves_far && steps_are_apart);
    shared.walks_columns = shared.walks_columns || (moves_far && !steps_are_apart);
  }
  return shared;
}

}  // namespace lambdajit::cuda
