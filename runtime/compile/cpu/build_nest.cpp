#include "runtime/compile/cpu/build_nest.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/compile/codegen.hpp"
#include "runtime/compile/cpu/build_loop.hpp"
#include "runtime/compile/cpu/choose_vectoriser.hpp"
#include "runtime/compile/cpu/lane_pipeline.hpp"
#include "runtime/compile/cpu/side_by_side.hpp"
#include "runtime/compile/nest/lift_loops.hpp"
#include "runtime/compile/nest/panel.hpp"
#include "runtime/compile/nest/points.hpp"
#include "runtime/compile/pass_runner.hpp"
#include "runtime/compile/skeletons/link.hpp"
#include "runtime/compile/vectorise/shape.hpp"
#include "runtime/compile/vectorise/vectorise.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cpu {
namespace {

using llvm::Instruction;
using llvm::isa;
using nest::Jam;

constexpr unsigned largest_step = 600, largest_tile = 1600;  // Instructions.
constexpr unsigned most_tile_rows = 8;
constexpr unsigned block_rows = 256;
// On Zen 3, packing a strip takes as long as about 20 rows of a product do. A triangle needs finer pieces.
constexpr unsigned rows_in_piece = 192, rows_in_uneven_piece = 48;

bool may_be_nest(const llvm::Function& step, const Analysis& analysis, const Variant& variant) {
  const Mode& mode = variant.mode;
  const auto is_plain = [](const Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call != nullptr && call->hasFnAttr(format::orders_errno)) return false;
    return isa<llvm::LoadInst, llvm::StoreInst, llvm::AssumeInst, llvm::NoAliasScopeDeclInst>(instruction) ||
           !(instruction.mayHaveSideEffects() || instruction.mayReadFromMemory());
  };
  return mode.skeleton == lambdajit_map && mode.stable == Stable::all && mode.narrow &&
         variant.isolated != 0 && !keeps_journal(mode.remedy) && analysis.cells.empty() &&
         step.getInstructionCount() <= largest_step && step.getArg(total_parameter)->use_empty() &&
         why_not_side_by_side(step, mode) == nullptr && nest::is_plain_step(step) &&
         llvm::all_of(llvm::instructions(step), is_plain) &&
         (step.size() > 1 || llvm::any_of(llvm::instructions(step), [](const Instruction& instruction) {
            return instruction.isIntDivRem() || isa<llvm::SExtInst, llvm::ZExtInst>(instruction) ||
                   instruction.isBitwiseLogicOp();
          }));
}

// How far a value moves from one point to the next along a coordinate, where that is plain to see.
class Strides {
 public:
  explicit Strides(const llvm::Argument& coordinate) {
    shapes_[&coordinate] = {vectorise::Shape::strided, 1, true};
    for (const llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(coordinate.getParent())) {
      for (const Instruction& instruction : *block) {
        const vectorise::Shape shape = isa<llvm::PHINode>(instruction)
                                           ? shapes_.lookup(instruction.getOperand(first_way_in(instruction)))
                                           : vectorise::shape_from_operands(instruction, [&](auto* value) {
                                               return shapes_.lookup(value);
                                             });
        shapes_[&instruction] = shape;
      }
    }
  }

  // In elements. Nothing if it is irregular.
  std::optional<std::int64_t> of(const Instruction& access) const {
    const vectorise::Shape place = shapes_.lookup(llvm::getLoadStorePointerOperand(&access));
    const auto size = std::int64_t(access.getDataLayout().getTypeStoreSize(access.getAccessType()));
    return place.has_base() ? std::optional(std::abs(place.stride) / size) : std::nullopt;
  }

 private:
  unsigned first_way_in(const Instruction& phi) const {
    return isa<Instruction>(phi.getOperand(0)) && !shapes_.contains(phi.getOperand(0))
               ? phi.getNumOperands() - 1
               : 0;
  }

  llvm::DenseMap<const llvm::Value*, vectorise::Shape> shapes_;
};

// What a point does, as far as the schedule depends on it.
struct Survey {
  Survey(llvm::Function& point, const Jam& jam) {
    constexpr std::int64_t far = 16;
    const llvm::DominatorTree dominators(point);
    const llvm::LoopInfo loops(dominators);
    const Strides along_row(*point.getArg(nest::point_column));
    const Strides along_column(*point.getArg(nest::point_row));
    has_loops = !loops.empty();
    for (const Instruction& instruction : llvm::instructions(point)) {
      if ((jam.variation_of(&instruction) & Jam::by_column) == 0) continue;
      if (!isa<llvm::LoadInst, llvm::StoreInst>(instruction)) continue;
      llvm::Type* type = instruction.getAccessType()->getScalarType();
      if (point.getDataLayout().getTypeSizeInBits(type) > 32) element_bits = 64;
      turns |= along_row.of(instruction).value_or(0) >= far && along_column.of(instruction) == 1;
    }
    for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
      sums =
          std::max<unsigned>(sums, llvm::count_if(loop->getHeader()->phis(), [&](const llvm::PHINode& phi) {
                               return (jam.variation_of(&phi) & Jam::by_row) != 0 &&
                                      (jam.variation_of(&phi) & Jam::by_column) != 0;
                             }));
    }
  }

  unsigned element_bits = 32;
  unsigned sums = 1;  // That a loop carries for each point.
  bool has_loops = false;
  bool turns = false;  // Some access walks down a column while the points walk along a row.
};

// Adds a `Piece` of the skeleton, with the two parameters of a program for lanes if it is to have those.
llvm::Function& wrap(llvm::Function& point, const llvm::Twine& name, bool has_lanes, bool is_masked,
                     std::size_t slot_count) {
  enum : unsigned { slots, arguments, plane, row, column, low, high, scratch };
  llvm::IRBuilder<> builder(point.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  llvm::Type* small = builder.getInt32Ty();
  llvm::SmallVector<llvm::Type*> types{pointer, pointer, small,  small, builder.getInt64Ty(),
                                       small,   small,   pointer};
  if (has_lanes) types.append({small, small});
  llvm::Function& piece = *declare_entry(*point.getParent(), name.str().c_str(), slot_count, types);
  piece.removeParamAttr(column, llvm::Attribute::NoAlias);
  piece.addParamAttr(scratch, llvm::Attribute::NoAlias);
  builder.SetInsertPoint(llvm::BasicBlock::Create(point.getContext(), "", &piece));
  builder.SetInsertPoint(builder.CreateRetVoid());
  llvm::Value* lane = has_lanes ? static_cast<llvm::Value*>(vectorise::lane_of(piece)) : builder.getInt32(0);
  if (is_masked) {
    llvm::Value* is_live = builder.CreateAnd(builder.CreateICmpSGE(lane, piece.getArg(low)),
                                             builder.CreateICmpSLT(lane, piece.getArg(high)));
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(is_live, builder.GetInsertPoint(), false));
  }
  llvm::Type* type = point.getArg(nest::point_column)->getType();
  llvm::Value* own_column =
      builder.CreateNSWAdd(builder.CreateTrunc(piece.getArg(column), type), builder.CreateSExt(lane, type));
  builder.CreateCall(&point, {piece.getArg(arguments), piece.getArg(slots), piece.getArg(plane),
                              piece.getArg(row), own_column, lane, piece.getArg(scratch)});
  return piece;
}

class NestBuilder {
 public:
  NestBuilder(const nest::Points& points, std::size_t slot_count, const vectorise::VectorUnit& target,
              llvm::TargetMachine& machine)
      : points_(points), point_(*points.point), slot_count_(slot_count), target_(target), machine_(machine) {}

  // False if the nest gains nothing by it. `vectors` is zero unless it is asked for.
  bool build(unsigned vectors, bool insists) {
    const Jam jam(*point_.getArg(nest::point_row), *point_.getArg(nest::point_column));
    const Survey survey(point_, jam);
    std::optional<nest::Panel> panel;
    if (jam.has_common_branches()) panel.emplace(point_, jam);
    has_panel = panel && panel->load_count() != 0;
    const bool turns = panel && survey.turns && !survey.has_loops;
    // A flat index gives its lanes to the columns anyway.
    if (!has_panel && !turns && !(survey.has_loops && points_.extent != nullptr)) return false;

    width = {std::max(target_.register_bits / survey.element_bits, 4U), vectors != 0 ? vectors
                                                                        : turns      ? 2
                                                                        : has_panel  ? target_.registers / 8
                                                                                     : 4};
    if (turns && vectors == 0) width.vectors = std::max(512 / survey.element_bits / width.lanes, 1U);
    while (width.vectors > 1 && points_.columns != 0 && width.total() > points_.columns) width.vectors /= 2;
    if (turns) tile_rows = std::min(width.lanes, most_tile_rows);
    if (has_panel) tile_rows = rows_that_fit(survey, unsigned(panel->load_count()));
    while (tile_rows > 2 && tile_rows * width.vectors * point_.getInstructionCount() > largest_tile)
      tile_rows /= 2;

    if (points_.extent != nullptr) add_scalar(*points_.extent, "extent");
    if (has_panel) add_scalar(*panel->make_measurer(width.total()), "measure");
    if (has_panel && !add_in_lanes(*panel->make_packer(width.total()), "pack", true, true)) return false;
    if (tile_rows > 1) {
      llvm::ValueToValueMapTy copies;
      llvm::Function& tile =
          has_panel ? *panel->make_reader(width.total()) : *llvm::CloneFunction(&point_, copies);
      Jam(*tile.getArg(nest::point_row), *tile.getArg(nest::point_column)).run(tile_rows, 1);
      if (!add_in_lanes(tile, "tile", has_panel, insists || turns)) return false;
    }
    return add_in_lanes(point_, "line", true, insists || tile_rows > 1);
  }

  // Gives the pieces the skeleton's names for them.
  void connect(llvm::Module& kernel) const {
    for (const auto& [name, piece] : pieces_) {
      llvm::Function* declared = kernel.getFunction(llvm::formatv("lambdajit.{0}", name).str());
      if (declared == nullptr) continue;
      for (llvm::User* user : llvm::make_early_inc_range(declared->users())) {
        auto* call = llvm::cast<llvm::CallInst>(user);
        llvm::IRBuilder<> builder(call);
        llvm::SmallVector<llvm::Value*> arguments(call->args());
        arguments.resize(piece->arg_size(), builder.getInt32(0));
        builder.CreateCall(piece, arguments);
        call->eraseFromParent();
      }
    }
  }

  vectorise::Width width;
  unsigned tile_rows = 1;
  bool has_panel = false;

 private:
  // Besides the sums, the registers hold a row of the panel, a broadcast value and a product.
  unsigned rows_that_fit(const Survey& survey, unsigned panel_loads) const {
    const unsigned taken = std::min(width.vectors * panel_loads + 2, target_.registers);
    return std::clamp((target_.registers - taken) / (width.vectors * survey.sums), 2U, most_tile_rows);
  }

  void keep(llvm::Function& piece, const char* name) {
    tidy_function(piece, machine_);
    piece.removeFnAttr(llvm::Attribute::AlwaysInline);
    piece.addFnAttr(llvm::Attribute::NoInline);
    piece.setName(llvm::Twine("nest.") + name);
    pieces_.emplace_back(name, &piece);
  }

  void add_scalar(llvm::Function& point, const char* name) {
    llvm::Function& piece = wrap(point, name, false, false, slot_count_);
    prepare_for_lanes(piece, machine_);
    run_passes(piece, machine_, "adce,loop(indvars,loop-deletion)");
    keep(piece, name);
  }

  bool add_in_lanes(llvm::Function& point, const char* name, bool is_masked, bool insists) {
    llvm::Function& piece = wrap(point, name, true, is_masked, slot_count_);
    prepare_for_lanes(piece, machine_);
    run_passes(piece, machine_, "adce");
    if (llvm::errorToBool(vectorise::vectorise(piece, {target_, width, width.total(), insists}).takeError()))
      return false;
    keep(piece, name);
    return true;
  }

  const nest::Points& points_;
  llvm::Function& point_;
  const std::size_t slot_count_;
  const vectorise::VectorUnit target_;
  llvm::TargetMachine& machine_;
  llvm::SmallVector<std::pair<const char*, llvm::Function*>> pieces_;
};

void describe(const nest::Points& points, const NestBuilder& built, const vectorise::VectorUnit& target,
              Remarks& remarks) {
  remarks.tuning[Knob::vectoriser] = nest_vectoriser;
  remarks.tuning[Knob::width] = std::int32_t(target.register_bits);
  remarks.tuning[Knob::unroll] = std::int32_t(built.width.vectors);
  remarks.lanes_apply = true;
  remarks.is_close_call = built.tile_rows == 1;
  const unsigned steps_in_row = points.extent == nullptr ? points.columns : 1;
  const unsigned rows = points.columns != 0 && built.tile_rows > 1 ? rows_in_piece : rows_in_uneven_piece;
  remarks.steps_at_once = std::int32_t(points.rows_in_step > 1 ? 1 : built.tile_rows * steps_in_row);
  remarks.least_piece = std::int32_t(llvm::divideCeil(rows * steps_in_row, points.rows_in_step));
  remarks.add(
      built.tile_rows == 1
          ? llvm::formatv("as a nest, in strips of {0} columns", built.width.total()).str()
          : llvm::formatv("as a nest, in tiles of {0} x {1}{2}", built.tile_rows, built.width.total(),
                          built.has_panel ? " with a packed panel" : " that are turned in registers"));
}

}  // namespace

llvm::Expected<std::unique_ptr<llvm::Module>> build_nest(const llvm::Module& kernel, const Analysis& analysis,
                                                         const Variant& variant, llvm::TargetMachine& machine,
                                                         Remarks& remarks) {
  const std::int32_t asked = variant.tuning.value_or(Knob::vectoriser, nest_vectoriser);
  if (asked != nest_vectoriser || !may_be_nest(*kernel.getFunction(format::step), analysis, variant))
    return nullptr;
  std::unique_ptr<llvm::Module> code = llvm::CloneModule(kernel);
  llvm::Function& step = *code->getFunction(format::step);
  nest::widen_indices(step);
  unroll_constant_loops(*code, machine, /*only_short_ones=*/true);
  prepare_for_lanes(step, machine);
  const vectorise::VectorUnit target = prepare_for_vectors(*code, variant, machine);
  const std::optional<nest::Points> points = nest::find_points(step, machine);
  if (!points) return nullptr;
  NestBuilder builder(*points, analysis.summary.slots.size(), target, machine);
  if (!builder.build(variant.tuning[Knob::unroll], variant.tuning[Knob::vectoriser] != 0)) return nullptr;

  if (llvm::Error error = link_skeleton(*code, "cpu/nest", variant.mode,
                                        {{"flat_columns", points->extent == nullptr ? points->columns : 0},
                                         {"rows_in_step", points->rows_in_step},
                                         {"rows_in_plane", points->rows_in_plane},
                                         {"block_rows", block_rows / builder.tile_rows * builder.tile_rows},
                                         {"strip", builder.width.total()},
                                         {"tile_rows", builder.tile_rows},
                                         {"has_panel", builder.has_panel}})) {
    return error;
  }
  llvm::Function& entry = *code->getFunction("kernel_run");
  entry.setName(entry_name);
  retarget(*code, machine);
  set_vector_width(*code, target.register_bits);
  tidy_function(entry, machine);
  builder.connect(*code);
  tidy_vector_code(entry, machine);
  if (llvm::Error error = verify(*code)) return error;
  describe(*points, builder, target, remarks);
  return code;
}

}  // namespace lambdajit::cpu
