#include "runtime/compile/analysis/journal.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/analysis/effects.hpp"
#include "runtime/compile/analysis/fields.hpp"

namespace lambdajit {
namespace {

using llvm::dyn_cast;
using llvm::isa;
using Blocks = llvm::SmallSetVector<llvm::BasicBlock*, 16>;

constexpr std::size_t most_notes = 12, most_fences = 4;
constexpr std::uint64_t largest_value = 256;

std::optional<Note::Kind> kind_of(const llvm::Instruction& operation) {
  if (const auto* atomic = dyn_cast<llvm::AtomicRMWInst>(&operation)) {
    switch (atomic->getOperation()) {
      case llvm::AtomicRMWInst::Add: return Note::add;
      case llvm::AtomicRMWInst::Sub: return Note::subtract;
      case llvm::AtomicRMWInst::And: return Note::bit_and;
      case llvm::AtomicRMWInst::Or: return Note::bit_or;
      case llvm::AtomicRMWInst::Xor: return Note::bit_xor;
      default: return std::nullopt;
    }
  }
  if (const auto* extreme = dyn_cast<llvm::MinMaxIntrinsic>(&operation)) {
    const bool is_min = llvm::ICmpInst::isLT(extreme->getPredicate());
    return extreme->isSigned() ? (is_min ? Note::smin : Note::smax) : (is_min ? Note::umin : Note::umax);
  }
  switch (operation.getOpcode()) {
    case llvm::Instruction::Add: return Note::add;
    case llvm::Instruction::Sub: return Note::subtract;
    case llvm::Instruction::And: return Note::bit_and;
    case llvm::Instruction::Or: return Note::bit_or;
    case llvm::Instruction::Xor: return Note::bit_xor;
    case llvm::Instruction::FAdd: return Note::float_add;
    case llvm::Instruction::FSub: return Note::float_subtract;
    default: return std::nullopt;
  }
}

// A cell's loads count as writes elsewhere.
bool writes(const PointerUse& pointer) {
  return pointer.writes && !isa<llvm::LoadInst>(pointer.use->getUser());
}

bool is_number(const llvm::Type* type) {
  return type->isFloatTy() || type->isDoubleTy() ||
         (type->isIntegerTy() && llvm::is_contained({8U, 16U, 32U, 64U}, type->getIntegerBitWidth()));
}

// Nothing waits for it, and it orders no other access.
bool is_blind_atomic(const llvm::Instruction& instruction) {
  const auto* update = dyn_cast<llvm::AtomicRMWInst>(&instruction);
  return update != nullptr && update->use_empty() && !update->isVolatile() && kind_of(*update) &&
         is_number(update->getType()) && update->getOrdering() == llvm::AtomicOrdering::Monotonic;
}

bool is_write(const llvm::Instruction& instruction) {
  return isa<llvm::StoreInst, llvm::MemIntrinsic, llvm::AtomicRMWInst>(instruction);
}

// If the store is `*p = *p op x`, and nothing else sees either value: the load.
llvm::LoadInst* load_updated_by(llvm::StoreInst& store) {
  auto* operation = dyn_cast<llvm::Instruction>(store.getValueOperand());
  if (operation == nullptr || !operation->hasOneUse() || !kind_of(*operation) ||
      !is_number(operation->getType()))
    return nullptr;
  for (unsigned side = 0; side < (operation->isCommutative() ? 2 : 1); ++side) {
    auto* load = dyn_cast<llvm::LoadInst>(operation->getOperand(side));
    if (load != nullptr && load->hasOneUse() && load->getPointerOperand() == store.getPointerOperand() &&
        load->getParent() == store.getParent() &&
        std::none_of(load->getIterator(), store.getIterator(), is_write))
      return load;
  }
  return nullptr;
}

// `if (x > *p) *p = x`, or its like, where nothing else depends on the test.
struct NewExtreme {
  llvm::LoadInst* load;
  llvm::BranchInst* test;
  Note::Kind kind;
};

std::optional<NewExtreme> as_new_extreme(llvm::StoreInst& store) {
  llvm::BasicBlock* block = store.getParent();
  llvm::BasicBlock *before = block->getSinglePredecessor(), *after = block->getSingleSuccessor();
  auto* test = before != nullptr ? dyn_cast<llvm::BranchInst>(before->getTerminator()) : nullptr;
  if (block->size() != 2 || test == nullptr || !test->isConditional() ||
      !llvm::is_contained(test->successors(), after) ||
      llvm::any_of(after->phis(), [&](const llvm::PHINode& phi) {
        return phi.getIncomingValueForBlock(block) != phi.getIncomingValueForBlock(before);
      }))
    return std::nullopt;
  auto* comparison = dyn_cast<llvm::ICmpInst>(test->getCondition());
  llvm::Value* value = store.getValueOperand();
  if (comparison == nullptr || !comparison->hasOneUse() || comparison->isEquality() ||
      !is_number(value->getType()) || !llvm::is_contained(comparison->operand_values(), value))
    return std::nullopt;
  const bool is_first = comparison->getOperand(0) == value;
  auto* load = dyn_cast<llvm::LoadInst>(comparison->getOperand(is_first ? 1 : 0));
  if (load == nullptr || !load->hasOneUse() || load->getPointerOperand() != store.getPointerOperand() ||
      load->getParent() != before || std::any_of(load->getIterator(), before->end(), is_write))
    return std::nullopt;
  llvm::CmpInst::Predicate stores_if =
      is_first ? comparison->getPredicate() : comparison->getSwappedPredicate();
  if (test->getSuccessor(0) != block) stores_if = llvm::CmpInst::getInversePredicate(stores_if);
  const bool is_min = llvm::ICmpInst::isLT(stores_if) || llvm::ICmpInst::isLE(stores_if);
  return NewExtreme{
      load, test,
      comparison->isSigned() ? (is_min ? Note::smin : Note::smax) : (is_min ? Note::umin : Note::umax)};
}

// On data that it was not meant to see, and in a way that no test before it could catch.
bool may_do_harm(llvm::Instruction& instruction) {
  if (auto* call = dyn_cast<llvm::CallBase>(&instruction)) {
    const auto* bytes = dyn_cast<llvm::MemIntrinsic>(call);
    return bytes != nullptr
               ? !isa<llvm::ConstantInt>(bytes->getLength()) ||
                     !llvm::cast<llvm::ConstantInt>(bytes->getLength())->getValue().isIntN(31)
               : only_reads(*call) || uses_only_locale(*call) || !call->getCalledFunction()->isDeclaration();
  }
  if (const auto* local = dyn_cast<llvm::AllocaInst>(&instruction)) return !local->isStaticAlloca();
  const bool indexes_local = instruction.getType()->isPointerTy() &&
                             !isa<llvm::AllocaInst>(instruction.stripInBoundsConstantOffsets()) &&
                             llvm::any_of(origins_of(&instruction), llvm::IsaPred<llvm::AllocaInst>);
  return indexes_local || (instruction.isIntDivRem() && instruction.getType()->isVectorTy());
}

class Finder {
 public:
  Finder(llvm::Function& step, Expressions& expressions, NodePool& nodes, const Analysis& analysis)
      : step_(step), expressions_(expressions), nodes_(nodes), summary_(analysis.summary) {
    for (const PointerUse& pointer : analysis.pointers) pointers_[pointer.use] = &pointer;
  }

  bool run() {
    find_live_blocks();
    if (code.live.empty()) return false;
    const auto is_live = [&](llvm::BasicBlock* block) { return code.live.contains(block); };
    journal.can_run_ahead = expressions_.loops_end(is_live);
    for (llvm::BasicBlock* block : code.live) {
      const auto append = appends_.find(block);
      if (append != appends_.end() && !is_blind(append->second, is_live)) return false;
      if (append != appends_.end()) explained_.insert_range(append->second.loads);
      if (!add_writes(*block)) return false;
    }
    for (llvm::BasicBlock* block : code.live) {
      for (llvm::Instruction& instruction : *block) {
        if (may_do_harm(instruction)) journal.can_run_ahead = false;
        if (!add_reads(instruction)) return false;
      }
    }
    return journal.notes.size() <= most_notes;
  }

  Journal journal;
  JournalCode code;

 private:
  llvm::SmallVector<llvm::BasicBlock*, 2> successors(llvm::BasicBlock* block) const {
    const auto append = appends_.find(block);
    if (append != appends_.end()) return {append->second.with_room};
    return llvm::to_vector<2>(llvm::successors(block));
  }

  void find_live_blocks() {
    Blocks reached;
    Blocks ending;
    llvm::SmallPtrSet<llvm::BasicBlock*, 16> passed;
    reached.insert(&step_.getEntryBlock());
    for (std::size_t k = 0; k < reached.size(); ++k) {
      llvm::BasicBlock* block = reached[k];
      if (llvm::any_of(*block, [](auto& each) { return is_effect(each) && !is_blind_atomic(each); })) {
        journal.stops.push_back(expressions_.guard_by_edges(block));
        continue;
      }
      passed.insert(block);
      if (auto append = append_at(*block, expressions_, nodes_)) appends_.try_emplace(block, *append);
      reached.insert_range(successors(block));
      if (isa<llvm::ReturnInst>(block->getTerminator())) ending.insert(block);
    }
    for (std::size_t k = 0; k < ending.size(); ++k) {
      for (llvm::BasicBlock* before : llvm::predecessors(ending[k])) {
        if (passed.contains(before) && llvm::is_contained(successors(before), ending[k]))
          ending.insert(before);
      }
    }
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&step_)) {
      if (ending.contains(block)) code.live.insert(block);
    }
  }

  Blocks blocks_after(llvm::BasicBlock* block) const {
    Blocks after;
    after.insert_range(successors(block));
    for (std::size_t k = 0; k < after.size(); ++k) {
      if (code.live.contains(after[k])) after.insert_range(successors(after[k]));
    }
    return after;
  }

  bool add_writes(llvm::BasicBlock& block) {
    const auto found = appends_.find(block.getSinglePredecessor());
    const Append* append = found != appends_.end() ? &found->second : nullptr;
    const std::size_t before = journal.notes.size();
    for (llvm::Instruction& instruction : block) {
      if (append != nullptr && &instruction == append->advance) {
        journal.notes.push_back(
            {.end = append->end, .size = append->size, .fence = journal.fences, .kind = Note::append});
        journal.fences += 2;
        code.writes.push_back({.instruction = &instruction, .append = *append});
        continue;
      }
      for (llvm::Use& use : instruction.operands()) {
        const PointerUse* pointer = pointers_.lookup(&use);
        if (pointer == nullptr || !writes(*pointer) ||
            (append != nullptr && llvm::is_contained(llvm::make_first_range(append->parts), &use)))
          continue;
        if (!add_write(*pointer)) return false;
      }
    }
    if (journal.notes.size() == before) return true;
    const Blocks after = blocks_after(&block);
    after_write_.insert_range(after);
    first_write_[&block] = code.writes[before].instruction;
    return !after.contains(&block) && journal.notes.size() <= most_notes;
  }

  bool add_write(const PointerUse& pointer) {
    auto* instruction = llvm::cast<llvm::Instruction>(pointer.use->getUser());
    const auto [origin, base] = pointer.bases.front();
    const auto* bytes = dyn_cast<llvm::ConstantInt>(bytes_through(*pointer.use));
    if (pointer.bases.size() != 1 || pointer.may_be_private || base == absent || bytes == nullptr ||
        bytes->isZero() || bytes->getValue().ugt(largest_value))
      return false;
    Note note{.access = pointer.access,
              .size = std::uint32_t(bytes->getZExtValue()),
              .field = field_of(*pointer.use, origin)};
    JournalCode::Write write{instruction};
    auto* store = dyn_cast<llvm::StoreInst>(instruction);
    if (auto* atomic = dyn_cast<llvm::AtomicRMWInst>(instruction)) {
      note.kind = *kind_of(*atomic);
      note.is_atomic = true;
      write.operand = &atomic->getOperandUse(1);
    } else if (llvm::LoadInst* load = store != nullptr ? load_updated_by(*store) : nullptr) {
      auto* operation = llvm::cast<llvm::Instruction>(store->getValueOperand());
      note.kind = *kind_of(*operation);
      write.operand = &operation->getOperandUse(operation->getOperand(0) == load ? 1 : 0);
      explained_.insert(load);
    } else if (const std::optional<NewExtreme> extreme =
                   store != nullptr ? as_new_extreme(*store) : std::nullopt) {
      note.kind = extreme->kind;
      note.is_conditional = true;
      write.operand = &store->getOperandUse(0);
      write.test = extreme->test;
      explained_.insert(extreme->load);
    }
    if (note.commutes()) spare_columns(note, write, pointer.use->get());
    const auto [fence, is_new] = fences_.try_emplace(base, journal.fences);
    note.fence = fence->second;
    journal.fences += is_new ? 1 : 0;
    journal.notes.push_back(note);
    code.writes.push_back(write);
    return true;
  }

  // An update needs no values if its operand is a constant, and no places if it is of one more field.
  void spare_columns(Note& note, const JournalCode::Write& write, const llvm::Value* pointer) const {
    const auto* constant = dyn_cast<llvm::ConstantInt>(write.operand->get());
    if (constant != nullptr && constant->getValue().isSignedIntN(32))
      note.constant = std::int32_t(constant->getSExtValue());
    for (const auto [k, earlier, its_write] : llvm::enumerate(journal.notes, code.writes)) {
      const auto* store = dyn_cast<llvm::StoreInst>(its_write.instruction);
      if (store == nullptr || !earlier.commutes() || earlier.leader != absent || earlier.size != note.size ||
          store->getParent() != write.instruction->getParent())
        continue;
      const auto distance = pointer->getPointerOffsetFrom(store->getPointerOperand(), step_.getDataLayout());
      if (!distance || std::abs(*distance) >= earlier.field.stride || *distance % note.size != 0) continue;
      note.leader = k;
      note.distance = std::int32_t(*distance);
      return;
    }
  }

  bool add_reads(llvm::Instruction& instruction) {
    const llvm::Instruction* first_write = first_write_.lookup(instruction.getParent());
    for (llvm::Use& use : instruction.operands()) {
      const PointerUse* pointer = pointers_.lookup(&use);
      if (pointer == nullptr || writes(*pointer) || explained_.contains(&instruction)) continue;
      const auto [origin, base] = pointer->bases.front();
      const bool has_base = pointer->bases.size() == 1 && !pointer->may_be_private && base != absent;
      const bool from_data = has_base && summary_.accesses[pointer->access].depends_on_data;
      llvm::Value* bytes = bytes_through(use);
      const auto* size = llvm::dyn_cast_or_null<llvm::ConstantInt>(bytes);
      const JournalRead& read = journal.reads.emplace_back(JournalRead{
          .access = pointer->access,
          .size = size != nullptr && size->getValue().isIntN(31) ? std::uint32_t(size->getZExtValue()) : 0,
          .field = field_of(use, origin),
          .follows_write = after_write_.contains(instruction.getParent()) ||
                           (first_write != nullptr && first_write->comesBefore(&instruction)),
          .is_loose = !has_base || (from_data && summary_.bases[base].storage_end == absent),
          .is_penned = from_data});
      code.reads.push_back(&use);
      if (!has_base) journal.can_run_ahead = false;
      if (read.is_loose && (bytes == nullptr || journal.fences > most_fences)) return false;
    }
    return true;
  }

  llvm::Function& step_;
  Expressions& expressions_;
  NodePool& nodes_;
  const Summary& summary_;
  llvm::DenseMap<const llvm::Use*, const PointerUse*> pointers_;
  llvm::DenseMap<llvm::BasicBlock*, Append> appends_;  // By the block of the test.
  llvm::DenseMap<std::uint32_t, std::uint32_t> fences_;
  llvm::DenseMap<llvm::BasicBlock*, llvm::Instruction*> first_write_;
  llvm::SmallPtrSet<llvm::BasicBlock*, 16> after_write_;
  llvm::SmallPtrSet<llvm::Instruction*, 8> explained_;  // Loads that are part of a note.
};

}  // namespace

void find_journal(llvm::Function& step, Expressions& expressions, NodePool& nodes, Analysis& analysis) {
  Finder finder(step, expressions, nodes, analysis);
  if (!finder.run()) return;
  analysis.summary.journal = std::move(finder.journal);
  analysis.summary.journal.is_possible = true;
  analysis.journal = std::move(finder.code);
}

}  // namespace lambdajit
