// LLVM's vectoriser is the better one for a short, straight step: it needs no masks, and it groups the
// fields of a struct. The lane vectoriser takes steps with loops, calls or look-ups, and whatever LLVM's
// leaves scalar, if it expects to gain. The tuner later times the choice that was not made.
#include "runtime/compile/cpu/choose_vectoriser.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/compile/codegen.hpp"
#include "runtime/compile/cpu/build_lanes.hpp"
#include "runtime/compile/cpu/build_loop.hpp"
#include "runtime/compile/cpu/expand_maths.hpp"
#include "runtime/compile/cpu/floating_extremes.hpp"
#include "runtime/compile/cpu/maths_in_loops.hpp"
#include "runtime/compile/cpu/side_by_side.hpp"
#include "runtime/compile/vectorise/vector_maths.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cpu {
namespace {

using llvm::isa;

bool is_call_of_function(const llvm::Instruction& instruction) {
  return isa<llvm::CallInst>(instruction) && !isa<llvm::IntrinsicInst>(instruction);
}

// LLVM divides one lane at a time, except by a narrow constant.
bool is_hard_division(const llvm::Instruction& instruction) {
  if (!instruction.isIntDivRem()) return false;
  const auto* divisor = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
  return divisor == nullptr || (divisor->getBitWidth() > 32 && !divisor->getValue().isPowerOf2());
}

// Lanes load neighbouring entries together, where LLVM gathers each.
bool looks_up_by_data(const llvm::Function& step) {
  llvm::SmallSetVector<const llvm::Value*, 16> data;
  for (const llvm::Instruction& instruction : llvm::instructions(step)) {
    const bool loads_data = isa<llvm::LoadInst>(instruction) &&
                            !instruction.hasMetadata(llvm::LLVMContext::MD_invariant_load) &&
                            !isa<llvm::Constant>(llvm::getUnderlyingObject(instruction.getOperand(0)));
    if (instruction.getType()->isIntegerTy() &&
        (loads_data || isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction)))
      data.insert(&instruction);
  }
  for (std::size_t k = 0; k < data.size(); ++k) {
    for (const llvm::User* user : data[k]->users()) {
      if (isa<llvm::GetElementPtrInst>(user)) return true;
      if (user->getType()->isIntegerTy()) data.insert(user);
    }
  }
  return false;
}

bool suits_loop_vectoriser(const llvm::Function& step) {
  return llvm::none_of(llvm::instructions(step), is_call_of_function) &&
         llvm::none_of(llvm::instructions(step), is_hard_division) && !looks_up_by_data(step);
}

// A loop that became a `memcpy` needs no vectors.
bool is_left_scalar(const llvm::Function& entry) {
  bool has_widened_loop = false;  // LLVM says the same of a loop that it only interleaves.
  bool has_vectors = false;
  for (const llvm::Instruction& instruction : llvm::instructions(entry)) {
    if (isa<llvm::MemIntrinsic>(instruction) && !isa<llvm::Constant>(instruction.getOperand(2))) return false;
    llvm::MDNode* loop = instruction.getMetadata(llvm::LLVMContext::MD_loop);
    if (llvm::findOptionMDForLoopID(loop, "llvm.loop.isvectorized") != nullptr) has_widened_loop = true;
    for (const llvm::Value* operand : instruction.operands()) has_vectors |= operand->getType()->isVectorTy();
  }
  return !has_widened_loop || !has_vectors;
}

// For a test that is the same in every step, lanes have a branch.
bool masks_all_lanes_alike(const llvm::Function& entry) {
  return llvm::any_of(llvm::instructions(entry), [](const llvm::Instruction& instruction) {
    const auto* load = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    return load != nullptr && load->getIntrinsicID() == llvm::Intrinsic::masked_load &&
           llvm::getSplatValue(load->getArgOperand(1)) != nullptr;
  });
}

}  // namespace

vectorise::VectorUnit describe_target(const llvm::TargetMachine& machine, const Variant& variant) {
  const llvm::MCSubtargetInfo& processor = *machine.getMCSubtargetInfo();
  const bool has_avx512 = processor.checkFeatures("+avx512f,+avx512vl,+avx512bw,+avx512dq");
  const int widest = has_avx512 ? 512 : processor.checkFeatures("+avx2") ? 256 : 128;
  return {.register_bits = unsigned(std::min(widest, variant.tuning.value_or(Knob::width, widest))),
          .registers = has_avx512 ? 32U : 16U,
          .has_cheap_masks = has_avx512 && !variant.streams(),  // A streaming store has no mask.
          .vector_maths = variant.mode.own_maths && !variant.mode.no_folding};
}

void set_vector_width(llvm::Module& kernel, unsigned bits) {
  for (llvm::Function& function : kernel) {
    if (function.isDeclaration()) continue;
    // LLVM holds back from 512-bit vectors for the sake of code that uses them only now and then.
    function.addFnAttr("prefer-vector-width", std::to_string(bits));
    function.removeFnAttr("min-legal-vector-width");
    // With no frame pointer the stack cannot be aligned, and each spilled vector straddles two cache lines.
    function.addFnAttr("frame-pointer", "all");
  }
}

vectorise::VectorUnit prepare_for_vectors(llvm::Module& kernel, const Variant& variant,
                                          const llvm::TargetMachine& machine) {
  const vectorise::VectorUnit target = describe_target(machine, variant);
  set_vector_width(kernel, target.register_bits);
  if (!variant.mode.no_folding) {
    const MathsLeave leave{machine.getMCSubtargetInfo()->checkFeatures("+fma"), variant.mode.own_maths};
    for (llvm::Function* element : element_functions(kernel)) expand_maths(*element, leave);
  }
  return target;
}

llvm::Expected<std::unique_ptr<llvm::Module>> optimise_steps(llvm::Module& kernel, const Analysis& analysis,
                                                             const Variant& variant,
                                                             llvm::MDNode* independent,
                                                             llvm::TargetMachine& machine, Remarks& remarks) {
  const Tuning& asked = variant.tuning;
  // Lanes run a longer loop as fast as its unrolled body, and it compiles sooner.
  const bool leaves_no_loop = unroll_constant_loops(kernel, machine, /*only_short_ones=*/true);
  const llvm::Function& step = *kernel.getFunction(format::step);
  const vectorise::VectorUnit target = prepare_for_vectors(kernel, variant, machine);

  remarks.tuning[Knob::width] = std::int32_t(target.register_bits);
  remarks.tuning[Knob::vectoriser] = loop_vectoriser;
  remarks.tuning[Knob::unroll] = asked[Knob::unroll];
  const char* obstacle = why_not_side_by_side(step, variant.mode);
  remarks.lanes_apply = obstacle == nullptr;
  const auto use_loop_vectoriser = [&] {
    if (!leaves_no_loop) unroll_constant_loops(kernel, machine);
    if (!leaves_no_loop && !variant.mode.no_folding) {
      for (llvm::Function* element : element_functions(kernel)) free_floating_extremes(*element);
    }
    const MathsInLoops widened(kernel, target);
    build_loop(kernel, analysis, variant, independent);
    return optimise(kernel, machine);
  };

  const bool is_straight = leaves_no_loop && suits_loop_vectoriser(step);
  if (obstacle != nullptr || asked[Knob::vectoriser] == loop_vectoriser) {
    if (llvm::Error error = use_loop_vectoriser()) return error;
    if (obstacle != nullptr && (variant.mode.independent || variant.mode.vouched) && !is_straight)
      remarks.add(std::string("not one element per SIMD lane, as ") + obstacle);
    return nullptr;
  }

  const bool insists = asked[Knob::vectoriser] == lane_vectoriser;
  const bool loop_goes_first = is_straight && !insists;
  std::unique_ptr<llvm::Module> copy = llvm::CloneModule(kernel);
  if (loop_goes_first) {
    if (llvm::Error error = use_loop_vectoriser()) return error;
    const llvm::Function& entry = *kernel.getFunction(entry_name);
    if (!is_left_scalar(entry) && (target.has_cheap_masks || !masks_all_lanes_alike(entry))) return nullptr;
  }

  remarks.is_close_call = !insists;
  const vectorise::Options options{target, {0, unsigned(asked[Knob::unroll])}, variant.most_lanes, insists};
  llvm::Expected<vectorise::Width> width = build_lanes(*copy, analysis, variant.mode, options, machine);
  if (!width) {
    remarks.add("not one element per SIMD lane, as " + llvm::toString(width.takeError()));
    remarks.lanes_apply = !insists;
    if (llvm::Error error = loop_goes_first ? llvm::Error::success() : use_loop_vectoriser()) return error;
    return nullptr;
  }
  if (llvm::Error error = verify(*copy)) return error;
  remarks.tuning[Knob::vectoriser] = lane_vectoriser;
  remarks.tuning[Knob::unroll] = std::int32_t(width->vectors);
  remarks.steps_at_once = std::int32_t(width->total());
  remarks.add(llvm::formatv("one element per SIMD lane, {0} x {1} at once", width->vectors, width->lanes));
  if (llvm::any_of(*copy,
                   [](const llvm::Function& f) { return vectorise::vector_maths_address(f.getName()); }))
    remarks.text += ", with vector maths";
  return copy;
}

}  // namespace lambdajit::cpu
