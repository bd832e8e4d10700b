#include "outline.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace lambdajit::plugin {
namespace {

using llvm::BasicBlock;
using llvm::dyn_cast;
using llvm::Function;
using llvm::Instruction;
using llvm::isa;
using llvm::Value;

enum : unsigned { arguments_parameter, step_parameter, total_parameter, part_parameter };

class Outliner {
 public:
  Outliner(const CountedLoop& loop, const Variables& variables)
      : loop_(loop), variables_(variables), host_(*loop.header->getParent()), builder_(host_.getContext()) {
    blocks_.insert_range(loop.blocks);
    blocks_.insert_range(loop.dead_ends);
    for (const Carried& variable : loop.carried) {
      if (variable.kind == Carried::sum || variable.kind == Carried::cell) kept_.push_back(&variable);
    }
  }

  Outlined run() {
    find_captures();
    lay_out();
    Function* step = add_step();
    made_.elements.push_back({"step", step});
    if (loop_.skeleton == lambdajit_reduce) add_reduction(*step);
    add_run(*step);
    return std::move(made_);
  }

 private:
  // Each iteration begins its life anew.
  bool is_private(const Value* value) const {
    const auto is_inside = [&](const llvm::User* user) {
      return blocks_.contains(llvm::cast<Instruction>(user)->getParent());
    };
    return isa<llvm::AllocaInst>(value) && llvm::cast<llvm::AllocaInst>(value)->isStaticAlloca() &&
           llvm::any_of(value->users(), [&](const llvm::User* user) {
             const auto* start = dyn_cast<llvm::IntrinsicInst>(user);
             return start != nullptr && start->getIntrinsicID() == llvm::Intrinsic::lifetime_start &&
                    is_inside(user);
           });
  }

  void capture(Value* value) {
    const auto* instruction = dyn_cast<Instruction>(value);
    if (!isa<llvm::Argument>(value) && (instruction == nullptr || blocks_.contains(instruction->getParent())))
      return;
    (is_private(value) ? locals_ : captures_).insert(value);
  }

  void find_captures() {
    for (const Carried& variable : loop_.carried) {
      if (variable.kind == Carried::counter) capture(variable.start), capture(variable.stride);
    }
    for (BasicBlock* block : blocks_) {
      for (Instruction& instruction : *block) {
        const auto* phi = dyn_cast<llvm::PHINode>(&instruction);
        for (llvm::Use& operand : instruction.operands()) {
          if (phi == nullptr || blocks_.contains(phi->getIncomingBlock(operand))) capture(operand);
        }
      }
    }
    made_.captures.assign(captures_.begin(), captures_.end());
  }

  void lay_out() {
    llvm::SmallVector<llvm::Type*> fields(1 + 2 * loop_.bound_reads.size(), builder_.getPtrTy());
    first_capture_ = fields.size();
    for (const Value* value : captures_) fields.push_back(value->getType());
    if (loop_.skeleton == lambdajit_map) fields.append(kept_.size(), builder_.getPtrTy());
    made_.arguments = llvm::StructType::get(host_.getContext(), fields);
    made_.total = llvm::StructType::get(
        host_.getContext(),
        llvm::to_vector(llvm::map_range(kept_, [](auto* variable) { return variable->phi->getType(); })));

    const llvm::StructLayout* layout = host_.getDataLayout().getStructLayout(made_.arguments);
    const auto members = std::make_shared<std::map<std::int64_t, Member>>();
    for (unsigned k = first_capture_; k < fields.size(); ++k) {
      const std::size_t number = k - first_capture_;
      std::optional<Member> member;
      if (number < captures_.size()) {
        member = variables_.describe(captures_[number]);
      } else if (const auto cell = variables_.place_holding(kept_[number - captures_.size()]->phi)) {
        member = Member{cell->name, cell};
      }
      if (member) members->emplace(layout->getElementOffset(k), *member);
    }
    made_.place.members = members;
  }

  Function* begin_element(const char* name) {
    llvm::Type* pointer = builder_.getPtrTy();
    Function* element =
        add_function(host_, name, builder_.getVoidTy(), {pointer, builder_.getInt64Ty(), pointer, pointer});
    builder_.SetInsertPoint(&element->front());
    return element;
  }

  Value* argument(Function& step, unsigned field) {
    return builder_.CreateLoad(
        made_.arguments->getElementType(field),
        builder_.CreateStructGEP(made_.arguments, step.getArg(arguments_parameter), field));
  }

  Function* add_step() {
    Function* step = begin_element("lambdajit.loop.step");
    step->addFnAttr(llvm::Attribute::AlwaysInline);
    llvm::ValueToValueMapTy copies;
    for (Value* local : locals_) copies[local] = builder_.Insert(llvm::cast<Instruction>(local)->clone());
    for (const auto [k, value] : llvm::enumerate(captures_))
      copies[value] = argument(*step, first_capture_ + k);
    const auto copy_of = [&](Value* value) -> Value* {
      return copies.count(value) != 0 ? &*copies[value] : value;
    };
    for (BasicBlock* block : blocks_) copies[block] = llvm::CloneBasicBlock(block, copies, "", step);

    llvm::SmallVector<Value*> places;
    for (const Carried& variable : loop_.carried) {
      Value* value = llvm::PoisonValue::get(variable.phi->getType());
      if (variable.kind == Carried::counter) {
        value = advance(builder_, variable, copy_of(variable.start), copy_of(variable.stride),
                        step->getArg(step_parameter));
      } else if (variable.kind != Carried::last) {
        places.push_back(
            variable.kind == Carried::sum
                ? builder_.CreateStructGEP(made_.total, step->getArg(total_parameter), places.size())
                : argument(*step, first_capture_ + captures_.size() + places.size()));
        value = builder_.CreateLoad(variable.phi->getType(), places.back());
      }
      llvm::cast<Instruction>(copies[variable.phi])->eraseFromParent();
      copies[variable.phi] = value;
    }
    builder_.CreateBr(llvm::cast<BasicBlock>(copies[loop_.header]));
    for (BasicBlock* block : blocks_) {
      for (llvm::PHINode& phi : llvm::cast<BasicBlock>(copies[block])->phis())
        phi.removeIncomingValueIf([&](unsigned k) { return !blocks_.contains(phi.getIncomingBlock(k)); },
                                  false);
      for (Instruction& copy : *llvm::cast<BasicBlock>(copies[block]))
        llvm::RemapInstruction(&copy, copies, llvm::RF_NoModuleLevelChanges | llvm::RF_IgnoreMissingLocals);
    }

    // A part of a sum may overflow where the whole does not.
    for (const Carried* variable : kept_) {
      for (Instruction* link : variable->links) {
        if (isa<llvm::OverflowingBinaryOperator>(link))
          llvm::cast<Instruction>(copy_of(link))->dropPoisonGeneratingFlags();
      }
    }

    BasicBlock* end = add_end(*step, false);
    builder_.SetInsertPoint(end->getTerminator());
    for (const auto [variable, place] : llvm::zip(kept_, places))
      builder_.CreateStore(copy_of(variable->phi->getIncomingValueForBlock(loop_.latch)), place);
    for (BasicBlock* block : blocks_) lead_on(*block, *llvm::cast<BasicBlock>(copies[block]), *end, copies);
    clean(*step);
    return step;
  }

  BasicBlock* add_end(Function& step, bool leaves_loop) {
    builder_.SetInsertPoint(BasicBlock::Create(step.getContext(), "", &step));
    if (loop_.skeleton == lambdajit_search)
      builder_.CreateStore(builder_.getInt8(leaves_loop ? 1 : 0), step.getArg(total_parameter));
    return builder_.CreateRetVoid()->getParent();
  }

  void lead_on(const BasicBlock& original, BasicBlock& copy, BasicBlock& end,
               llvm::ValueToValueMapTy& copies) {
    Function& step = *copy.getParent();
    Instruction* last = copy.getTerminator();
    if (auto* invoke = dyn_cast<llvm::InvokeInst>(last)) {
      llvm::CallInst* call = llvm::createCallMatchingInvoke(invoke);
      call->insertBefore(invoke->getIterator());
      invoke->replaceAllUsesWith(call);
      last = llvm::BranchInst::Create(invoke->getNormalDest(), invoke->getIterator());
      invoke->eraseFromParent();
    }
    if (&original == loop_.header) {
      BasicBlock* body = loop_.body == loop_.header ? &end : llvm::cast<BasicBlock>(copies[loop_.body]);
      llvm::BranchInst::Create(body, last->getIterator());
      last->eraseFromParent();
      return;
    }
    for (unsigned k = 0; k < last->getNumSuccessors(); ++k) {
      BasicBlock* next = last->getSuccessor(k);
      if (next == copies[loop_.header]) {
        last->setSuccessor(k, &end);
        last->setMetadata(llvm::LLVMContext::MD_loop, nullptr);
      } else if (next->getParent() != &step) {
        last->setSuccessor(k, add_end(step, true));
      }
    }
  }

  // The step has no frame in the debug information.
  static void clean(Function& step) {
    llvm::stripDebugInfo(step);
    for (Instruction& instruction : llvm::instructions(step)) {
      instruction.dropDbgRecords();
      instruction.setMetadata(llvm::LLVMContext::MD_DIAssignID, nullptr);
    }
  }

  void add_reduction(Function& step) {
    Function* start = begin_element("lambdajit.loop.start");
    store_zeros(start->getArg(total_parameter));
    builder_.CreateCall(&step, llvm::to_vector_of<Value*>(llvm::make_pointer_range(start->args())));
    builder_.CreateRetVoid();
    made_.elements.push_back({"start", start});

    Function* combine = begin_element("lambdajit.loop.combine");
    for (const auto [k, type] : llvm::enumerate(made_.total->elements())) {
      Value* sum = builder_.CreateStructGEP(made_.total, combine->getArg(total_parameter), k);
      Value* old = builder_.CreateLoad(type, sum);
      Value* part = builder_.CreateLoad(
          type, builder_.CreateStructGEP(made_.total, combine->getArg(part_parameter), k));
      builder_.CreateStore(
          type->isIntegerTy() ? builder_.CreateAdd(old, part) : builder_.CreateFAdd(old, part), sum);
    }
    builder_.CreateRetVoid();
    made_.elements.push_back({"combine", combine});

    llvm::Type* pointer = builder_.getPtrTy();
    made_.merge =
        add_function(host_, "lambdajit.loop.merge", builder_.getVoidTy(), {pointer, pointer, pointer});
    builder_.SetInsertPoint(&made_.merge->front());
    builder_.CreateCall(combine, {made_.merge->getArg(0), builder_.getInt64(0), made_.merge->getArg(1),
                                  made_.merge->getArg(2)});
    builder_.CreateRetVoid();
  }

  void store_zeros(Value* total) {
    for (const auto [k, type] : llvm::enumerate(made_.total->elements())) {
      builder_.CreateStore(
          type->isIntegerTy() ? llvm::Constant::getNullValue(type) : llvm::ConstantFP::getNegativeZero(type),
          builder_.CreateStructGEP(made_.total, total, k));
    }
  }

  // As `lambdajit_call::run`.
  void add_run(Function& step) {
    enum : unsigned { arguments, begin, end, total, fresh };
    llvm::Type* pointer = builder_.getPtrTy();
    llvm::Type* word = builder_.getInt64Ty();
    Function* run = made_.run = add_function(host_, "lambdajit.loop.run", builder_.getVoidTy(),
                                             {pointer, word, word, pointer, builder_.getInt1Ty()});
    for (const unsigned own : {arguments, total}) run->addParamAttr(own, llvm::Attribute::NoAlias);
    run->addDereferenceableParamAttr(arguments, host_.getDataLayout().getTypeAllocSize(made_.arguments));
    const auto block = [&] { return BasicBlock::Create(host_.getContext(), "", run); };
    BasicBlock *clear = block(), *before = block(), *test = block(), *body = block(), *done = block();
    builder_.SetInsertPoint(&run->front());
    const bool searches = loop_.skeleton == lambdajit_search;
    Value* answer =
        searches ? builder_.CreateAlloca(builder_.getInt8Ty()) : static_cast<Value*>(run->getArg(total));
    builder_.CreateCondBr(run->getArg(fresh), clear, before);
    builder_.SetInsertPoint(clear);
    if (loop_.skeleton == lambdajit_reduce) store_zeros(answer);
    builder_.CreateBr(before);
    builder_.SetInsertPoint(before);
    builder_.CreateAssumption(builder_.CreateIsNotNeg(run->getArg(begin)));
    builder_.CreateAssumption(builder_.CreateICmpSLE(run->getArg(end), builder_.getInt64(loop_.most_steps)));
    builder_.CreateBr(test);

    builder_.SetInsertPoint(test);
    llvm::PHINode* counter = builder_.CreatePHI(word, 2);
    builder_.CreateCondBr(builder_.CreateICmpSLT(counter, run->getArg(end)), body, done);
    builder_.SetInsertPoint(body);
    builder_.CreateCall(&step,
                        {run->getArg(arguments), counter, answer, llvm::Constant::getNullValue(pointer)});
    counter->addIncoming(run->getArg(begin), before);
    counter->addIncoming(builder_.CreateNSWAdd(counter, builder_.getInt64(1)), body);
    builder_.CreateCondBr(searches ? builder_.CreateIsNull(builder_.CreateLoad(builder_.getInt8Ty(), answer))
                                   : builder_.getTrue(),
                          test, done);
    builder_.SetInsertPoint(done);
    if (searches) builder_.CreateStore(counter, run->getArg(total));
    builder_.CreateRetVoid();
  }

  const CountedLoop& loop_;
  const Variables& variables_;
  Function& host_;
  llvm::IRBuilder<> builder_;
  llvm::SmallSetVector<BasicBlock*, 16> blocks_;
  llvm::SmallVector<const Carried*> kept_;
  llvm::SmallSetVector<Value*, 16> captures_, locals_;
  unsigned first_capture_ = 0;
  Outlined made_{};
};

}  // namespace

Function* add_function(Function& model, const char* name, llvm::Type* result,
                       llvm::ArrayRef<llvm::Type*> parameters) {
  Function* function = Function::Create(llvm::FunctionType::get(result, parameters, false),
                                        llvm::GlobalValue::InternalLinkage, name, model.getParent());
  for (const llvm::Attribute& attribute : model.getAttributes().getFnAttrs()) {
    if (attribute.isStringAttribute() ||
        llvm::is_contained(
            {llvm::Attribute::UWTable, llvm::Attribute::MustProgress, llvm::Attribute::NullPointerIsValid},
            attribute.getKindAsEnum()))
      function->addFnAttr(attribute);
  }
  BasicBlock::Create(model.getContext(), "", function);
  return function;
}

Outlined outline(const CountedLoop& loop, const Variables& variables) {
  return Outliner(loop, variables).run();
}

}  // namespace lambdajit::plugin
