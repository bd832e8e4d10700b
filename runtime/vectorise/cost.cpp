#include "runtime/vectorise/cost.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/ProfDataUtils.h>

namespace lambdajit::vectorise {
namespace {

using llvm::Instruction;
using llvm::isa;

// Reciprocal throughputs on recent x86 cores, in cycles.
constexpr double simple_cost = 0.4;
constexpr double division_cost = 4;
constexpr double call_cost = 20;
constexpr double gather_cost_per_lane = 1.4;
constexpr double scatter_cost_per_lane = 3;
constexpr double lane_loop_cost = 3;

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
          llvm::SExtInst, llvm::ZExtInst, llvm::TruncInst, llvm::BitCastInst>(instruction) ||
      instruction.isLifetimeStartOrEnd()) {
    return 0;
  }
  if (is_real_call(instruction) || instruction.isAtomic() || instruction.getOpcode() == Instruction::FRem)
    return call_cost;
  return is_division(instruction) ? division_cost : simple_cost;
}

// Of the widest number that it reads or makes.
unsigned bits_of(const Instruction& instruction) {
  if (isa<llvm::LoadInst, llvm::StoreInst>(instruction))
    return instruction.getDataLayout().getTypeSizeInBits(instruction.getAccessType());
  unsigned bits = instruction.getType()->getScalarSizeInBits();
  for (const llvm::Value* operand : instruction.operands())
    bits = std::max(bits, operand->getType()->getScalarSizeInBits());
  return bits;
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

  double trips(const llvm::Loop* loop) {
    const unsigned exact = evolution.getSmallConstantTripCount(loop);
    const unsigned most = evolution.getSmallConstantMaxTripCount(loop);
    return exact != 0 ? exact : most != 0 ? std::min<double>(most, unknown_trips) : unknown_trips;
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
    if (from == nullptr || !isa<llvm::BranchInst>(from->getTerminator()) ||
        !llvm::extractBranchWeights(*from->getTerminator(), taken, other)) {
      return false;
    }
    if (from->getTerminator()->getSuccessor(1) == block) std::swap(taken, other);
    return 1000 * taken <= other;
  }

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::TargetLibraryInfoImpl library;
  llvm::TargetLibraryInfo library_info;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
};

bool is_vectorisable_alone(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  if (!loop.isInnermost() || !evolution.hasLoopInvariantBackedgeTakenCount(&loop)) return false;
  for (const llvm::PHINode& phi : loop.getHeader()->phis()) {
    const auto keeps_order = [](const llvm::Value* value) {
      return isa<llvm::FPMathOperator>(value) && !llvm::cast<Instruction>(value)->hasAllowReassoc();
    };
    if (llvm::any_of(phi.users(), keeps_order)) return false;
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
unsigned live_vectors(const llvm::Loop& loop, const Uniformity& uniformity, const Target& target) {
  llvm::SmallPtrSet<const llvm::Value*, 16> live;
  live.insert_range(llvm::make_pointer_range(loop.getHeader()->phis()));
  for (const llvm::BasicBlock* block : loop.blocks()) {
    for (const Instruction& instruction : *block) {
      if (isa<llvm::PHINode>(instruction) || form_of(instruction, uniformity, target) != Form::vector)
        continue;
      for (const llvm::Value* operand : instruction.operands()) {
        if (isa<Instruction>(operand) && loop.isLoopInvariant(operand)) live.insert(operand);
      }
    }
  }
  return llvm::count_if(live,
                        [&](const llvm::Value* value) { return !uniformity.shape_of(value).has_base(); });
}

}  // namespace

double scalar_cost(llvm::Function& program, const Target& target) {
  Frequencies frequencies(program);
  llvm::DenseMap<const llvm::Loop*, double> speed_ups;
  for (const llvm::Loop* loop : frequencies.loops.getLoopsInPreorder()) {
    if (is_vectorisable_alone(*loop, frequencies.evolution))
      speed_ups[loop] = std::clamp(frequencies.trips(loop) / 2, 1.0, target.register_bits / 48.0);
  }
  double cost = 0;
  for (const llvm::BasicBlock& block : program) {
    const double frequency =
        frequencies.of(block) / speed_ups.lookup_or(frequencies.loops.getLoopFor(&block), 1.0);
    for (const Instruction& instruction : block) cost += frequency * cost_of(instruction);
  }
  return cost;
}

double vector_cost(const Instruction& instruction, const Uniformity& uniformity, const Target& target,
                   Width width) {
  const double registers =
      width.vectors * std::max(1.0, double(width.lanes) * bits_of(instruction) / target.register_bits);
  switch (form_of(instruction, uniformity, target)) {
    case Form::scalar:
    case Form::broadcast: return cost_of(instruction);
    case Form::vector:
      if (uniformity.shape_of(&instruction).has_base()) return cost_of(instruction);
      if (instruction.isIntDivRem() && bits_of(instruction) > 32)
        return width.total() * (cost_of(instruction) + 2);
      return registers * 1.5 * cost_of(instruction);
    case Form::maths_call: return registers * call_cost;
    case Form::by_lane: return width.total() * (cost_of(instruction) + lane_loop_cost);
    case Form::contiguous: return registers * (element_stride(instruction, uniformity) == 1 ? 1 : 2);
    case Form::interleaved: return registers * 2.5 * double(element_stride(instruction, uniformity));
    case Form::scattered:
      return width.total() *
             (isa<llvm::LoadInst>(instruction) ? gather_cost_per_lane : scatter_cost_per_lane);
  }
  return 0;
}

double vector_cost(llvm::Function& program, const Nesting& nesting, const Uniformity& uniformity,
                   const Target& target, Width width) {
  Frequencies frequencies(program);
  double cost = 0;
  for (const llvm::BasicBlock& block : program) {
    double frequency = frequencies.of(block);
    for (const llvm::Loop* loop = nesting.loops().getLoopFor(&block); loop != nullptr;
         loop = loop->getParentLoop()) {
      if (uniformity.entrants(nesting.node_of(loop->getHeader())) == Entrants::some)
        frequency *= divergent_loop_waste;
    }
    for (const Instruction& instruction : block)
      cost += frequency * vector_cost(instruction, uniformity, target, width);
  }
  return cost;
}

Width natural_width(llvm::Function& program, const Nesting& nesting, const Uniformity& uniformity,
                    const Target& target) {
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
  }
  return width;
}

std::uint64_t code_size(const llvm::Function& program, const Uniformity& uniformity, const Target& target,
                        Width width) {
  std::uint64_t size = 0;
  for (const Instruction& instruction : llvm::instructions(program)) {
    switch (form_of(instruction, uniformity, target)) {
      case Form::scalar: size += 1; break;
      case Form::vector: size += uniformity.shape_of(&instruction).has_base() ? 1 : width.vectors; break;
      case Form::by_lane: size += 10 + 3 * width.vectors; break;
      case Form::interleaved: size += 4 * element_stride(instruction, uniformity) * width.vectors; break;
      default: size += 3 * width.vectors;
    }
  }
  return size;
}

}  // namespace lambdajit::vectorise
