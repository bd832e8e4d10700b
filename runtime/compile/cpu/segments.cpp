#include "runtime/compile/cpu/segments.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "runtime/compile/cpu/build_loop.hpp"
#include "runtime/compile/cpu/segment_start.hpp"
#include "runtime/compile/pass_runner.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cpu {
namespace {

using llvm::Value;

// An element function: fills the added slots at `total`, and stores the segment's length at `part`.
constexpr const char* start_name = "lambdajit.start_segment";

// A segment costs some tens of cycles. Turning gathers into loads repays that soon; sparing a division,
// later.
constexpr std::uint64_t shortest_row_for_addresses = 16;
constexpr std::uint64_t shortest_row = 128;
constexpr std::size_t most_cuts = 64;

bool looks_at_step(llvm::Function& element) {
  llvm::SmallSetVector<Value*, 16> computed;
  computed.insert(element.getArg(step_parameter));
  for (std::size_t k = 0; k < computed.size(); ++k) {
    for (llvm::User* user : computed[k]->users()) {
      const auto& instruction = *llvm::cast<llvm::Instruction>(user);
      if (llvm::isa<llvm::ICmpInst>(user) || as_division(instruction) || arms_of(instruction)) return true;
      if (user->getType()->isIntegerTy()) computed.insert(user);
    }
  }
  return false;
}

// Beside a loop or a call of its own, a step's arithmetic on the index costs nothing.
bool is_heavy(const llvm::Function& step) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(step, back_edges);
  return !back_edges.empty() ||
         llvm::any_of(llvm::instructions(step), [](const llvm::Instruction& instruction) {
           const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
           return call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call) && !call->doesNotReturn();
         });
}

void simplify(llvm::Function& function, llvm::TargetMachine& machine) {
  llvm::FunctionPassManager passes;
  if (function.size() > 1) {
    passes.addPass(
        llvm::createFunctionToLoopPassAdaptor(llvm::LoopFullUnrollPass(2, /*OnlyWhenForced=*/true)));
    passes.addPass(llvm::InstCombinePass());
    passes.addPass(llvm::SimplifyCFGPass());
  }
  passes.addPass(llvm::EarlyCSEPass());
  passes.addPass(llvm::InstCombinePass());
  PassRunner(&machine).run(passes, function);
}

// An unrolled loop repeats a test of the index in blocks that do not follow from each other.
void share_tests(llvm::Function& element, llvm::TargetMachine& machine) {
  for (llvm::Instruction& test : llvm::make_early_inc_range(llvm::instructions(element))) {
    if (!llvm::isa<llvm::ICmpInst>(test) || !llvm::isa<llvm::Constant>(test.getOperand(1))) continue;
    auto* tested = llvm::dyn_cast<llvm::Instruction>(test.getOperand(0));
    if (llvm::isa_and_present<llvm::BinaryOperator, llvm::CastInst>(tested) &&
        tested->getParent() != test.getParent())
      test.moveAfter(tested);
  }
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::EarlyCSEPass());
  PassRunner(&machine).run(passes, element);
}

// Zero if segments would not pay.
std::uint64_t choose_shortest_row(llvm::Function& step, bool commits_cells) {
  const Piecewise eager(step, commits_cells ? shortest_row : shortest_row_for_addresses);
  if (eager.cuts.size() > most_cuts) return 0;
  if (eager.cuts_an_address) return commits_cells ? shortest_row : shortest_row_for_addresses;
  return !is_heavy(step) && !Piecewise(step, shortest_row).cuts.empty() ? shortest_row : 0;
}

class Cutter {
 public:
  Cutter(llvm::Module& kernel, std::uint32_t first_slot, const Mode& mode)
      : function_(*add_element_function(kernel, start_name)),
        builder_(function_.front().getTerminator()),
        start_(builder_, function_),
        first_slot_(first_slot),
        next_slot_(first_slot),
        counter_type_(builder_.getIntNTy(mode.narrow ? 32 : 64)) {
    function_.removeFnAttr(llvm::Attribute::AlwaysInline);
    add_slot(function_.getArg(step_parameter));
  }

  void cut(llvm::Function& element, const Piecewise& piecewise) {
    llvm::SmallVector<std::pair<std::uint32_t, std::int64_t>> even;
    for (llvm::Instruction* cut : piecewise.cuts)
      even.emplace_back(add_slot(start_.value_of(*cut, piecewise)), piecewise.stride(cut));

    llvm::Argument* step = element.getArg(step_parameter);
    const auto old_uses = llvm::to_vector(llvm::make_pointer_range(step->uses()));
    llvm::IRBuilder<> builder(&*element.front().getFirstInsertionPt());
    const auto from_slot = [&](std::uint32_t slot, llvm::Type* type, std::int64_t stride, bool is_unsigned) {
      Value* first = builder.CreateTrunc(load_slot(element, slot, builder.getInt64Ty()), type);
      if (stride == 0) return first;
      Value* moved =
          builder.CreateMul(builder.CreateTrunc(step, type), llvm::ConstantInt::getSigned(type, stride));
      return builder.CreateAdd(first, moved, "", is_unsigned && stride == 1, std::abs(stride) == 1);
    };
    Value* whole = builder.CreateSExt(from_slot(first_slot_, counter_type_, 1, true), builder.getInt64Ty());
    for (llvm::Use* use : old_uses) use->set(whole);
    for (const auto [cut, how] : llvm::zip(piecewise.cuts, even))
      cut->replaceAllUsesWith(
          from_slot(how.first, cut->getType(), how.second, cut->getOpcode() == llvm::Instruction::URem));
  }

  // Gives the number of slots added.
  std::uint32_t finish(llvm::TargetMachine& machine) {
    builder_.CreateStore(builder_.CreateAdd(start_.further_steps(), builder_.getInt64(1)),
                         function_.getArg(part_parameter));
    simplify(function_, machine);
    llvm::appendToCompilerUsed(*function_.getParent(), &function_);
    return next_slot_ - first_slot_;
  }

 private:
  std::uint32_t add_slot(Value* value) {
    builder_.CreateStore(
        builder_.CreateZExt(value, builder_.getInt64Ty()),
        builder_.CreateConstGEP1_32(builder_.getInt64Ty(), function_.getArg(total_parameter), next_slot_));
    return next_slot_++;
  }

  llvm::Function& function_;
  llvm::IRBuilder<> builder_;
  SegmentStart start_;
  const std::uint32_t first_slot_;
  std::uint32_t next_slot_;
  llvm::Type* counter_type_;
};

}  // namespace

std::string Segments::remark() const {
  if (added_slots == 0) return {};
  return are_rows ? "row by row, with no division of the index" : "in parts that need no test of the index";
}

Segments cut_into_segments(llvm::Module& kernel, Analysis& analysis, const Mode& mode,
                           llvm::TargetMachine& machine) {
  llvm::Function& step = *kernel.getFunction(format::step);
  if (!looks_at_step(step)) return {};
  llvm::SmallVector<llvm::Function*, 2> elements{&step};
  if (llvm::Function* start = kernel.getFunction(format::start)) elements.push_back(start);
  unroll_constant_loops(kernel, machine);
  for (llvm::Function* element : elements) {
    simplify(*element, machine);
    if (element->size() > 1) share_tests(*element, machine);
  }

  Segments segments{.slots = std::uint32_t(analysis.summary.slots.size()),
                    .cells = std::uint32_t(analysis.summary.cells.size())};
  const std::uint64_t shortest = choose_shortest_row(step, mode.independent && segments.cells != 0);
  if (shortest == 0) return {};
  Cutter cutter(kernel, segments.slots, mode);
  for (llvm::Function* element : elements) {
    const Piecewise piecewise(*element, shortest);
    segments.are_rows |= piecewise.has_rows;
    cutter.cut(*element, piecewise);
  }
  segments.added_slots = cutter.finish(machine);
  for (llvm::Function* element : elements) simplify(*element, machine);
  analysis.summary.slots.resize(segments.slots + segments.added_slots);
  return segments;
}

void loop_over_segments(llvm::Function& steps, const Segments& segments) {
  if (segments.added_slots == 0) return;
  llvm::Module& kernel = *steps.getParent();
  auto* entry =
      llvm::Function::Create(steps.getFunctionType(), llvm::GlobalValue::ExternalLinkage, "", kernel);
  entry->takeName(&steps);
  entry->setUWTableKind(steps.getUWTableKind());
  steps.setName(entry->getName() + ".segment");
  steps.setLinkage(llvm::GlobalValue::InternalLinkage);
  const auto block = [&] { return llvm::BasicBlock::Create(kernel.getContext(), "", entry); };
  llvm::BasicBlock* top = block();
  llvm::BasicBlock* loop = block();
  llvm::BasicBlock* done = block();

  llvm::IRBuilder<> builder(top);
  llvm::Type* word = builder.getInt64Ty();
  const std::uint32_t all_slots = segments.slots + segments.added_slots;
  Value* slots = builder.CreateAlloca(llvm::ArrayType::get(word, all_slots + segments.cells));
  Value* length = builder.CreateAlloca(word);
  const auto copy = [&](std::uint32_t to, std::uint32_t from, std::uint64_t count) {
    builder.CreateMemCpy(builder.CreateConstGEP1_32(word, slots, to), llvm::Align(8),
                         builder.CreateConstGEP1_32(word, entry->getArg(0), from), llvm::Align(8), 8 * count);
  };
  copy(0, 0, segments.slots);
  copy(all_slots, segments.slots, segments.cells);
  Value* arguments = entry->getArg(1);
  Value* end = entry->getArg(3);
  builder.CreateCondBr(builder.CreateICmpSLT(entry->getArg(2), end), loop, done);

  builder.SetInsertPoint(loop);
  llvm::PHINode* first = builder.CreatePHI(word, 2);
  llvm::PHINode* fresh = builder.CreatePHI(builder.getInt1Ty(), 2);
  builder.CreateCall(kernel.getFunction(start_name), {arguments, first, slots, length, entry->getArg(0)});
  Value* count = builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, builder.CreateLoad(word, length),
                                               builder.CreateSub(end, first));
  builder.CreateCall(&steps, {slots, arguments, builder.getInt64(0), count, entry->getArg(4), fresh});
  Value* next = builder.CreateAdd(first, count);
  first->addIncoming(entry->getArg(2), top);
  first->addIncoming(next, loop);
  fresh->addIncoming(entry->getArg(5), top);
  fresh->addIncoming(builder.getFalse(), loop);
  builder.CreateCondBr(builder.CreateICmpSLT(next, end), loop, done);
  builder.SetInsertPoint(done);
  builder.CreateRetVoid();
}

}  // namespace lambdajit::cpu
