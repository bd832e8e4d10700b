// Each call's element functions are rewritten to take their slots and tables from the block, and their
// local routes from the `part` parameter. Then one step calls them all in order, and they are inlined.
#include "runtime/compile/derive/derive.hpp"

#include <llvm/ADT/StringSet.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/compile/pass_runner.hpp"
#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

llvm::Value* byte_at(llvm::IRBuilder<>& builder, llvm::Value* pointer, std::int64_t offset) {
  return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), pointer, offset);
}

void forget_alignment(llvm::Instruction& access, unsigned operand) {
  if (auto* bytes = llvm::dyn_cast<llvm::CallBase>(&access)) {
    bytes->removeParamAttr(operand, llvm::Attribute::Alignment);
  } else {
    llvm::setLoadStoreAlignment(&access, llvm::Align(1));
  }
}

void redirect(llvm::Use& pointer, llvm::Value* to) {
  pointer.set(to);
  forget_alignment(*llvm::cast<llvm::Instruction>(pointer.getUser()), pointer.getOperandNo());
}

void follow_routes(const Analysis& analysis, const Fusion::Member& member) {
  // Reads come first, because a copy of bytes that is cloned must already have its new source.
  for (const bool writes : {false, true}) {
    for (const PointerUse& pointer : analysis.pointers) {
      const Fusion::Route route = member.routes[pointer.access];
      if (pointer.writes != writes || route.kind == Fusion::Route::memory) continue;
      auto* access = llvm::cast<llvm::Instruction>(pointer.use->getUser());
      llvm::IRBuilder<> builder(access);
      llvm::Value* local = byte_at(builder, access->getFunction()->getArg(part_parameter), route.place);
      if (route.kind == Fusion::Route::local) {
        redirect(*pointer.use, local);
        continue;
      }
      llvm::Instruction* twin = builder.Insert(access->clone());
      redirect(twin->getOperandUse(pointer.use->getOperandNo()), local);
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(access))
        redirect(copy->getRawSourceUse(), local);
    }
  }
}

void read_tables_from_block(const Analysis& analysis, const Fusion::Member& member) {
  for (const PointerUse& pointer : analysis.pointers) {
    const auto [origin, base] = pointer.bases.front();
    const auto table = std::ranges::find(member.tables, base, &Fusion::Table::base);
    if (!pointer.is_table || table == member.tables.end() || analysis.summary.bases[base].is_arguments)
      continue;
    auto* load = llvm::cast<llvm::LoadInst>(pointer.use->getUser());
    llvm::IRBuilder<> builder(load);
    llvm::Value* offset = builder.CreatePtrDiff(builder.getInt8Ty(), pointer.use->get(), origin);
    llvm::Value* start = builder.CreatePtrAdd(load->getFunction()->getArg(arguments_parameter),
                                              builder.getInt64(table->place - table->offset));
    redirect(*pointer.use, builder.CreatePtrAdd(start, offset));
  }
}

void move_arguments(llvm::Function& function, std::uint32_t place) {
  llvm::Argument* block = function.getArg(arguments_parameter);
  llvm::IRBuilder<> builder(&function.getEntryBlock().front());
  llvm::Value* own = byte_at(builder, block, place);
  block->replaceUsesWithIf(own, [&](const llvm::Use& use) { return use.getUser() != own; });
}

void read_slots_from_block(llvm::Function& function, const Summary& summary, const Fusion::Member& member) {
  llvm::LLVMContext& context = function.getContext();
  for (llvm::Instruction& marker : llvm::make_early_inc_range(llvm::instructions(function))) {
    const std::uint32_t index = marked_slot(marker);
    if (index == absent) continue;
    const Slot& slot = summary.slots[index];
    llvm::IRBuilder<> builder(&marker);
    llvm::LoadInst* value = builder.CreateAlignedLoad(
        marker.getType(), byte_at(builder, function.getArg(arguments_parameter), member.slots[index]),
        llvm::commonAlignment(llvm::Align(8), member.slots[index]));
    value->setMetadata(format::name,
                       llvm::MDNode::get(context, llvm::MDString::get(context, summary.text(slot.name))));
    const auto base = std::ranges::find(summary.bases, slot.node, &Base::node);
    if (base != summary.bases.end() && base->storage_end != absent && slot.relative_to == absent) {
      value->setMetadata(format::vector_begin, llvm::MDNode::get(context, {}));
    }
    marker.replaceAllUsesWith(value);
    marker.eraseFromParent();
  }
}

// What was inferred of the old body need not hold for the new, and calls may see one array as two types.
void forget_assumptions(llvm::Function& function) {
  llvm::AttrBuilder kept(function.getContext());
  for (const llvm::Attribute& attribute : function.getAttributes().getFnAttrs()) {
    if (attribute.isStringAttribute()) kept.addAttribute(attribute);
  }
  function.setAttributes(llvm::AttributeList().addFnAttributes(function.getContext(), kept));
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    instruction.setMetadata(llvm::LLVMContext::MD_tbaa, nullptr);
    instruction.setMetadata(llvm::LLVMContext::MD_tbaa_struct, nullptr);
  }
}

std::string name_in_pass(llvm::StringRef role, std::size_t member) {
  return ("call" + llvm::Twine(member) + "." + role).str();
}

class Fuser {
 public:
  Fuser(const Fusion& fusion, llvm::LLVMContext& context) : fusion_(fusion), context_(context) {}

  llvm::Error add(const Source& source) {
    auto parsed = llvm::parseBitcodeFile(llvm::MemoryBufferRef(source.bitcode, "kernel"), context_);
    if (!parsed) return parsed.takeError();
    llvm::Module& kernel = **parsed;
    const Fusion::Member& member = fusion_.members[count_];
    const Analysis analysis = analyse(kernel, Stable::all);
    for (llvm::Function* function : element_functions(kernel)) move_arguments(*function, member.arguments);
    read_tables_from_block(analysis, member);
    follow_routes(analysis, member);
    for (llvm::Function* function : element_functions(kernel)) {
      read_slots_from_block(*function, analysis.summary, member);
      forget_assumptions(*function);
      function->setName(name_in_pass(function->getName(), count_));
    }
    for (llvm::Function& function : llvm::make_early_inc_range(kernel)) {
      if (function.isDeclaration() && function.getName().starts_with("slot.")) function.eraseFromParent();
    }
    name_symbols(kernel, member);

    if (count_++ == 0) {
      fused_ = std::move(*parsed);
    } else if (llvm::Linker::linkModules(*fused_, std::move(*parsed))) {
      return llvm::createStringError("the calls' code cannot be linked");
    }
    return llvm::Error::success();
  }

  llvm::Expected<std::string> finish() {
    llvm::SmallVector<llvm::Function*> parts;
    for (llvm::Function& function : *fused_) {
      if (!function.isDeclaration() && function.hasExternalLinkage()) parts.push_back(&function);
    }
    add_role(format::step, 0);
    add_role(format::start, 0);
    for (const char* role : {format::combine, format::load, format::store, format::reject, format::shape})
      add_role(role, count_ - 1);
    for (llvm::Function* part : parts) {
      if (!part->use_empty()) return llvm::createStringError("a call's code cannot be inlined");
      part->eraseFromParent();
    }
    llvm::NamedMDNode* list = fused_->getOrInsertNamedMetadata(format::addresses);
    for (const Symbol& symbol : symbols_) {
      list->addOperand(llvm::MDNode::get(context_, llvm::MDString::get(context_, symbol.name)));
    }

    std::string bytes;
    llvm::raw_string_ostream stream(bytes);
    if (llvm::verifyModule(*fused_, &stream)) {
      return llvm::createStringError("invalid IR, which is a bug in LambdaJIT: " + bytes);
    }
    llvm::WriteBitcodeToFile(*fused_, stream);
    return bytes;
  }

 private:
  struct Symbol {
    std::string name;
    std::uint32_t address;  // The first entry of the table that has it.
    bool is_variable;
  };

  // Two files may each have a static variable of one name, and the optimiser takes two names for two
  // places. So variables are named by address. A function keeps its name if it can, as that has a meaning.
  void name_symbols(llvm::Module& kernel, const Fusion::Member& member) {
    const std::size_t earlier = symbols_.size();
    llvm::SmallVector<llvm::GlobalValue*> values;
    for (const auto [name, address] : llvm::zip(address_names(kernel), member.symbols)) {
      llvm::GlobalValue* value = values.emplace_back(kernel.getNamedValue(name));
      Symbol symbol{name.str(), address, llvm::isa_and_nonnull<llvm::GlobalVariable>(value)};
      const auto others = llvm::ArrayRef(symbols_).take_front(earlier);
      const auto* same = llvm::find_if(others, [&](const Symbol& other) {
        return other.address == address && (other.name == name || (other.is_variable && symbol.is_variable));
      });
      if (same != others.end()) {
        symbol.name = same->name;
      } else if (llvm::any_of(others, [&](const Symbol& other) { return other.name == name; })) {
        symbol.name = name_in_pass(name, count_);
      }
      symbols_.push_back(symbol);
    }
    for (llvm::GlobalValue* value : values) {
      if (value != nullptr) value->setName("");
    }
    for (const auto [value, symbol] : llvm::zip(values, llvm::drop_begin(symbols_, earlier))) {
      if (value == nullptr) continue;
      llvm::GlobalValue* holder = kernel.getNamedValue(symbol.name);
      if (holder != nullptr && llvm::is_contained(values, holder)) {
        value->replaceAllUsesWith(holder);
        value->eraseFromParent();
        continue;
      }
      if (holder != nullptr) holder->setName(name_in_pass(symbol.name, count_) + ".own");
      value->setName(symbol.name);
    }
    if (llvm::NamedMDNode* list = kernel.getNamedMetadata(format::addresses)) list->eraseFromParent();
  }

  // Calls the steps of the maps from `first` on, and then the last call's `role` if it has that.
  void add_role(llvm::StringRef role, std::size_t first) {
    llvm::Function* last = fused_->getFunction(name_in_pass(role, count_ - 1));
    if (last == nullptr) return;
    auto* function =
        llvm::Function::Create(last->getFunctionType(), llvm::GlobalValue::ExternalLinkage, role, *fused_);
    function->copyAttributesFrom(last);
    function->addParamAttr(total_parameter, llvm::Attribute::NoAlias);
    function->addParamAttr(part_parameter, llvm::Attribute::NoAlias);
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(context_, "", function));
    llvm::SmallVector<llvm::Value*> arguments(llvm::make_pointer_range(function->args()));
    if ((role == format::step || role == format::start) && fusion_.local_arrays != 0) {
      arguments[part_parameter] = builder.CreateAlloca(
          llvm::ArrayType::get(builder.getInt8Ty(), fusion_.local_arrays * Fusion::local_size));
    }
    llvm::SmallVector<llvm::CallInst*> calls;
    for (std::uint32_t turn = 0; turn < fusion_.group; ++turn) {
      llvm::SmallVector<llvm::Value*> own = arguments;
      own[step_parameter] = builder.CreateNSWAdd(
          builder.CreateNSWMul(own[step_parameter], builder.getInt64(fusion_.group)), builder.getInt64(turn));
      for (std::size_t k = first; k + 1 < count_; ++k)
        calls.push_back(builder.CreateCall(fused_->getFunction(name_in_pass(format::step, k)), own));
    }
    calls.push_back(builder.CreateCall(last, arguments));
    builder.CreateRetVoid();
    for (llvm::CallInst* call : calls) {
      llvm::InlineFunctionInfo information;
      static_cast<void>(llvm::InlineFunction(*call, information, /*MergeAttributes=*/true));
    }

    llvm::FunctionPassManager passes;
    passes.addPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG));
    passes.addPass(llvm::EarlyCSEPass());
    passes.addPass(llvm::InstCombinePass());
    passes.addPass(llvm::ADCEPass());
    PassRunner(nullptr).run(passes, *function);
  }

  const Fusion& fusion_;
  llvm::LLVMContext& context_;
  std::unique_ptr<llvm::Module> fused_;
  std::vector<Symbol> symbols_;  // One for each entry of the calls' address tables.
  std::size_t count_ = 0;
};

}  // namespace

llvm::Expected<std::string> fuse(llvm::ArrayRef<const Source*> kernels, const Fusion& fusion,
                                 llvm::LLVMContext& context) {
  Fuser fuser(fusion, context);
  for (const Source* kernel : kernels) {
    if (llvm::Error error = fuser.add(*kernel)) return error;
  }
  return fuser.finish();
}

}  // namespace lambdajit
