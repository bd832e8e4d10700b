#include "runtime/compile/cuda/shape.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/cuda/nests.hpp"
#include "runtime/compile/nest/jam.hpp"
#include "runtime/compile/pass_runner.hpp"
#include "runtime/model/bitcode_format.hpp"
#include "runtime/model/cuda/launch.hpp"

namespace lambdajit::cuda {
namespace {

// What a block may have without asking for more.
constexpr std::uint32_t most_shared_bytes = 48 << 10;
// Of all the steps that a thread has written out.
constexpr std::uint32_t most_instructions = 4000;
constexpr std::uint32_t instructions_in_a_call = 40;

// Unrolls what has been marked for that now, so that the functions show their real length.
void settle_loops(llvm::Module& kernel, llvm::TargetMachine& machine) {
  for (llvm::Function* function : element_functions(kernel)) {
    if (function->size() == 1) continue;
    run_passes(*function, machine,
               "loop-mssa(licm,loop-rotate,licm),simplifycfg,loop(loop-unroll-full),sroa,early-cse,"
               "instcombine<no-verify-fixpoint>,simplifycfg");
  }
}

// Instructions, or more than any thread may have if there is a loop.
std::uint32_t length_of(const llvm::Function* function) {
  if (function == nullptr) return 0;
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(*function, back_edges);
  std::uint32_t length = back_edges.empty() ? 0 : most_instructions + 1;
  for (const llvm::Instruction& instruction : llvm::instructions(*function)) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    length += callee != nullptr && !callee->isDeclaration() ? instructions_in_a_call : 1;
  }
  return length;
}

// Consecutive steps in one thread gain only if their accesses merge into 16-byte ones. Otherwise they would
// spread a warp's accesses over more memory.
std::uint32_t merging_width(const Summary& summary, const Variant& variant) {
  std::uint64_t widest = 4;
  for (const Access& access : summary.accesses) {
    if (access.is_table || access.kind == AccessKind::cell) continue;
    const Node& size = summary.nodes[access.size];
    const bool merges = access.base < 64 && ((variant.isolated & variant.aligned) >> access.base & 1) != 0;
    if (!merges || size.op != Op::constant || (access.writes() && !access.unconditional && !access.is_grid))
      return 1;
    widest = std::max<std::uint64_t>(widest, size.value);
  }
  return std::max<std::uint64_t>(16 / std::bit_ceil(widest), 1);
}

// Only with constant strides does the compiler see that all rows are aligned.
bool has_constant_geometry(const llvm::Module& kernel) {
  return llvm::all_of(std::array{format::load, format::store}, [&](llvm::StringRef role) {
    return llvm::none_of(llvm::instructions(*kernel.getFunction(role)), [](const llvm::Instruction& load) {
      return llvm::isa<llvm::LoadInst>(load) && load.getType()->isIntegerTy(64) &&
             load.getOperand(0)->stripInBoundsConstantOffsets() ==
                 load.getFunction()->getArg(slots_parameter);
    });
  });
}

void lay_out_stencil(Shape& shape, const llvm::Module& kernel, const Summary& summary,
                     const Variant& variant) {
  constexpr std::uint32_t instructions_in_a_tap = 8;
  const llvm::Function* tap = kernel.getFunction(format::tap);
  const std::uint32_t taps = tap != nullptr ? tap->getNumUses() : 0;
  const std::uint32_t length = length_of(kernel.getFunction(format::step)) + instructions_in_a_tap * taps;
  const std::uint32_t most = std::bit_floor(std::min(most_instructions / length, 128 / shape.value_size));
  Patch& patch = shape.patch;
  patch.rank = variant.mode.stencil.rank;
  shape.is_light = most > 1;
  if (shape.is_light == 0) return;
  if (variant.mode.stencil.has_aligned_rows != 0 && has_constant_geometry(kernel))
    patch.width = std::min(merging_width(summary, variant), most);
  patch.depth = std::min<std::uint32_t>(variant.tuning.value_or(Knob::items, patch.width > 1 ? 4 : 8),
                                        most / patch.width);
}

// Tiles are large, since each costs a look-back.
void lay_out_tiles(Shape& shape, std::uint32_t length) {
  constexpr std::uint32_t most_values = 31, most_bytes = 128;  // For each thread.
  const auto needed = [&] {
    return shared_head_size(shape.block, std::max(shape.value_size, 8U)) + shape.block * shape.value_size;
  };
  while (needed() > most_shared_bytes) shape.block /= 2;
  shape.width = (std::clamp(most_bytes / shape.value_size, 1U, most_values) - 1) | 1;
  shape.is_light = shape.width * length <= most_instructions;
}

// A thread holds its values in registers, so its steps are always written out.
void lay_out_radix_sort(Shape& shape, std::uint32_t length) {
  constexpr std::uint32_t most_values = 19;
  const std::uint32_t room = most_shared_bytes - RadixShared{shape.block, shape.count_size}.values();
  const std::uint32_t fitting = room / shape.block / shape.value_size;
  shape.width = std::clamp(std::min(fitting, most_instructions / length), 1U, most_values);
  shape.is_light = 1;
  shape.blocks_at_once = 3;
}

}  // namespace

void lay_out(Shape& shape, llvm::Module& kernel, llvm::TargetMachine& machine, const Summary& summary,
             const Variant& variant) {
  const Mode& mode = variant.mode;
  const bool has_no_loop = unroll_constant_loops(kernel, machine);
  settle_loops(kernel, machine);
  const auto length = [&](auto... roles) { return (length_of(kernel.getFunction(roles)) + ...); };

  shape.count_size = mode.narrow ? 4 : 8;
  shape.is_tunable = mode.skeleton == lambdajit_map || (mode.skeleton == lambdajit_reduce && mode.regroup);
  if (shape.is_tunable != 0) shape.block = variant.tuning.value_or(Knob::block, int(shape.block));
  if (mode.stencil.rank != 0) return lay_out_stencil(shape, kernel, summary, variant);
  switch (mode.skeleton) {
    case lambdajit_map:
    case lambdajit_reduce:
      if (has_no_loop) shape.width = merging_width(summary, variant);
      if (shape.is_tunable != 0) shape.width = variant.tuning.value_or(Knob::items, int(shape.width));
      if (has_no_loop || shape.skeleton != lambdajit_map || shape.table_entries != 0 ||
          !nest::is_plain_step(*kernel.getFunction(format::step)))
        return;
      add_patch_function(kernel, machine, shape);
      return add_team_function(kernel, shape, WordMap(summary), variant.isolated);
    case lambdajit_scan:
    case lambdajit_select:
      return lay_out_tiles(shape, length(format::step, format::combine, format::load, format::store));
    case lambdajit_sort:
      if (shape.key_bytes != 0) lay_out_radix_sort(shape, length(format::key, format::load, format::store));
      return;
    case lambdajit_merge: shape.width = merged_per_thread; return;
    default: return;
  }
}

}  // namespace lambdajit::cuda
