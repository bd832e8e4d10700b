#include "build_code.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/Path.h>
#include <llvm/Transforms/Utils/Local.h>

#include "likely_variant.hpp"
#include "runtime/compile/codegen.hpp"
#include "runtime/compile/cpu/build_loop.hpp"
#include "runtime/compile/cpu/target.hpp"
#include "runtime/compile/jit/limits.hpp"
#include "runtime/compile/passes.hpp"
#include "runtime/compile/prepare/prepare.hpp"
#include "stages.hpp"

namespace lambdajit::plugin {
namespace {

// Larger kernels would slow the build too much, and are left to the JIT.
constexpr unsigned most_instructions_to_build = 1500, most_instructions_to_analyse = 20'000;
// Streaming takes a second copy of the code, and does not help a step that computes for long.
constexpr unsigned most_instructions_to_stream = 100;

bool may_be_bound_by_memory(const EmbeddedKernel& kernel, const Mode& mode) {
  return mode.skeleton == lambdajit_map && mode.stencil.rank == 0 && mode.independent &&
         mode.remedy == RemedyKind::none && (kernel.flags & lambdajit_kernel_unbounded) == 0 &&
         (kernel.usage.flags & lambdajit_call_loop) == 0;
}

// A context apart keeps the passes' remarks from the user, and is what the JIT has.
struct Parsed {
  explicit Parsed(llvm::StringRef bitcode) {
    context.setDiagnosticHandlerCallBack([](const llvm::DiagnosticInfo*, void*) {});
    kernel = llvm::cantFail(llvm::parseBitcodeFile({bitcode, "kernel"}, context));
    has_lines = llvm::StripDebugInfo(*kernel);
  }

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> kernel;
  bool has_lines;
};

// Under -ffp-contract=fast, Clang's code generator fuses whatever it finds.
void keep_products_apart(llvm::Function& function) {
  for (llvm::Instruction& product : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (product.getOpcode() != llvm::Instruction::FMul || product.hasAllowContract()) continue;
    llvm::Value* fence =
        llvm::IRBuilder<>(product.getNextNode()).CreateArithmeticFence(&product, product.getType());
    product.replaceUsesWithIf(fence, [&](const llvm::Use& use) { return use.getUser() != fence; });
  }
}

// Only a call under a policy runs code that may throw, and there an escaping exception ends the program.
void terminate_on_exceptions(llvm::Function& function) {
  llvm::SmallVector<llvm::CallInst*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && call->mayThrow() && !llvm::isa<llvm::IntrinsicInst>(call)) calls.push_back(call);
  }
  if (calls.empty()) return;
  llvm::Module& code = *function.getParent();
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(code.getContext(), "", &function));
  llvm::PointerType* pointer = builder.getPtrTy();
  function.setPersonalityFn(llvm::cast<llvm::Constant>(
      code.getOrInsertFunction("__gxx_personality_v0", llvm::FunctionType::get(builder.getInt32Ty(), true))
          .getCallee()));
  llvm::LandingPadInst* caught =
      builder.CreateLandingPad(llvm::StructType::get(pointer, builder.getInt32Ty()), 1);
  caught->addClause(llvm::ConstantPointerNull::get(pointer));
  builder.CreateCall(code.getOrInsertFunction("__cxa_begin_catch", pointer, pointer),
                     builder.CreateExtractValue(caught, 0));
  builder.CreateCall(code.getOrInsertFunction("_ZSt9terminatev", builder.getVoidTy()));
  builder.CreateUnreachable();
  for (llvm::CallInst* call : calls) llvm::changeToInvokeAndSplitBasicBlock(call, caught->getParent());
}

// The program's declarations and flags take the place of the kernel's, and must not change its meaning.
void fit_for_program(llvm::Module& code, const Target& target, const Mode& mode) {
  for (llvm::Function& function : llvm::make_early_inc_range(code)) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("target-cpu", target.processor);
    function.addFnAttr("target-features", "+sse2");
    function.setUWTableKind(llvm::UWTableKind::Async);
    if (function.getName() != cpu::entry_name) function.setLinkage(llvm::GlobalValue::InternalLinkage);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (callee != nullptr && callee->hasFnAttribute(llvm::Attribute::NoBuiltin))
        call->addFnAttr(llvm::Attribute::NoBuiltin);
    }
    keep_products_apart(function);
    if (mode.stable != Stable::all || mode.keeps_effects) terminate_on_exceptions(function);
  }
  for (llvm::GlobalVariable& variable : code.globals()) {
    if (variable.hasAvailableExternallyLinkage()) {
      variable.setInitializer(nullptr);
      variable.setLinkage(llvm::GlobalValue::ExternalLinkage);
    } else if (!variable.isDeclaration()) {
      variable.setLinkage(llvm::GlobalValue::PrivateLinkage);
    }
  }
  remove_unused(code);
  for (llvm::NamedMDNode& list : llvm::make_early_inc_range(code.named_metadata()))
    code.eraseNamedMetadata(&list);
}

// As profilers will show it.
std::string name_for(llvm::StringRef lambda, int level) {
  std::string name = "lambdajit_v" + std::to_string(level) + "_" + llvm::sys::path::filename(lambda).str();
  std::ranges::replace_if(name, [](char letter) { return !llvm::isAlnum(letter); }, '_');
  return name;
}

class Builder {
 public:
  Builder(llvm::Module& program, BuiltLevels levels) : program_(program), levels_(levels) {}

  void build(const EmbeddedKernel& kernel) {
    auto parsed = std::make_unique<Parsed>(kernel.bitcode);
    const unsigned instructions = parsed->kernel->getInstructionCount();
    if (instructions > most_instructions_to_analyse) return;
    const bool has_lines = parsed->has_lines;
    std::optional<Analysis> analysis = analyse(*parsed->kernel, Stable::all);
    if (llvm::errorToBool(check_summary_size(analysis->summary))) return;
    const std::string summary = serialise(analysis->summary);
    const std::optional<Variant> likely = likely_variant(analysis->summary, kernel.usage, kernel.flags);
    Variant variant = likely.value_or(Variant());
    Mode& mode = variant.mode;
    if (!levels_.knows_libmvec) mode.own_maths = false;
    variant.streams_on_request =
        instructions <= most_instructions_to_stream && may_be_bound_by_memory(kernel, mode);

    std::string bytes = to_bytes(summary, has_lines, mode, variant.constants);
    llvm::PointerType* pointer = llvm::PointerType::getUnqual(program_.getContext());
    llvm::SmallVector<llvm::Constant*> entries(Built::levels, llvm::ConstantPointerNull::get(pointer));
    for (int k = 0; k < Built::levels && likely && instructions <= most_instructions_to_build; ++k) {
      if (!levels_.wanted[k]) continue;
      if (!analysis || mode.stable != Stable::all) {
        analysis.reset();
        parsed = std::make_unique<Parsed>(kernel.bitcode);
        analysis = analyse(*parsed->kernel, mode.stable);
      }
      llvm::Expected<llvm::Function*> entry =
          add_code(*parsed->kernel, *analysis, variant, Built::lowest_level + k, kernel, bytes);
      analysis.reset();
      if (llvm::Function* made = llvm::expectedToOptional(std::move(entry)).value_or(nullptr))
        entries[k] = made;
      // A sort gains little from wider vectors, and a project has too many loops to build each twice.
      if (skeleton_of(mode.skeleton).is_n_log_n || (kernel.usage.flags & lambdajit_call_loop) != 0) break;
    }

    auto& built = *llvm::cast<llvm::GlobalVariable>(kernel.built);
    llvm::LLVMContext& context = program_.getContext();
    built.setInitializer(llvm::ConstantStruct::getAnon(
        {llvm::ConstantDataArray::get(context, build_identity),
         add_constant(program_, llvm::ConstantDataArray::getString(context, bytes, false),
                      "lambdajit.summary"),
         llvm::IRBuilder<>(context).getInt64(bytes.size()),
         llvm::ConstantArray::get(llvm::ArrayType::get(pointer, Built::levels), entries)}));
    built.setExternallyInitialized(false);
    built.setConstant(true);
  }

 private:
  // Appends the code's remarks to `bytes`.
  llvm::Expected<llvm::Function*> add_code(llvm::Module& module, Analysis& analysis, const Variant& variant,
                                           int level, const EmbeddedKernel& kernel, std::string& bytes) {
    const Target target{.processor = "x86-64-v" + std::to_string(level)};
    llvm::Expected<Lowered> lowered = lower(module, analysis, variant, target, {});
    if (!lowered) return lowered.takeError();
    fit_for_program(*lowered->module, target, variant.mode);
    if (llvm::Error error = verify(*lowered->module)) return error;
    llvm::SmallVector<std::pair<std::string, std::size_t>> addresses;
    for (const llvm::GlobalValue& symbol : lowered->module->global_values()) {
      if (const auto place = cpu::place_in_address_table(symbol.getName()))
        addresses.emplace_back(symbol.getName(), *place);
    }

    std::string bitcode;
    llvm::raw_string_ostream stream(bitcode);
    llvm::WriteBitcodeToFile(*lowered->module, stream);
    auto code = llvm::parseBitcodeFile({bitcode, "built"}, program_.getContext());
    if (!code) return code.takeError();
    (*code)->setTargetTriple(program_.getTargetTriple());
    if (!linker_) linker_.emplace(program_);
    if (linker_->linkInModule(std::move(*code))) return llvm::createStringError("it does not link");

    const llvm::Constant* table = llvm::cast<llvm::GlobalVariable>(kernel.addresses)->getInitializer();
    for (const auto& [name, place] : addresses) {
      llvm::GlobalValue* symbol = program_.getNamedValue(name);
      if (symbol == nullptr) continue;
      symbol->replaceAllUsesWith(table->getAggregateElement(place));
      symbol->eraseFromParent();
    }
    llvm::Function* entry = program_.getFunction(cpu::entry_name);
    entry->setLinkage(llvm::GlobalValue::InternalLinkage);
    entry->setName(name_for(kernel.lambda, level));
    bytes += lowered->remarks.bytes();
    return entry;
  }

  llvm::Module& program_;
  const BuiltLevels levels_;
  std::optional<llvm::Linker> linker_;  // Making one takes a walk over the whole program.
};

}  // namespace

llvm::GlobalVariable* add_empty_built(llvm::Module& program) {
  llvm::IRBuilder<> types(program.getContext());
  llvm::Type* type =
      llvm::StructType::get(llvm::ArrayType::get(types.getInt8Ty(), sizeof build_identity), types.getPtrTy(),
                            types.getInt64Ty(), llvm::ArrayType::get(types.getPtrTy(), Built::levels));
  auto* built =
      new llvm::GlobalVariable(program, type, /*isConstant=*/false, llvm::GlobalValue::PrivateLinkage,
                               llvm::Constant::getNullValue(type), "lambdajit.built");
  built->setExternallyInitialized(true);
  return built;
}

void build_code(llvm::Module& program, llvm::ArrayRef<EmbeddedKernel> kernels, BuiltLevels levels) {
  const BoundedSums as_in_the_jit;
  const llvm::Triple& triple = program.getTargetTriple();
  if (triple.getArch() != llvm::Triple::x86_64 || triple.isX32()) levels.wanted.reset();
  Builder builder(program, levels);
  for (const EmbeddedKernel& kernel : kernels) {
    if (kernel.built != nullptr && llvm::isa_and_nonnull<llvm::GlobalVariable>(kernel.addresses))
      builder.build(kernel);
  }
}

}  // namespace lambdajit::plugin
