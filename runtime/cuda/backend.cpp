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
#include "runtime/skeletons/cuda/launch.hpp"
#include "runtime/stencil/link.hpp"
#include "runtime/stencil/schedule.hpp"

namespace lambdajit::cuda {
namespace {

// In a stencil. A tile of 32 x 32 loads an eighth more than it computes, at radius one.
constexpr std::uint32_t positions_per_thread = 4;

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

// Consecutive steps in one thread gain only if their accesses merge into 16-byte ones. Otherwise they would
// spread a warp's accesses over more memory.
std::uint32_t choose_width(const Analysis& analysis, const Variant& variant) {
  const Mode& mode = variant.mode;
  // Here a thread's values share the cost of their tile's look-back.
  if (mode.skeleton == lambdajit_scan || mode.skeleton == lambdajit_select)
    return std::clamp<std::uint64_t>(32 / mode.value_size, 1, 8);
  if (mode.skeleton > lambdajit_reduce) return 1;
  std::uint64_t widest = 4;
  for (const Access& access : analysis.summary.accesses) {
    if (access.is_table || access.kind == AccessKind::cell) continue;
    const Node& size = analysis.summary.nodes[access.size];
    const bool merges = access.base < 64 && ((variant.isolated & variant.aligned) >> access.base & 1) != 0;
    if (!merges || size.op != Op::constant || (access.writes() && !access.unconditional)) return 1;
    widest = std::max<std::uint64_t>(widest, size.value);
  }
  return std::max<std::uint64_t>(16 / std::bit_ceil(widest), 1);
}

llvm::Error add_skeleton(llvm::Module& kernel, const Mode& mode, Shape& shape) {
  llvm::StringMap<std::int64_t> constants{{"value_size", shape.value_size},
                                          {"width", shape.width},
                                          {"block_size", shape.block},
                                          {"key_bytes", shape.key_bytes},
                                          {"may_regroup", mode.regroup || mode.independent},
                                          {"without_kernel_pack_marks", mode.marked == 0}};
  if (mode.stencil.rank == 0)
    return link_skeleton(kernel, std::string("cuda/") + skeleton_name(shape.skeleton), mode,
                         std::move(constants));
  const stencil::BlockTile tile = stencil::block_tile(mode, std::int64_t{shape.width} * shape.block);
  for (const auto [name, extent] :
       llvm::zip(std::array{"tile_planes", "tile_rows", "tile_columns"}, tile.extents))
    constants[name] = extent;
  constants["shares_inputs"] = shape.tile_bytes = std::uint32_t(tile.shared_bytes);
  return stencil::link(kernel, "cuda/stencil", mode, std::move(constants));
}

// Turns each `kernel_NAME(const Launch&)` into a kernel NAME with the words as its parameter.
void add_kernels(llvm::Module& kernel, std::size_t words, std::uint32_t block) {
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
    entry->addFnAttr("nvvm.maxntid", std::to_string(block));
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
  explicit CudaBackend(const Device& device) : device_(device) {}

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
        .value_size = has_cells ? std::uint32_t(8 * analysis.cells.size()) : std::uint32_t(mode.value_size),
        .width = choose_width(analysis, variant),
        .block = block_threads,
        .is_tunable = mode.skeleton == lambdajit_map || (mode.skeleton == lambdajit_reduce && mode.regroup)};
    if (mode.skeleton == lambdajit_extremes) shape.value_size *= 2;  // Two places.
    if (shape.value_size > Pool::largest_value) {
      return llvm::createStringError("its values are larger than %zu bytes", Pool::largest_value);
    }

    add_slots_parameter(kernel, analysis);
    state_independence(kernel, analysis, variant);
    if (has_cells) privatise_cells(analysis);
    embed_tables(kernel, analysis, variant);
    translate_accesses(analysis, variant);
    substitute_slots(kernel, analysis.summary, variant);
    shape.key_bytes = add_key_function(kernel, analysis, mode, OnNan::call_out);
    pass_host_addresses(kernel, words);
    shape.may_stop = lower_host_calls(kernel, words);
    if (llvm::Error error = check_supported(kernel)) return error;
    lower_atomics(kernel);
    lower_maths(kernel, mode);

    retarget(kernel, *machine_);
    if (llvm::Error error = link_maths(kernel, mode.own_maths)) return error;
    if (!unroll_constant_loops(kernel, *machine_)) shape.width = 1;
    if (mode.stencil.rank != 0) shape.width = positions_per_thread;
    if (shape.is_tunable != 0) {
      shape.width = variant.tuning.value_or(Knob::items, int(shape.width));
      shape.block = variant.tuning.value_or(Knob::block, block_threads);
    }
    if (has_cells) reduce_cells(kernel, analysis.cells);
    const std::size_t word_count = sizeof(Launch) / 8 + words.addresses + address_names(kernel).size();
    if (llvm::Error error = add_skeleton(kernel, mode, shape)) return error;
    add_kernels(kernel, word_count, shape.block);
    retarget(kernel, *machine_);
    return shape;
  }

  llvm::Expected<std::string> compile(llvm::Module& kernel, Analysis& analysis, const Variant& variant,
                                      Dump dump) const override {
    if (machine_ == nullptr) machine_ = machine_for(device_.target);
    llvm::Expected<Shape> shape = lower(kernel, analysis, variant);
    if (!shape) return shape.takeError();
    if (llvm::Error error = optimise(kernel, *machine_, dump)) return error;
    llvm::Expected<std::string> ptx = emit(kernel, *machine_, llvm::CodeGenFileType::AssemblyFile);
    if (!ptx) return ptx.takeError();
    if (dump) dump(".ptx", *ptx);

    const CurrentContext current(device_);
    llvm::Expected<std::string> image = assemble(*ptx);
    if (!image) return image.takeError();
    const Header header{*shape, std::uint32_t(ptx->size())};
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) + *ptx + *image;
  }

  llvm::Expected<void*> load(llvm::StringRef code, llvm::ArrayRef<const void*> addresses) const override {
    Header header{};
    std::memcpy(&header, code.data(), sizeof header);
    const std::string image = code.substr(sizeof header + header.ptx_size).str();  // Aligned, as ELF must be.
    const CurrentContext current(device_);
    Module module = nullptr;
    if (llvm::Error error = driver().load_module(&module, image.data())) return error;
    return new Program{header.shape, module, addresses.vec()};
  }

  Remarks remarks(llvm::StringRef code) const override {
    Header header{};
    std::memcpy(&header, code.data(), sizeof header);
    Remarks remarks;
    if (header.shape.is_tunable == 0) return remarks;
    remarks.tuning[Knob::items] = std::int32_t(header.shape.width);
    remarks.tuning[Knob::block] = std::int32_t(header.shape.block);
    return remarks;
  }

  const Device& device_;
  mutable std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Device& device) { return std::make_unique<CudaBackend>(device); }

}  // namespace lambdajit::cuda
