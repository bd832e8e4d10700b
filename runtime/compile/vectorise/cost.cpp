#include "runtime/compile/vectorise/cost.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/IVDescriptors.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/ProfDataUtils.h>

#include "runtime/compile/vectorise/repeated_loads.hpp"

namespace lambdajit::vectorise {
namespace {

using llvm::Instruction;
using llvm::isa;

// Reciprocal throughputs on recent x86 cores, in cycles.
constexpr double simple_cost = 0.4;
constexpr double division_cost = 4;
constexpr double constant_division_cost = 2;
constexpr double call_cost = 20;
constexpr double unpredictable_branch_cost = 6;
constexpr double gather_cost_per_lane = 1.4;
constexpr double scatter_cost_per_lane = 3;
constexpr double masked_store_cost = 10;  // With AVX2 alone, on AMD's processors.
constexpr double lane_loop_cost = 3;

// The share of a loop's chain of latencies that the next element's work does not hide.
constexpr double exposed_latency = 0.6;

constexpr double unknown_trips = 24;
// Lanes wait for the slowest.
constexpr double divergent_loop_waste = 1.5;

bool is_division(const Instruction& instruction) {
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  if (intrinsic != nullptr) return intrinsic->getIntrinsicID() == llvm::Intrinsic::sqrt;
  return instruction.getOpcode() == Instruction::FDiv ||
         (instruction.isIntDivRem() && !isa<llvm::Constant>(instruction.getOperand(1)));
}

bool is_real_call(const Instruction& instruction) {
  return isa<llvm::CallInst>(instruction) &&
         (!isa<llvm::IntrinsicInst>(instruction) || isa<llvm::MemIntrinsic>(instruction));
}

double cost_of(const Instruction& instruction) {
  if (isa<llvm::PHINode, llvm::GetElementPtrInst, llvm::AllocaInst, llvm::AssumeInst, llvm::FreezeInst,
          llvm::InsertElementInst, llvm::ExtractElementInst, llvm::SExtInst, llvm::ZExtInst, llvm::TruncInst,
          llvm::BitCastInst>(instruction) ||
      instruction.isLifetimeStartOrEnd()) {
    return 0;
  }
  if (is_real_call(instruction) || instruction.isAtomic() || instruction.getOpcode() == Instruction::FRem)
    return call_cost;
  if (is_division(instruction)) return division_cost;
  return instruction.isIntDivRem() ? constant_division_cost : simple_cost;
}

double latency_of(const Instruction& instruction) {
  if (isa<llvm::LoadInst>(instruction)) return 5;
  const bool is_slow = instruction.getOpcode() == Instruction::Mul ||
                       (isa<llvm::FPMathOperator>(instruction) && !isa<llvm::SelectInst>(instruction));
  return cost_of(instruction) == simple_cost ? (is_slow ? 3.5 : 1) : 4 * cost_of(instruction);
}

// Of the longest chain from one time round to the next.
double latency_of(const llvm::Loop& loop) {
  double longest = 0;
  for (const llvm::PHINode& phi : loop.getHeader()->phis()) {
    llvm::DenseMap<const llvm::Value*, double> ready{{&phi, 1}};
    for (const llvm::BasicBlock* block : loop.blocks()) {
      for (const Instruction& instruction : *block) {
        if (block == loop.getHeader() && isa<llvm::PHINode>(instruction)) continue;
        double start = 0;
        for (const llvm::Value* operand : instruction.operands())
          start = std::max(start, ready.lookup(operand));
        if (start > 0) ready[&instruction] = start + latency_of(instruction);
      }
    }
    for (const llvm::Value* next : phi.incoming_values()) longest = std::max(longest, ready.lookup(next) - 1);
  }
  return longest;
}

// Of the widest number that it reads or makes.
unsigned bits_of(const Instruction& instruction) {
  if (isa<llvm::LoadInst, llvm::StoreInst>(instruction))
    return instruction.getDataLayout().getTypeSizeInBits(instruction.getAccessType()->getScalarType());
  unsigned bits = instruction.getType()->getScalarSizeInBits();
  for (const llvm::Value* operand : instruction.operands())
    bits = std::max(bits, operand->getType()->getScalarSizeInBits());
  return bits;
}

unsigned shuffles_to_unzip(unsigned fields) { return fields * llvm::Log2_32_Ceil(fields); }

// What is left of a call whose known targets are inlined, each behind a comparison.
bool is_for_unseen_callee(const Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->isIndirectCall() &&
         llvm::any_of(call->getCalledOperand()->users(), [](const llvm::User* user) {
           return isa<llvm::ICmpInst>(user) && isa<llvm::GlobalValue>(user->getOperand(1));
         });
}

// Whether it ends in a branch on a number that was just loaded.
bool is_unpredictable(const llvm::BasicBlock& block, const llvm::LoopInfo& loops) {
  const Instruction* end = block.getTerminator();
  const llvm::Loop* loop = loops.getLoopFor(&block);
  if (end->getNumSuccessors() < 2 || (loop != nullptr && loop->isLoopExiting(&block))) return false;
  const auto* test = llvm::dyn_cast<llvm::CmpInst>(end->getOperand(0));
  return isa<llvm::LoadInst>(test != nullptr ? test->getOperand(0) : end->getOperand(0));
}

// How often each block runs in one call.
struct Frequencies {
  explicit Frequencies(llvm::Function& program)
      : dominators(program),
        loops(dominators),
        library(program.getParent()->getTargetTriple()),
        library_info(library),
        assumptions(program),
        evolution(program, library_info, assumptions, dominators, loops) {}

  // A loop that was unrolled goes round less often.
  double trips(const llvm::Loop* loop) {
    const double unknown = unknown_trips / copies_in(*loop);
    const unsigned exact = evolution.getSmallConstantTripCount(loop);
    const unsigned most = evolution.getSmallConstantMaxTripCount(loop);
    return exact != 0 ? exact : most != 0 ? std::min<double>(most, unknown) : unknown;
  }

  static unsigned copies_in(const llvm::Loop& loop) {
    unsigned copies = 1;
    if (!llvm::getBooleanLoopAttribute(&loop, "llvm.loop.unroll.disable")) return copies;
    for (const Instruction& load : *loop.getHeader()) {
      if (isa<llvm::LoadInst>(load)) copies = std::max(copies, field_count(load));
    }
    return copies;
  }

  double of(const llvm::BasicBlock& block) {
    const auto ends_program = [](const Instruction& instruction) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      return call != nullptr && call->doesNotReturn();
    };
    double frequency = llvm::any_of(block, ends_program) ? 0 : 1;
    for (const llvm::Loop* loop = loops.getLoopFor(&block); loop != nullptr; loop = loop->getParentLoop())
      frequency *= trips(loop);
    // Such as the care that a complex product takes over NaNs.
    for (const llvm::DomTreeNode* node = dominators[&block]; node != nullptr; node = node->getIDom()) {
      if (is_unlikely(node->getBlock())) return frequency / 1000;
    }
    return frequency;
  }

  static bool is_unlikely(const llvm::BasicBlock* block) {
    const llvm::BasicBlock* from = block->getSinglePredecessor();
    std::uint64_t taken = 0;
    std::uint64_t other = 0;
    const auto* branch = from != nullptr ? llvm::dyn_cast<llvm::BranchInst>(from->getTerminator()) : nullptr;
    if (branch == nullptr || branch->isUnconditional()) return false;
    const auto* test = llvm::dyn_cast<llvm::FCmpInst>(branch->getCondition());
    if (test != nullptr && test->getPredicate() == llvm::CmpInst::FCMP_UNO)
      return branch->getSuccessor(0) == block;
    if (isa<llvm::ICmpInst>(branch->getCondition()) && llvm::any_of(*block, is_for_unseen_callee))
      return true;
    if (!llvm::extractBranchWeights(*branch, taken, other)) return false;
    if (branch->getSuccessor(1) == block) std::swap(taken, other);
    return 1000 * taken <= other;
  }

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::TargetLibraryInfoImpl library;
  llvm::TargetLibraryInfo library_info;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
};

bool is_vectorisable_alone(llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  if (!loop.isInnermost() || !evolution.hasLoopInvariantBackedgeTakenCount(&loop)) return false;
  for (llvm::PHINode& phi : loop.getHeader()->phis()) {
    if (evolution.isSCEVable(phi.getType()) && isa<llvm::SCEVAddRecExpr>(evolution.getSCEV(&phi))) continue;
    llvm::RecurrenceDescriptor reduction;
    if (!loop.isLoopSimplifyForm() ||
        !llvm::RecurrenceDescriptor::isReductionPHI(&phi, &loop, reduction, nullptr, nullptr, nullptr,
                                                    &evolution) ||
        reduction.hasExactFPMath()) {
      return false;
    }
  }
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (Instruction& instruction : *block) {
      if (is_real_call(instruction)) return false;
      if (!isa<llvm::LoadInst, llvm::StoreInst>(instruction)) continue;
      const llvm::SCEV* address = evolution.getSCEV(llvm::getLoadStorePointerOperand(&instruction));
      if (evolution.isLoopInvariant(address, &loop)) continue;
      const auto* walk = llvm::dyn_cast<llvm::SCEVAddRecExpr>(address);
      const auto* step = walk != nullptr ? llvm::dyn_cast<llvm::SCEVConstant>(walk->getOperand(1)) : nullptr;
      if (step == nullptr || step->getAPInt().abs().ugt(bits_of(instruction) / 2)) return false;
    }
  }
  return true;
}

// Those that stay in registers all through the loop.
unsigned live_vectors(const llvm::Loop& loop, const Uniformity& uniformity, const VectorUnit& target) {
  unsigned fields = 0;
  llvm::SmallPtrSet<const llvm::Value*, 16> live;
  live.insert_range(llvm::make_pointer_range(loop.getHeader()->phis()));
  for (const llvm::BasicBlock* block : loop.blocks()) {
    for (const Instruction& instruction : *block) {
      if (isa<llvm::LoadInst>(instruction) && field_count(instruction) > 1 &&
          !uniformity.shape_of(&instruction).is_uniform())
        fields = std::max(fields, field_count(instruction));
      if (isa<llvm::PHINode>(instruction) || form_of(instruction, uniformity, target) != Form::vector)
        continue;
      for (const llvm::Value* operand : instruction.operands()) {
        if (isa<Instruction>(operand) && loop.isLoopInvariant(operand)) live.insert(operand);
      }
    }
  }
  return fields + llvm::count_if(
                      live, [&](const llvm::Value* value) { return !uniformity.shape_of(value).has_base(); });
}

// The registers that the values which meet after branches take, for each vector. Calls spill them all anyway.
unsigned joined_vectors(const llvm::Function& program, const Uniformity& uniformity, const VectorUnit& target,
                        unsigned lanes) {
  unsigned most = 0;
  for (const llvm::BasicBlock& block : program) {
    if (llvm::any_of(block, is_real_call)) return 0;
    unsigned registers = 0;
    for (const llvm::PHINode& phi : block.phis()) {
      if (!uniformity.shape_of(&phi).has_base())
        registers += llvm::divideCeil(lanes * bits_of(phi), target.register_bits);
    }
    most = std::max(most, registers);
  }
  return most;
}

}  // namespace

double scalar_cost(llvm::Function& program, const VectorUnit& target) {
  Frequencies frequencies(program);
  llvm::MapVector<llvm::Loop*, double> cost_in;
  for (const llvm::BasicBlock& block : program) {
    const double frequency = frequencies.of(block);
    for (const Instruction& instruction : block)
      cost_in[frequencies.loops.getLoopFor(&block)] += frequency * cost_of(instruction);
    if (is_unpredictable(block, frequencies.loops) &&
        llvm::none_of(llvm::successors(&block), Frequencies::is_unlikely))
      cost_in[frequencies.loops.getLoopFor(&block)] += frequency * unpredictable_branch_cost;
  }
  double total = 0;
  for (auto [loop, cost] : cost_in) {
    if (loop != nullptr && is_vectorisable_alone(*loop, frequencies.evolution)) {
      cost /= std::clamp(frequencies.trips(loop) / 2, 1.0, target.register_bits / 48.0);
    } else if (loop != nullptr && loop->isInnermost()) {
      cost = std::max(cost, frequencies.of(*loop->getHeader()) * exposed_latency * latency_of(*loop));
    }
    total += cost;
  }
  return total;
}

double vector_cost(const Instruction& instruction, const Uniformity& uniformity, const VectorUnit& target,
                   Width width) {
  const double registers =
      width.vectors * std::max(1.0, double(width.lanes) * bits_of(instruction) / target.register_bits);
  switch (form_of(instruction, uniformity, target)) {
    case Form::scalar:
    case Form::broadcast: return cost_of(instruction);
    case Form::vector:
      if (uniformity.shape_of(&instruction).has_base()) return cost_of(instruction);
      if (instruction.isIntDivRem())
        return registers * (is_division(instruction) ? 16 : bits_of(instruction) > 32 ? 9 : 4);
      return registers * 1.5 * cost_of(instruction);
    case Form::maths_call: return registers * call_cost;
    case Form::by_lane: return width.total() * (cost_of(instruction) + lane_loop_cost);
    case Form::contiguous: return registers * (element_stride(instruction, uniformity) == 1 ? 1 : 2);
    case Form::interleaved: {
      const auto stride = double(std::abs(element_stride(instruction, uniformity)));
      const bool skips_gaps = isa<llvm::StoreInst>(instruction) && field_count(instruction) < stride;
      return registers * ((skips_gaps && !target.has_cheap_masks ? masked_store_cost : 2) * stride +
                          shuffles_to_unzip(field_count(instruction)));
    }
    case Form::scattered:
      if (can_be_turned(instruction, uniformity)) return 3 * registers * field_count(instruction);
      if (is_loaded_in_pieces(instruction) && has_whole_chunks(instruction))
        return width.total() * gather_cost_per_lane + 1.5 * registers * field_count(instruction);
      if (is_loaded_in_pieces(instruction))
        return width.total() * gather_cost_per_lane + registers * shuffles_to_unzip(field_count(instruction));
      return width.total() * field_count(instruction) *
             (isa<llvm::LoadInst>(instruction) ? gather_cost_per_lane : scatter_cost_per_lane);
  }
  return 0;
}

double vector_cost(llvm::Function& program, const Nesting& nesting, const Uniformity& uniformity,
                   const VectorUnit& target, Width width) {
  Frequencies frequencies(program);
  double cost = 0;
  for (const llvm::BasicBlock& block : program) {
    double frequency = frequencies.of(block);
    for (const llvm::Loop* loop = nesting.loops().getLoopFor(&block); loop != nullptr;
         loop = loop->getParentLoop()) {
      if (uniformity.entrants(nesting.node_of(loop->getHeader())) == Entrants::some)
        frequency *= divergent_loop_waste;
    }
    for (const Instruction& instruction : block) {
      const llvm::Loop* repeating = loop_that_repeats(instruction, nesting.loops());
      cost += (repeating != nullptr ? frequencies.of(*repeating->getLoopPreheader()) : frequency) *
              vector_cost(instruction, uniformity, target, width);
    }
  }
  return cost;
}

Width natural_width(llvm::Function& program, const Nesting& nesting, const Uniformity& uniformity,
                    const VectorUnit& target) {
  Frequencies frequencies(program);
  double wide_work = 0;
  double narrow_work = 0;
  llvm::MapVector<const llvm::Loop*, double> work_in;
  for (const llvm::BasicBlock& block : program) {
    const double frequency = frequencies.of(block);
    for (const Instruction& instruction : block) {
      if (uniformity.shape_of(&instruction).has_base()) continue;
      (bits_of(instruction) > 32 ? wide_work : narrow_work) += frequency * cost_of(instruction);
      work_in[nesting.loops().getLoopFor(&block)] += frequency * cost_of(instruction);
    }
  }
  Width width{std::max(target.register_bits / (wide_work > narrow_work ? 64 : 32), 4U), 4};
  const auto* busiest = std::ranges::max_element(work_in, {}, [](const auto& entry) { return entry.second; });
  if (busiest != work_in.end() && busiest->first != nullptr) {
    const unsigned room = target.registers / (live_vectors(*busiest->first, uniformity, target) + 1);
    width.vectors = std::bit_floor(std::clamp(room, 1U, 4U));
    if (busiest->first->isOutermost() &&
        4 * joined_vectors(program, uniformity, target, width.lanes) > target.registers)
      width.vectors = std::min(width.vectors, 2U);
  }
  return width;
}

std::uint64_t code_size(const llvm::Function& program, const Uniformity& uniformity, const VectorUnit& target,
                        Width width) {
  std::uint64_t size = 0;
  for (const Instruction& instruction : llvm::instructions(program)) {
    switch (form_of(instruction, uniformity, target)) {
      case Form::scalar: size += 1; break;
      case Form::vector:
        if (uniformity.shape_of(&instruction).has_base()) {
          size += 1;
        } else if (!isa<llvm::InsertElementInst, llvm::ExtractElementInst>(instruction)) {
          size += std::uint64_t{width.vectors} * (!instruction.isIntDivRem()  ? 1
                                                  : bits_of(instruction) > 32 ? 24
                                                                              : 10);
        }
        break;
      case Form::by_lane: size += 10 + 3 * width.vectors; break;
      case Form::interleaved: size += 4 * element_stride(instruction, uniformity) * width.vectors; break;
      case Form::scattered:
        size +=
            std::uint64_t{width.vectors} *
            (is_loaded_in_pieces(instruction) ? 3 * width.lanes + shuffles_to_unzip(field_count(instruction))
                                              : 3 * field_count(instruction));
        break;
      default: size += 3 * width.vectors;
    }
  }
  return size;
}

}  // namespace lambdajit::vectorise
