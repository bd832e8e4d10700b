// Tiles a nest in registers. For a product of matrices, a step
//
//   for k: sum += a[row * n + k] * b[k * n + column]
//
// loads two values for each multiplication. A patch of 8 x 4 steps runs their loops as one, and has each
// instruction once for each row, column or step that it depends on: 12 loads for 32 multiplications. Each sum
// keeps its order. All the steps of a patch must take the same branches.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "runtime/compile/cuda/nests.hpp"
#include "runtime/compile/pass_runner.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cuda {
namespace {

using namespace llvm::PatternMatch;

// A warp lies along a row.
constexpr std::uint64_t fewest_columns = 32;
constexpr unsigned widest_patch = 4, deepest_patch = 8;
// Of the values that a patch carries round its loops.
constexpr std::uint64_t most_carried_bytes = 256;
constexpr std::uint64_t most_instructions = 4000;

enum PatchParameter : unsigned { row_parameter = 1, column_parameter, patch_slots_parameter };

// Steps fit 31 bits, so these all have the step's value.
bool is_index(llvm::Value* value, const llvm::Value* step) {
  llvm::Value* inner = nullptr;
  if (value == step) return true;
  if (!value->getType()->isIntegerTy(32) && !value->getType()->isIntegerTy(64)) return false;
  const bool converts = match(value, m_Trunc(m_Value(inner))) || match(value, m_ZExtOrSExt(m_Value(inner))) ||
                        match(value, m_Freeze(m_Value(inner))) ||
                        match(value, m_And(m_Value(inner), m_SpecificInt(0xffffffff))) ||
                        match(value, m_AShr(m_Shl(m_Value(inner), m_SpecificInt(32)), m_SpecificInt(32)));
  return converts && is_index(inner, step);
}

struct Split {
  enum { none, row, column, row_start } gives = none;
  std::uint64_t columns = 0;
};

Split split_by(llvm::Instruction& instruction, const llvm::Value* step) {
  llvm::Value* index = nullptr;
  std::uint64_t number = 0;
  if (!match(&instruction, m_BinOp(m_Value(index), m_ConstantInt(number))) || !is_index(index, step))
    return {};
  switch (instruction.getOpcode()) {
    case llvm::Instruction::SDiv:
    case llvm::Instruction::UDiv: return {Split::row, number};
    case llvm::Instruction::SRem:
    case llvm::Instruction::URem: return {Split::column, number};
    case llvm::Instruction::AShr:
    case llvm::Instruction::LShr: return {Split::row, std::uint64_t{1} << number % 64};
    case llvm::Instruction::And:
      if (llvm::isMask_64(number)) return {Split::column, number + 1};
      if (llvm::isMask_32(~number & 0x7fffffff)) return {Split::row_start, (~number & 0x7fffffff) + 1};
      return {};
    default: return {};
  }
}

std::uint64_t columns_of(llvm::Function& step) {
  for (llvm::Instruction& instruction : llvm::instructions(step)) {
    const std::uint64_t columns = split_by(instruction, step.getArg(step_parameter)).columns;
    if (columns >= fewest_columns && columns <= 1 << 28) return columns;
  }
  return 0;
}

// A copy of the step that takes its row and its column.
llvm::Function* with_coordinates(llvm::Function& step, std::uint64_t columns) {
  llvm::IRBuilder<> builder(step.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  auto* type = llvm::FunctionType::get(builder.getVoidTy(),
                                       {pointer, builder.getInt32Ty(), builder.getInt32Ty(), pointer}, false);
  auto* patch = llvm::Function::Create(type, step.getLinkage(), "lambdajit.patch", step.getParent());
  llvm::ValueToValueMapTy copies;
  for (llvm::Argument& parameter : step.args())
    copies[&parameter] = llvm::Constant::getNullValue(parameter.getType());
  copies[step.getArg(arguments_parameter)] = patch->getArg(arguments_parameter);
  copies[step.getArg(slots_parameter)] = patch->getArg(patch_slots_parameter);
  const std::unique_ptr<llvm::Argument> index = std::make_unique<llvm::Argument>(builder.getInt64Ty());
  copies[step.getArg(step_parameter)] = index.get();
  llvm::SmallVector<llvm::ReturnInst*> returns;
  llvm::CloneFunctionInto(patch, &step, copies, llvm::CloneFunctionChangeType::LocalChangesOnly, returns);

  builder.SetInsertPoint(patch->front().begin());
  const auto value_of = [&](decltype(Split::gives) part, llvm::Type* integer) {
    llvm::Value* row = builder.CreateZExt(patch->getArg(row_parameter), integer, "", true);
    llvm::Value* column = builder.CreateZExt(patch->getArg(column_parameter), integer, "", true);
    if (part == Split::row || part == Split::column) return part == Split::row ? row : column;
    llvm::Value* start = builder.CreateMul(row, llvm::ConstantInt::get(integer, columns), "", true, true);
    return part == Split::row_start ? start : builder.CreateAdd(start, column, "", true, true);
  };
  llvm::SmallVector<std::pair<llvm::Value*, Split>> replaced{{index.get(), {}}};
  for (llvm::Instruction& instruction : llvm::instructions(*patch)) {
    const Split split = split_by(instruction, index.get());
    if (split.columns == columns) replaced.emplace_back(&instruction, split);
    if (is_index(&instruction, index.get())) replaced.emplace_back(&instruction, Split{});
  }
  for (const auto& [value, split] : replaced)
    value->replaceAllUsesWith(value_of(split.gives, value->getType()));
  return patch;
}

class Jam {
 public:
  explicit Jam(llvm::Function& patch) : patch_(patch) {
    spread(patch.getArg(row_parameter), by_row);
    spread(patch.getArg(column_parameter), by_column);
  }

  bool has_common_branches() const {
    return llvm::none_of(
        patch_, [&](const llvm::BasicBlock& block) { return varies_.contains(block.getTerminator()); });
  }

  bool shares_loads(const llvm::LoopInfo& loops) const {
    return llvm::any_of(llvm::instructions(patch_), [&](const llvm::Instruction& load) {
      return llvm::isa<llvm::LoadInst>(load) && loops.getLoopFor(load.getParent()) != nullptr &&
             llvm::is_contained({by_row, by_column}, varies_.lookup(&load));
    });
  }

  bool fits(unsigned rows, unsigned columns) const {
    std::uint64_t instructions = 0;
    std::uint64_t carried = 0;
    for (const llvm::Instruction& instruction : llvm::instructions(patch_)) {
      const unsigned varies = varies_.lookup(&instruction);
      const unsigned copies = ((varies & by_row) != 0 ? rows : 1) * ((varies & by_column) != 0 ? columns : 1);
      instructions += copies;
      if (llvm::isa<llvm::PHINode>(instruction) && !instruction.getType()->isPointerTy() && varies != 0)
        carried += copies * patch_.getDataLayout().getTypeStoreSize(instruction.getType());
    }
    return instructions <= most_instructions && carried <= most_carried_bytes;
  }

  void run(unsigned rows, unsigned columns) {
    llvm::SmallVector<llvm::Instruction*> originals;
    for (llvm::Instruction& instruction : llvm::instructions(patch_)) {
      if (varies_.contains(&instruction)) originals.push_back(&instruction);
    }
    llvm::IRBuilder<> builder(&patch_.front().front());
    for (const auto [parameter, count] : {std::pair(row_parameter, rows), {column_parameter, columns}}) {
      for (unsigned k = 0; k < count; ++k) {
        copy_of(patch_.getArg(parameter), k, k) =
            builder.CreateAdd(patch_.getArg(parameter), builder.getInt32(k), "", true, true);
      }
    }
    llvm::SmallVector<std::tuple<llvm::Instruction*, unsigned, unsigned>> made;
    for (llvm::Instruction* original : originals) {
      for (unsigned k = 0; k < rows * columns; ++k) {
        llvm::Value*& copy = copy_of(original, k / columns, k % columns);
        if (copy != nullptr) continue;
        builder.SetInsertPoint(original);
        copy = std::get<0>(made.emplace_back(builder.Insert(original->clone()), k / columns, k % columns));
      }
    }
    for (const auto [copy, row, column] : made) {
      for (llvm::Use& operand : copy->operands()) {
        if (varies_.contains(operand.get())) operand.set(copy_of(operand.get(), row, column));
      }
    }
    for (llvm::Instruction* original : originals) original->dropAllReferences();
    for (llvm::Instruction* original : originals) original->eraseFromParent();
  }

 private:
  static constexpr unsigned by_row = 1, by_column = 2;

  void spread(const llvm::Value* source, unsigned axis) {
    for (llvm::SmallVector<const llvm::Value*> open{source}; !open.empty();) {
      const llvm::Value* value = open.pop_back_val();
      unsigned& varies = varies_[value];
      if ((std::exchange(varies, varies | axis) & axis) == 0) llvm::append_range(open, value->users());
    }
  }

  llvm::Value*& copy_of(const llvm::Value* value, unsigned row, unsigned column) {
    const unsigned varies = varies_.lookup(value);
    return copies_[{value, (varies & by_row) != 0 ? row : 0, (varies & by_column) != 0 ? column : 0}];
  }

  llvm::Function& patch_;
  llvm::DenseMap<const llvm::Value*, unsigned> varies_;
  llvm::DenseMap<std::tuple<const llvm::Value*, unsigned, unsigned>, llvm::Value*> copies_;
};

}  // namespace

bool is_plain_step(const llvm::Function& step) {
  return llvm::none_of(llvm::instructions(step), [](const llvm::Instruction& instruction) {
    return instruction.isAtomic() || instruction.isVolatile() || llvm::isa<llvm::AllocaInst>(instruction);
  });
}

void add_patch_function(llvm::Module& kernel, llvm::TargetMachine& machine, Shape& shape) {
  llvm::Function& step = *kernel.getFunction(format::step);
  const std::uint64_t columns = columns_of(step);
  if (columns == 0 || shape.count_size != 4) return;
  llvm::Function& patch = *with_coordinates(step, columns);
  run_passes(patch, machine, "early-cse,instcombine<no-verify-fixpoint>,adce");

  const llvm::DominatorTree dominators(patch);
  const llvm::LoopInfo loops(dominators);
  Jam jam(patch);
  unsigned width = std::gcd<std::uint64_t>(columns, widest_patch);
  unsigned depth = deepest_patch;
  while (depth > 1 && !jam.fits(depth, width)) (width < depth ? depth : width) /= 2;
  if (depth == 1 || !jam.has_common_branches() || !jam.shares_loads(loops)) return patch.eraseFromParent();

  jam.run(depth, width);
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    // So that the loads along the loop merge too.
    if (loop->isInnermost()) llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", widest_patch);
  }
  shape.patch = {.rank = 2, .width = width, .depth = depth, .columns = std::uint32_t(columns)};
}

}  // namespace lambdajit::cuda
