#include "runtime/cuda/backend.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include "runtime/bitcode_format.hpp"
#include "runtime/codegen.hpp"
#include "runtime/cuda/device.hpp"
#include "runtime/cuda/lower.hpp"
#include "runtime/cuda/shape.hpp"
#include "runtime/cuda/survey.hpp"
#include "runtime/skeletons/cuda/launch.hpp"
#include "runtime/stencil/link.hpp"

namespace lambdajit::cuda {
namespace {

// Cached code is this, the PTX, and then the driver's code for it.
struct Header {
  Shape shape;
  std::uint32_t ptx_size;
};

std::unique_ptr<llvm::TargetMachine> machine_for(const Target& target) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  const llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string ignored;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, ignored)
          ->createTargetMachine(triple, "sm_" + std::to_string(target.architecture),
                                "+ptx" + std::to_string(target.ptx), {}, std::nullopt, std::nullopt,
                                llvm::CodeGenOptLevel::Aggressive));
}

// A radix sort counts all digits before it moves a value, so moving values must not change their keys.
bool has_lasting_keys(const Summary& summary, const Variant& variant) {
  std::uint64_t unwritten = variant.isolated;
  for (const Access& access : summary.accesses) {
    if (access.writes() && access.base < most_bases) unwritten &= ~(std::uint64_t{1} << access.base);
  }
  return llvm::all_of(summary.accesses, [&](const Access& access) {
    return access.in_load || access.role == Role::store || has(unwritten, access.base);
  });
}

llvm::Error add_skeleton(llvm::Module& kernel, const Mode& mode, const Shape& shape, std::size_t total_word) {
  const bool counts = shape.skeleton == lambdajit_select;
  llvm::StringMap<std::int64_t> constants{{"value_size", shape.value_size},
                                          {"carry_size", shape.carry_size()},
                                          {"block_size", shape.block},
                                          {"width", shape.width},
                                          {"patch_rank", shape.patch.rank},
                                          {"patch_width", shape.patch.width},
                                          {"patch_depth", shape.patch.depth},
                                          {"row_length", shape.patch.columns},
                                          {"team_size", shape.team},
                                          {"without_kernel_patches", shape.patch.rank == 0},
                                          {"without_kernel_teams", shape.team == 0},
                                          {"is_light", shape.is_light},
                                          {"key_bytes", shape.key_bytes},
                                          {"total_word", total_word},
                                          {"may_regroup", mode.regroup || mode.independent || counts},
                                          {"without_kernel_count", shape.key_bytes == 0},
                                          {"without_kernel_distribute", shape.key_bytes == 0},
                                          {"without_kernel_pack_marks", mode.marked == 0}};
  if (mode.stencil.rank != 0) return stencil::link(kernel, "cuda/stencil", mode, std::move(constants));
  return link_skeleton(kernel, std::string("cuda/") + skeleton_name(shape.skeleton), mode,
                       std::move(constants));
}

// Turns each `kernel_NAME(const Launch&)` into a kernel NAME with the words as its parameter.
void add_kernels(llvm::Module& kernel, std::size_t words, const Shape& shape) {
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

llvm::Expected<std::string> assemble(std::string& ptx) {
  enum { input_ptx = 1, error_log = 5, error_log_size = 6 };
  std::array<char, 4096> log{};
  std::array<int, 2> options{error_log, error_log_size};
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  Link link = nullptr;
  if (llvm::Error error = driver().create_link(2, options.data(), values.data(), &link)) return error;
  const llvm::scope_exit destroy([&] { driver().destroy_link.address(link); });

  void* image = nullptr;
  std::size_t size = 0;
  if (llvm::Error error = in_turn(
          [&] {
            return driver().add_to_link(link, input_ptx, ptx.data(), ptx.size() + 1, "kernel", 0, nullptr,
                                        nullptr);
          },
          [&] { return driver().complete_link(link, &image, &size); })) {
    return llvm::createStringError(llvm::toString(std::move(error)) + ": " +
                                   llvm::StringRef(log.data()).trim());
  }
  return std::string(static_cast<const char*>(image), size);
}

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(Device& device) : device_(device) {}

 private:
  const char* device_name() const override { return "cuda"; }

  std::string identity() const override {
    return llvm::formatv("{0} {1} sm_{2} ptx{3} driver {4} libdevice {5}", device_.name, device_.capability,
                         device_.target.architecture, device_.target.ptx, device_.target.driver_version,
                         libdevice_identity());
  }

  llvm::Expected<Shape> lower(llvm::Module& kernel, Analysis& analysis, const Variant& variant) const {
    const Mode& mode = variant.mode;
    const WordMap words(analysis.summary);
    const bool has_cells = mode.independent && !analysis.cells.empty();
    Shape shape{
        .skeleton = has_cells ? lambdajit_reduce : mode.skeleton,
        .value_size = has_cells ? std::uint32_t(8 * analysis.cells.size()) : std::uint32_t(mode.value_size)};
    if (mode.skeleton == lambdajit_extremes) shape.value_size *= 2;  // Two places.
    if (shape.value_size > Mailbox::largest_value) {
      return llvm::createStringError("its values are larger than %zu bytes", Mailbox::largest_value);
    }

    add_slots_parameter(kernel, analysis);
    state_independence(kernel, analysis, variant);
    if (has_cells) privatise_cells(analysis);
    embed_tables(kernel, analysis, variant);
    translate_accesses(analysis, variant);
    substitute_slots(kernel, analysis.summary, variant);
    if (mode.skeleton != lambdajit_sort || has_lasting_keys(analysis.summary, variant))
      shape.key_bytes = add_key_function(kernel, analysis, mode, OnNan::call_out);
    pass_host_addresses(kernel, words);
    lower_host_calls(kernel, words);
    if (llvm::Error error = check_supported(kernel, mode.may_reserve)) return error;
    lower_atomics(kernel);
    lower_maths(kernel, mode);

    retarget(kernel, *machine_);
    if (llvm::Error error = link_maths(kernel, mode.own_maths)) return error;
    lay_out(shape, kernel, *machine_, analysis.summary, variant);
    if (has_cells) reduce_cells(kernel, analysis.cells);
    const std::size_t total_word = words.addresses + address_names(kernel).size();
    if (llvm::Error error = add_skeleton(kernel, mode, shape, total_word)) return error;
    add_kernels(kernel, sizeof(Launch) / 8 + total_word + shape.total_words(), shape);
    retarget(kernel, *machine_);
    return shape;
  }

  llvm::Expected<std::string> compile(llvm::Module& kernel, Analysis& analysis, const Variant& variant,
                                      Dump dump) const override {
    if (machine_ == nullptr) machine_ = machine_for(device_.target);
    llvm::Expected<Shape> shape = lower(kernel, analysis, variant);
    if (!shape) return shape.takeError();
    if (llvm::Error error = optimise(kernel, *machine_, dump)) return error;
    align_accesses(kernel);
    llvm::Expected<std::string> ptx = emit(kernel, *machine_, llvm::CodeGenFileType::AssemblyFile);
    if (!ptx) return ptx.takeError();
    if (dump) dump(".ptx", *ptx);

    if (llvm::Error error = Turn(device_).check()) return error;
    const CurrentContext current(device_);  // But calls need not wait for the assembler.
    llvm::Expected<std::string> image = assemble(*ptx);
    if (!image) return image.takeError();
    const Header header{*shape, std::uint32_t(ptx->size())};
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) + *ptx + *image;
  }

  llvm::Expected<void*> load(llvm::StringRef code, llvm::ArrayRef<const void*> addresses) const override {
    Header header{};
    std::memcpy(&header, code.data(), sizeof header);
    auto program = std::make_unique<Program>(header.shape, code.substr(sizeof header + header.ptx_size).str(),
                                             addresses.vec());
    Turn turn(device_);
    if (llvm::Error error =
            in_turn([&] { return turn.check(); }, [&] { return program->load(device_.connections); }))
      return error;
    return program.release();
  }

  Remarks remarks(llvm::StringRef code) const override {
    Header header{};
    std::memcpy(&header, code.data(), sizeof header);
    Remarks remarks;
    if (header.shape.is_tunable == 0) return remarks;
    remarks.tuning[Knob::items] =
        std::int32_t(header.shape.is_stencil() ? header.shape.patch.depth : header.shape.width);
    remarks.tuning[Knob::block] = std::int32_t(header.shape.block);
    return remarks;
  }

  Device& device_;
  mutable std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(Device& device) { return std::make_unique<CudaBackend>(device); }

}  // namespace lambdajit::cuda
