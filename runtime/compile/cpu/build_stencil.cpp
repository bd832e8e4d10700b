// As with a map, LLVM's vectoriser gets a straight step, and the lane vectoriser one with loops or calls.
#include "runtime/compile/cpu/build_stencil.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/compile/codegen.hpp"
#include "runtime/compile/cpu/build_loop.hpp"
#include "runtime/compile/cpu/lane_pipeline.hpp"
#include "runtime/compile/skeletons/link.hpp"
#include "runtime/compile/vectorise/vectorise.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cpu {
namespace {

constexpr unsigned cache_line = 64;
constexpr const char* lane_functions[] = {"kernel_inner_lane", "kernel_outer_lane"};

// Then nobody can tell how often, or in what order, positions are computed.
bool only_computes(const Summary& summary, const Mode& mode) {
  return mode.stable == Stable::all && (mode.independent || mode.vouched) &&
         llvm::none_of(summary.accesses,
                       [](const Access& access) { return access.writes() && !access.is_grid; });
}

bool calls_functions(const llvm::Function& step) {
  return llvm::any_of(llvm::instructions(step), [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    return call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call) &&
           call->getCalledOperand()->getName() != format::tap;
  });
}

// Widens both functions of a lane, or neither.
llvm::Error widen_lanes(llvm::Module& kernel, const vectorise::Options& options,
                        llvm::TargetMachine& machine) {
  llvm::SmallVector<llvm::Function*, 2> copies;
  for (const char* name : lane_functions) {
    llvm::ValueToValueMapTy unused;
    llvm::Function& copy = *copies.emplace_back(llvm::CloneFunction(kernel.getFunction(name), unused));
    prepare_for_lanes(copy, machine);
    if (llvm::Error error = vectorise::vectorise(copy, options).takeError()) {
      for (llvm::Function* failed : copies) failed->eraseFromParent();
      return error;
    }
  }
  for (const auto [name, copy] : llvm::zip(lane_functions, copies)) {
    kernel.getFunction(name)->replaceAllUsesWith(copy);
    kernel.getFunction(name)->eraseFromParent();
    copy->setName(name);
  }
  return llvm::Error::success();
}

void set_calls_per_block(llvm::Module& kernel, unsigned calls) {
  llvm::LLVMContext& context = kernel.getContext();
  llvm::IRBuilder<> builder(context);
  // One vector for the whole block, whatever its types, so that it need not pass through memory.
  llvm::MDNode* width = llvm::MDNode::get(context, {llvm::MDString::get(context, "llvm.loop.vectorize.width"),
                                                    llvm::ConstantAsMetadata::get(builder.getInt32(calls))});
  for (llvm::Instruction& instruction :
       llvm::make_early_inc_range(llvm::instructions(kernel.getFunction(entry_name)))) {
    llvm::MDNode* loop = instruction.getMetadata(llvm::LLVMContext::MD_loop);
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (llvm::findOptionMDForLoopID(loop, "llvm.loop.interleave.count") != nullptr) {
      instruction.setMetadata(llvm::LLVMContext::MD_loop,
                              llvm::makePostTransformationMetadata(context, loop, {}, width));
    } else if (call != nullptr && call->getCalledOperand()->getName() == "lambdajit.calls_per_block") {
      instruction.replaceAllUsesWith(builder.getInt64(calls));
      instruction.eraseFromParent();
    }
  }
}

void allow_inlining(llvm::Function& function) {
  function.removeFnAttr(llvm::Attribute::NoInline);
  function.addFnAttr(llvm::Attribute::AlwaysInline);
  function.setLinkage(llvm::GlobalValue::InternalLinkage);
}

}  // namespace

llvm::Error build_stencil(llvm::Module& kernel, const Analysis& analysis, const Variant& variant,
                          llvm::TargetMachine& machine, Remarks& remarks) {
  const Mode& mode = variant.mode;
  const unsigned size = mode.stencil.output_size;
  const bool in_blocks =
      only_computes(analysis.summary, mode) && llvm::none_of(kernel, [](const llvm::Function& function) {
        return function.isDeclaration() && function.hasFnAttribute(format::orders_errno);
      });
  const bool fills_lines = in_blocks && size <= 16 && std::has_single_bit(size);
  const bool streams = fills_lines && variant.streams();
  const unsigned lanes = fills_lines ? cache_line / size : size <= cache_line ? 16 : 1;
  lower_maths(kernel, mode);
  const bool is_straight =
      unroll_constant_loops(kernel, machine) && !calls_functions(*kernel.getFunction(format::step));
  if (llvm::Error error =
          link_stencil(kernel, "cpu/stencil", mode,
                       {{"slot_count", analysis.summary.slots.size()},
                        {"in_blocks", in_blocks},
                        {"knows_radius", mode.stable == Stable::all},
                        {"lanes", lanes},
                        {"streams", streams},
                        // Under a policy, an element may read its own output through a capture.
                        {"stores_once", streams || !mode.independent}})) {
    return error;
  }
  kernel.getFunction("kernel_run")->setName(entry_name);
  retarget(kernel, machine);
  const vectorise::VectorUnit target = describe_target(machine, variant);
  set_vector_width(kernel, target.register_bits);
  for (const char* name : lane_functions) allow_inlining(*kernel.getFunction(name));

  remarks.tuning[Knob::width] = std::int32_t(target.register_bits);
  if (streams) remarks.tuning[Knob::streaming] = streaming_on;
  unsigned calls = lanes;
  if (!in_blocks) {
    remarks.text = "one position at a time, as the order or number of calls could be seen";
  } else if (!is_straight && lanes > 1) {
    const unsigned per_vector = std::min(lanes, target.register_bits / 32);
    llvm::Error error = widen_lanes(kernel, {target, {per_vector, lanes / per_vector}}, machine);
    if (!error) calls = 1;
    remarks.text = error ? "not one element per SIMD lane, as " + llvm::toString(std::move(error))
                         : "one element per SIMD lane";
  }
  set_calls_per_block(kernel, calls);
  return llvm::Error::success();
}

}  // namespace lambdajit::cpu
