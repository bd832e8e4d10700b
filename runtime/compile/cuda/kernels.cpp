#include "runtime/compile/cuda/kernels.hpp"

#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include "runtime/compile/skeletons/link.hpp"
#include "runtime/model/cuda/launch.hpp"

namespace lambdajit::cuda {
namespace {

llvm::Error add_skeleton(llvm::Module& kernel, const Mode& mode, const Shape& shape, std::size_t total_word,
                         std::size_t stop_word) {
  llvm::StringMap<std::int64_t> constants{{"value_size", shape.value_size},
                                          {"carry_size", shape.carry_size()},
                                          {"block_size", shape.block},
                                          {"width", shape.width},
                                          {"patch_rank", shape.patch.rank},
                                          {"patch_width", shape.patch.width},
                                          {"patch_depth", shape.patch.depth},
                                          {"row_length", shape.patch.columns},
                                          {"team_size", shape.team},
                                          {"table_entries", shape.table_entries},
                                          {"without_kernel_patches", shape.patch.rank == 0},
                                          {"without_kernel_teams", shape.team == 0},
                                          {"is_light", shape.is_light},
                                          {"key_bytes", shape.key_bytes},
                                          {"total_word", total_word},
                                          {"stop_word", stop_word},
                                          {"may_regroup", mode.regroup || mode.independent || shape.counts()},
                                          {"without_kernel_count", shape.key_bytes == 0},
                                          {"without_kernel_distribute", shape.key_bytes == 0},
                                          {"without_kernel_pack_marks", mode.marked == 0}};
  if (mode.stencil.rank != 0) return link_stencil(kernel, "cuda/stencil", mode, std::move(constants));
  return link_skeleton(kernel, std::string("cuda/") + skeleton_of(shape.skeleton).name, mode,
                       std::move(constants));
}

// Turns each `kernel_NAME(const Launch&)` into a kernel NAME with the words as its parameter.
void add_entries(llvm::Module& kernel, std::size_t words, const Shape& shape) {
  llvm::SmallVector<llvm::Function*> bodies;
  for (llvm::Function& function : kernel) {
    if (function.getName().starts_with(kernel_prefix)) bodies.push_back(&function);
  }
  for (llvm::Function* body : bodies) {
    llvm::IRBuilder<> builder(kernel.getContext());
    auto* entry =
        llvm::Function::Create(body->getFunctionType(), llvm::GlobalValue::ExternalLinkage,
                               "lambdajit_" + body->getName().drop_front(kernel_prefix.size()), kernel);
    entry->setCallingConv(llvm::CallingConv::PTX_Kernel);
    entry->addFnAttr("nvvm.maxntid", std::to_string(shape.block));
    if (shape.blocks_at_once != 0) entry->addFnAttr("nvvm.minctasm", std::to_string(shape.blocks_at_once));
    entry->addFnAttr(llvm::Attribute::Convergent);
    entry->addParamAttr(0, llvm::Attribute::getWithAlignment(kernel.getContext(), llvm::Align(8)));
    if (8 * words <= most_parameter_bytes) {
      entry->addParamAttr(0, llvm::Attribute::getWithByValType(
                                 kernel.getContext(), llvm::ArrayType::get(builder.getInt64Ty(), words)));
    }
    builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", entry));
    builder.CreateCall(body, entry->getArg(0));
    builder.CreateRetVoid();
    body->setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  for (llvm::GlobalVariable& variable : kernel.globals()) {
    if (variable.hasExternalLinkage() && variable.hasInitializer()) {
      variable.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
}

}  // namespace

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  const llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string ignored;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, ignored)
          ->createTargetMachine(triple, target.processor, target.features, {}, std::nullopt, std::nullopt,
                                llvm::CodeGenOptLevel::Aggressive));
}

Shape first_shape(const Mode& mode, std::size_t cells) {
  if (cells != 0) return {lambdajit_reduce, std::uint32_t(8 * cells)};
  const bool has_two = skeleton_of(mode.skeleton).result == Skeleton::two_places;
  return {mode.skeleton, std::uint32_t(has_two ? 2 * mode.value_size : mode.value_size)};
}

llvm::Error check_value_size(const Shape& shape) {
  if (shape.value_size <= largest_value) return llvm::Error::success();
  return llvm::createStringError("its values are larger than %zu bytes", largest_value);
}

bool has_lasting_keys(const Summary& summary, const Variant& variant) {
  std::uint64_t unwritten = variant.isolated;
  for (const Access& access : summary.accesses) {
    if (access.writes() && access.base < most_bases) unwritten &= ~(std::uint64_t{1} << access.base);
  }
  return llvm::all_of(summary.accesses, [&](const Access& access) {
    return access.in_load || access.role == Role::store || has(unwritten, access.base);
  });
}

llvm::Error add_kernels(llvm::Module& kernel, const Summary& summary, const Mode& mode, const Shape& shape) {
  const std::size_t total_word = WordMap(summary).addresses + address_names(kernel).size();
  if (llvm::Error error = add_skeleton(kernel, mode, shape, total_word, WordMap(summary).stop)) return error;
  add_entries(kernel, sizeof(Launch) / 8 + total_word + shape.total_words(), shape);
  return llvm::Error::success();
}

Remarks remarks_on(const Shape& shape) {
  Remarks remarks;
  if (shape.is_tunable == 0) return remarks;
  remarks.tuning[Knob::items] = std::int32_t(shape.is_stencil() ? shape.patch.depth : shape.width);
  remarks.tuning[Knob::block] = std::int32_t(shape.block);
  return remarks;
}

}  // namespace lambdajit::cuda
