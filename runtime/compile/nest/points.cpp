#include "runtime/compile/nest/points.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/nest/flat_index.hpp"
#include "runtime/compile/nest/lift_loops.hpp"
#include "runtime/compile/pass_runner.hpp"
#include "runtime/compile/specialise/specialise.hpp"

namespace lambdajit::nest {
namespace {

constexpr std::uint32_t fewest_columns = 16, fewest_rows = 8;
constexpr std::uint32_t most_columns = 1 << 22;

// Also keeps in a register what a loop now updates in one place.
void simplify(llvm::Function& function, llvm::TargetMachine& machine) {
  run_passes(function, machine,
             "early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
             "loop-mssa(loop-rotate,licm,simple-loop-unswitch<nontrivial>),simplifycfg,loop-mssa(licm),"
             "loop(loop-deletion),early-cse<memssa>,dse,instcombine<no-verify-fixpoint>,adce,loop-simplify");
}

llvm::Function& copy_as_point(llvm::Function& step, llvm::Value* index, unsigned column_bits) {
  llvm::IRBuilder<> types(step.getContext());
  llvm::Type* pointer = types.getPtrTy();
  llvm::Type* small = types.getInt32Ty();
  auto* type = llvm::FunctionType::get(
      types.getVoidTy(), {pointer, pointer, small, small, types.getIntNTy(column_bits), small, pointer},
      false);
  auto* point = llvm::Function::Create(type, llvm::GlobalValue::InternalLinkage, "point", step.getParent());
  copy_step(step, *point, point->getArg(point_arguments), index, point->getArg(point_slots));
  return *point;
}

// `rows` counts through all the planes. Gives the rows in one.
std::uint32_t find_planes(llvm::Function& point, llvm::Value* rows) {
  llvm::IRBuilder<> builder(&point.front().front());
  const std::uint32_t in_plane = columns_of(point, rows, fewest_rows);
  if (in_plane != 0) {
    split_index(builder, rows, in_plane, point.getArg(point_plane), point.getArg(point_row));
  } else {
    rows->replaceAllUsesWith(builder.CreateZExt(point.getArg(point_row), rows->getType(), "", true));
  }
  return in_plane;
}

// SCEV cannot see that arithmetic on a coordinate stays positive unless it is told.
void assume_not_negative(llvm::Function& point) {
  llvm::IRBuilder<> builder(&point.front().front());
  for (const unsigned coordinate : {point_plane, point_row})
    builder.CreateAssumption(builder.CreateIsNotNeg(point.getArg(coordinate)));
}

std::optional<Points> from_flat_index(llvm::Function& step, llvm::TargetMachine& machine) {
  const std::uint32_t columns = columns_of(step, step.getArg(step_parameter), fewest_columns);
  if (columns == 0 || columns > most_columns) return std::nullopt;
  llvm::IRBuilder<> builder(step.getContext());
  llvm::Argument index(builder.getInt64Ty());
  llvm::Argument rows(builder.getInt32Ty());
  llvm::Function& point = copy_as_point(step, &index, 32);
  builder.SetInsertPoint(point.front().begin());
  split_index(builder, &index, columns, &rows, point.getArg(point_column));
  const Points points{.point = &point, .columns = columns, .rows_in_plane = find_planes(point, &rows)};
  assume_not_negative(point);
  simplify(point, machine);
  return points;
}

// With two levels of loops, a step is a whole plane.
std::optional<Points> from_loops(llvm::Function& step, unsigned levels, llvm::TargetMachine& machine) {
  llvm::Argument index(llvm::Type::getInt64Ty(step.getContext()));
  llvm::Function& point = copy_as_point(step, &index, 64);
  Points points{&point};
  if (levels == 1) {
    points.rows_in_plane = find_planes(point, &index);
  } else {
    index.replaceAllUsesWith(llvm::IRBuilder<>(&point.front().front())
                                 .CreateZExt(point.getArg(point_plane), index.getType(), "", true));
  }
  assume_not_negative(point);
  simplify(point, machine);
  if (levels == 2) {
    const std::optional<Lifted> rows =
        lift_loops(*point.getArg(point_row), *point.getArg(point_scratch), false);
    if (!rows || rows->count == 0) return std::nullopt;
    points.rows_in_step = points.rows_in_plane = rows->count;
    simplify(point, machine);
  }
  const std::optional<Lifted> columns =
      lift_loops(*point.getArg(point_column), *point.getArg(point_scratch), true);
  if (!columns || (columns->count != 0 && columns->count < fewest_columns / 2)) return std::nullopt;
  points.extent = columns->extent;
  points.columns = columns->count;
  simplify(point, machine);
  return points;
}

}  // namespace

std::optional<Points> find_points(llvm::Function& step, llvm::TargetMachine& machine) {
  const unsigned levels = loops_of_stores(step);
  std::optional<Points> points =
      levels == 1 || levels == 2 ? from_loops(step, levels, machine) : std::nullopt;
  if (!points) points = from_flat_index(step, machine);
  if (!points) return points;
  // They would keep alive, in each copy of the point, what only they use.
  for (llvm::Instruction& assumption : llvm::make_early_inc_range(llvm::instructions(*points->point))) {
    if (llvm::isa<llvm::AssumeInst, llvm::NoAliasScopeDeclInst>(assumption)) assumption.eraseFromParent();
  }
  run_passes(*points->point, machine, "adce");
  return points;
}

}  // namespace lambdajit::nest
