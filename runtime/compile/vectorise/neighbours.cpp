#include "runtime/compile/vectorise/neighbours.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <map>

#include "runtime/compile/vectorise/private_memory.hpp"

namespace lambdajit::vectorise {
namespace {

using llvm::Instruction;
using llvm::isa;
using llvm::Value;

constexpr std::size_t most_neighbours = 16;
constexpr std::uint64_t longest_piece = 64;
constexpr std::size_t longest_row_loop = 40;  // Instructions.

// An address as a sum of multiples of values, and a constant. Narrow values count as sign-extended.
struct Sum {
  std::map<const Value*, std::uint64_t> terms;
  std::uint64_t constant = 0;
  int room = 100;

  void add(Value* value, std::uint64_t factor, const llvm::DataLayout& layout) {
    if (--room < 0 || !take_apart(value, factor, layout)) terms[value] += factor;
  }

  bool take_apart(Value* value, std::uint64_t factor, const llvm::DataLayout& layout) {
    using namespace llvm::PatternMatch;
    if (auto* step = llvm::dyn_cast<llvm::GEPOperator>(value)) {
      llvm::SmallMapVector<Value*, llvm::APInt, 4> indices;
      llvm::APInt offset(64, 0);
      if (!step->collectOffset(layout, 64, indices, offset)) return false;
      constant += offset.getZExtValue();
      for (const auto& [index, size] : indices) add(index, size.getZExtValue(), layout);
      add(step->getPointerOperand(), 1, layout);
      return true;
    }
    const unsigned bits = value->getType()->getScalarSizeInBits();
    const auto* arithmetic = llvm::dyn_cast<llvm::OverflowingBinaryOperator>(value);
    const bool extends_evenly = bits == 64 || (arithmetic != nullptr && arithmetic->hasNoSignedWrap());
    Value* a = nullptr;
    Value* b = nullptr;
    const llvm::APInt* number = nullptr;
    if (bits > 64) return false;
    if (match(value, m_APInt(number))) {
      constant += factor * number->getSExtValue();
    } else if (match(value, m_SExtLike(m_Value(a)))) {
      add(a, factor, layout);
    } else if (match(value, m_DisjointOr(m_Value(a), m_Value(b))) ||
               (extends_evenly && match(value, m_Add(m_Value(a), m_Value(b))))) {
      add(a, factor, layout);
      add(b, factor, layout);
    } else {
      return false;
    }
    return true;
  }
};

struct Access {
  Instruction* instruction;
  std::int64_t offset;
};

std::uint64_t size_of(const Instruction& access) {
  return access.getDataLayout().getTypeStoreSize(access.getAccessType());
}

// The most accesses like this one that are worth merging.
std::size_t longest_run(const Instruction& access, const Uniformity& uniformity) {
  if (!isa<llvm::LoadInst, llvm::StoreInst>(access) || is_interleaved_private(access)) return 0;
  const llvm::Type* type = access.getAccessType();
  const Form form = form_of(access, uniformity, {});
  if (type->isPointerTy() || type->isVectorTy() || (form != Form::interleaved && form != Form::scattered))
    return 0;
  const std::size_t most = std::min(most_neighbours, longest_piece / size_of(access));
  const std::int64_t stride = element_stride(access, uniformity);
  if (stride > 1 && (isa<llvm::LoadInst>(access) || std::size_t(stride) <= most))
    return std::min<std::size_t>(most, stride);
  return isa<llvm::LoadInst>(access) || (stride > 1 && size_of(access) >= 4) ? most : 0;
}

class Merger {
 public:
  // `run` is in the order of its addresses. Loads move up to the first, and stores down to the last.
  explicit Merger(llvm::ArrayRef<Access> run) : run_(run), builder_(run[0].instruction->getContext()) {
    std::tie(first_, last_) = std::minmax_element(
        run.begin(), run.end(),
        [](const Access& a, const Access& b) { return a.instruction->comesBefore(b.instruction); });
    const std::uint64_t size = size_of(*run[0].instruction);
    // Shifts take small numbers out of a word more cheaply than shuffles would.
    per_word_ = size < 4 && run.size() * size % 4 == 0 ? 4 / size : 1;
    word_ = per_word_ > 1 ? builder_.getInt32Ty() : run[0].instruction->getAccessType();
    number_ = builder_.getIntNTy(8 * size);
    const std::size_t words = run.size() / per_word_;
    type_ = words > 1 ? llvm::FixedVectorType::get(word_, words) : word_;
  }

  bool is_legal(llvm::AAResults& aliases) const {
    for (Instruction* between = first_->instruction; between != last_->instruction;
         between = between->getNextNode()) {
      if (std::ranges::find(run_, between, &Access::instruction) != run_.end()) continue;
      if (!llvm::isGuaranteedToTransferExecutionToSuccessor(between)) return false;
      if (loads() ? !between->mayWriteToMemory() : !between->mayReadOrWriteMemory()) continue;
      for (const Access& access : run_) {
        const bool passes = between->comesBefore(access.instruction) == loads();
        if (passes && llvm::isModOrRefSet(
                          aliases.getModRefInfo(between, llvm::MemoryLocation::get(access.instruction))))
          return false;
      }
    }
    return true;
  }

  // The accesses' addresses may be dead afterwards.
  void merge(llvm::SmallVectorImpl<llvm::WeakTrackingVH>& addresses) {
    builder_.SetInsertPoint(loads() ? first_->instruction : last_->instruction);
    Value* address = builder_.CreatePtrAdd(llvm::getLoadStorePointerOperand(first_->instruction),
                                           builder_.getInt64(run_[0].offset - first_->offset));
    Instruction* merged = loads() ? load(address) : store(address);
    llvm::SmallVector<Value*> old;
    for (const Access& access : run_) old.push_back(access.instruction);
    llvm::propagateMetadata(merged, old);
    for (const Access& access : run_) {
      addresses.emplace_back(llvm::getLoadStorePointerOperand(access.instruction));
      access.instruction->eraseFromParent();
    }
  }

 private:
  bool loads() const { return isa<llvm::LoadInst>(run_[0].instruction); }
  llvm::Align alignment() const { return llvm::getLoadStoreAlignment(run_[0].instruction); }
  std::uint64_t shift(std::size_t k) const { return k % per_word_ * number_->getIntegerBitWidth(); }

  Instruction* load(Value* address) {
    Instruction* merged = builder_.CreateAlignedLoad(type_, address, alignment());
    for (const auto [k, access] : llvm::enumerate(run_)) {
      Value* value = type_ != word_ ? builder_.CreateExtractElement(merged, k / per_word_) : merged;
      if (per_word_ > 1) value = builder_.CreateTrunc(builder_.CreateLShr(value, shift(k)), number_);
      access.instruction->replaceAllUsesWith(builder_.CreateBitCast(value, access.instruction->getType()));
    }
    return merged;
  }

  Instruction* store(Value* address) {
    Value* whole = llvm::PoisonValue::get(type_);
    Value* word = nullptr;
    for (const auto [k, access] : llvm::enumerate(run_)) {
      Value* value =
          builder_.CreateBitCast(access.instruction->getOperand(0), per_word_ > 1 ? number_ : word_);
      // A byte that was never set must not spoil its neighbours.
      if (per_word_ > 1)
        value = builder_.CreateShl(builder_.CreateZExt(builder_.CreateFreeze(value), word_), shift(k));
      word = k % per_word_ == 0 ? value : builder_.CreateOr(word, value);
      if ((k + 1) % per_word_ == 0)
        whole = type_ != word_ ? builder_.CreateInsertElement(whole, word, k / per_word_) : word;
    }
    return builder_.CreateAlignedStore(whole, address, alignment());
  }

  llvm::ArrayRef<Access> run_;
  const Access* first_ = nullptr;
  const Access* last_ = nullptr;
  llvm::IRBuilder<> builder_;
  std::size_t per_word_;
  llvm::Type* number_;
  llvm::Type* word_;
  llvm::Type* type_;
};

// Accesses of one kind and size, whose addresses differ by constants.
struct Family {
  std::vector<Access> accesses;
  std::size_t longest_run = most_neighbours;
};

std::vector<Family> families_in(llvm::BasicBlock& block, const Uniformity& uniformity) {
  std::vector<Family> families;
  std::map<std::tuple<unsigned, std::uint64_t, decltype(Sum::terms)>, std::size_t> numbers;
  for (Instruction& access : block) {
    const std::size_t longest = longest_run(access, uniformity);
    if (longest < 2) continue;
    Sum address;
    address.add(llvm::getLoadStorePointerOperand(&access), 1, block.getDataLayout());
    const auto [entry, added] =
        numbers.try_emplace({access.getOpcode(), size_of(access), address.terms}, families.size());
    Family& family = added ? families.emplace_back() : families[entry->second];
    family.accesses.push_back({&access, std::int64_t(address.constant)});
    family.longest_run = std::min(family.longest_run, longest);
  }
  return families;
}

bool walks_along_row(Instruction& load, const Uniformity& uniformity, llvm::ScalarEvolution& evolution,
                     const llvm::Loop& loop) {
  if (!isa<llvm::LoadInst>(load) || longest_run(load, uniformity) < 4) return false;
  const auto* walk = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(load.getOperand(0)));
  const auto* step = walk != nullptr ? llvm::dyn_cast<llvm::SCEVConstant>(walk->getOperand(1)) : nullptr;
  return step != nullptr && walk->getLoop() == &loop && step->getAPInt() == size_of(load);
}

bool is_walked_repeatedly(Instruction& load, llvm::ScalarEvolution& evolution, const llvm::Loop& loop) {
  const auto* walk = llvm::cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(load.getOperand(0)));
  return !loop.isOutermost() && evolution.isLoopInvariant(walk->getStart(), loop.getParentLoop());
}

}  // namespace

void merge_neighbours(llvm::Function& program, const Uniformity& uniformity, llvm::AAResults& aliases) {
  // All are found first, since a new instruction has no shape.
  std::vector<Family> families;
  for (llvm::BasicBlock& block : program) llvm::append_range(families, families_in(block, uniformity));
  llvm::SmallVector<llvm::WeakTrackingVH> addresses;
  for (Family& family : families) {
    std::ranges::sort(family.accesses, {}, &Access::offset);
    const auto size = std::int64_t(size_of(*family.accesses[0].instruction));
    for (llvm::ArrayRef<Access> rest = family.accesses; !rest.empty();) {
      std::size_t count = 1;
      while (count < std::min(rest.size(), family.longest_run) &&
             rest[count].offset == rest[count - 1].offset + size) {
        ++count;
      }
      if (Merger merger(rest.take_front(count)); count > 1 && merger.is_legal(aliases))
        merger.merge(addresses);
      rest = rest.drop_front(count);
    }
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(addresses);
}

bool mark_row_loops(const Nesting& nesting, const Uniformity& uniformity, const VectorUnit& target,
                    llvm::ScalarEvolution& evolution, const llvm::LoopInfo& loops) {
  bool marked = false;
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    llvm::BasicBlock& body = *loop->getHeader();
    if (loop->getNumBlocks() != 1 || body.size() > longest_row_loop) continue;
    // Rows of unknown lengths are often short and ragged, but hardly one that is compared with many others.
    const bool lengths_differ = uniformity.entrants(nesting.node_of(&body)) == Entrants::some;
    const auto load = llvm::find_if(body, [&](Instruction& instruction) {
      return walks_along_row(instruction, uniformity, evolution, *loop) &&
             (!lengths_differ || is_walked_repeatedly(instruction, evolution, *loop));
    });
    if (load == body.end()) continue;
    const std::size_t count =
        std::min(longest_run(*load, uniformity), target.register_bits / 8 / size_of(*load));
    loop->setLoopID(nullptr);
    llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", std::bit_floor(count));
    marked = true;
  }
  return marked;
}

}  // namespace lambdajit::vectorise
