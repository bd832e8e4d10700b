#include "runtime/compile/vectorise/vectorise.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/Support/ScopedPrinter.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>

#include "runtime/compile/pass_runner.hpp"
#include "runtime/compile/vectorise/cost.hpp"
#include "runtime/compile/vectorise/neighbours.hpp"
#include "runtime/compile/vectorise/normalise.hpp"
#include "runtime/compile/vectorise/private_memory.hpp"
#include "runtime/compile/vectorise/repeated_loads.hpp"
#include "runtime/compile/vectorise/widen.hpp"

namespace lambdajit::vectorise {
namespace {

// This many instructions take about 60 ms to compile.
constexpr std::uint64_t most_instructions = 1000;
constexpr std::uint64_t most_instructions_if_asked = 20 * most_instructions;
// More vectors are not worth leaving the first-level cache, and a caller's stack may be small.
constexpr std::uint64_t private_bytes_in_cache = 24 << 10;
constexpr std::uint64_t most_private_bytes = 96 << 10;
constexpr double least_gain = 1.3;

llvm::Error check_types(const llvm::Function& program, const Uniformity& uniformity,
                        const VectorUnit& target) {
  for (const llvm::Instruction& instruction : llvm::instructions(program)) {
    const Form form = form_of(instruction, uniformity, target);
    if (form == Form::scalar || instruction.isTerminator()) continue;
    llvm::Type* type = llvm::isa<llvm::InsertValueInst, llvm::ExtractValueInst>(instruction)
                           ? instruction.getOperand(0)->getType()
                           : instruction.getType();
    if (!type->isVoidTy() && !fits_in_lanes(type)) {
      return llvm::createStringError("no vector holds its values of type `" +
                                     (type->isX86_FP80Ty() ? "long double" : llvm::to_string(*type)) + "`");
    }
  }
  return llvm::Error::success();
}

// Gives a step LLVM's analyses and the shapes, all up to date.
struct WithShapes : llvm::PassInfoMixin<WithShapes> {
  using Step = std::function<void(llvm::FunctionAnalysisManager&, const Nesting&, const Uniformity&)>;
  explicit WithShapes(Step step) : step(std::move(step)) {}
  Step step;

  llvm::PreservedAnalyses run(llvm::Function& program, llvm::FunctionAnalysisManager& analyses) const {
    const Nesting nesting(program);
    step(analyses, nesting, Uniformity(program, nesting));
    return llvm::PreservedAnalyses::none();
  }
};

llvm::Error avoid_gathers(llvm::Function& program, const VectorUnit& target) {
  PassRunner runner(nullptr);
  const auto run = [&](auto pass) {
    llvm::FunctionPassManager passes;
    passes.addPass(std::move(pass));
    runner.run(passes, program);
  };
  bool has_rows = false;
  run(WithShapes([&](auto& analyses, const Nesting& nesting, const Uniformity& uniformity) {
    has_rows = mark_row_loops(nesting, uniformity, target,
                              analyses.template getResult<llvm::ScalarEvolutionAnalysis>(program),
                              analyses.template getResult<llvm::LoopAnalysis>(program));
  }));
  if (has_rows) {
    run(llvm::LoopUnrollPass(llvm::LoopUnrollOptions(/*OptLevel=*/2, /*OnlyWhenForced=*/true)));
    if (llvm::Error error = normalise_control(program)) return error;
  }
  run(WithShapes([&](auto& analyses, const Nesting&, const Uniformity& uniformity) {
    merge_neighbours(program, uniformity, analyses.template getResult<llvm::AAManager>(program));
  }));
  run(WithShapes([&](auto& analyses, const Nesting& nesting, const Uniformity& uniformity) {
    mark_repeated_loads(nesting, uniformity, analyses.template getResult<llvm::AAManager>(program));
  }));
  return llvm::Error::success();
}

}  // namespace

llvm::Expected<Width> vectorise(llvm::Function& program, const Options& options) {
  const VectorUnit& target = options.target;
  const std::uint64_t size_limit = options.insists ? most_instructions_if_asked : most_instructions;
  const auto too_large = [] {
    return llvm::createStringError("its vector code would take too long to compile");
  };
  if (program.getInstructionCount() > size_limit) return too_large();
  const double cost_as_scalars = scalar_cost(program, target);

  llvm::Expected<std::uint64_t> private_bytes = spread_private_memory(program);
  if (!private_bytes) return private_bytes.takeError();
  if (llvm::Error error = normalise_control(program)) return error;
  if (llvm::Error error = avoid_gathers(program, target)) return error;
  const Nesting nesting(program);
  const Uniformity uniformity(program, nesting);
  if (llvm::Error error = check_types(program, uniformity, target)) return error;

  Width width = natural_width(program, nesting, uniformity, target);
  if (options.width.lanes != 0) width.lanes = options.width.lanes;
  while (width.vectors > 1 &&
         (width.total() > options.most_lanes || *private_bytes * width.total() > private_bytes_in_cache ||
          code_size(program, uniformity, target, width) > most_instructions)) {
    width.vectors /= 2;
  }
  while (options.width.lanes == 0 && width.lanes > std::max(options.most_lanes, 4U)) width.lanes /= 2;
  if (options.width.vectors != 0) width.vectors = options.width.vectors;

  if (*private_bytes * width.total() > most_private_bytes)
    return llvm::createStringError("a copy of its local arrays for each lane would need too much stack");
  if (code_size(program, uniformity, target, width) > size_limit) return too_large();
  const double cost_in_lanes =
      vector_cost(program, nesting, uniformity, target, width) / std::min(width.total(), options.most_lanes);
  if (!options.insists && cost_as_scalars < least_gain * cost_in_lanes)
    return llvm::createStringError("that is estimated to be no faster");

  widen(program, nesting, uniformity, target, width);
  return width;
}

}  // namespace lambdajit::vectorise
