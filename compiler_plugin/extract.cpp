// Bodies and constants are copied as `available_externally`: the optimiser may use what they contain, but
// their addresses stay the program's own. Everything else becomes a declaration.
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <deque>

#include "runtime/model/bitcode_format.hpp"
#include "stages.hpp"

namespace lambdajit::plugin {
namespace {

// In unoptimised instructions. A function that is only pointed to, as from a vtable, is rarely called.
constexpr unsigned most_instructions = 300'000;
constexpr unsigned most_instructions_for_pointed_to = 10'000;
constexpr std::uint64_t largest_copied_constant = 16 << 10;

class Extractor final : public llvm::ValueMaterializer {
 public:
  Extractor(llvm::Module& kernel, const llvm::Function& element)
      : kernel_(kernel), features_(element.getFnAttribute("target-features")) {}

  llvm::Function* add_element(llvm::Function& original) {
    called_.push_back(&original);
    return llvm::cast<llvm::Function>(map(&original));
  }

  void copy_everything_reached() {
    while (true) {
      if (!called_.empty()) {
        copy_body(*pop(called_), most_instructions);
      } else if (!constants_.empty()) {
        copy_contents(*pop(constants_));
      } else if (!mentioned_.empty()) {
        copy_body(*pop(mentioned_), most_instructions_for_pointed_to);
      } else {
        return;
      }
    }
  }

  llvm::Value* materialize(llvm::Value* value) override {
    auto* original = llvm::dyn_cast<llvm::GlobalValue>(value);
    if (original == nullptr || original->getParent() == &kernel_) return nullptr;
    if (auto* alias = llvm::dyn_cast<llvm::GlobalAlias>(original); alias && !alias->isInterposable()) {
      return map(alias->getAliasee());
    }
    if (!original->hasName()) original->setName("lambdajit.unnamed");
    const auto linkage = original->hasExternalWeakLinkage() ? llvm::GlobalValue::ExternalWeakLinkage
                                                            : llvm::GlobalValue::ExternalLinkage;
    if (auto* type = llvm::dyn_cast<llvm::FunctionType>(original->getValueType())) {
      auto* copy = llvm::Function::Create(type, linkage, original->getName(), kernel_);
      if (auto* function = llvm::dyn_cast<llvm::Function>(original)) {
        copy->setAttributes(function->getAttributes());
        copy->setCallingConv(function->getCallingConv());
        mentioned_.push_back(function);
      }
      return copy;
    }
    auto* copy = new llvm::GlobalVariable(kernel_, original->getValueType(), false, linkage, nullptr,
                                          original->getName(), nullptr, original->getThreadLocalMode(),
                                          original->getAddressSpace());
    if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(original)) {
      copy->setConstant(variable->isConstant());
      copy->setAlignment(variable->getAlign());
      if (variable->isConstant() && variable->hasDefinitiveInitializer()) constants_.push_back(variable);
    }
    return copy;
  }

 private:
  template <class T>
  static T* pop(std::deque<T*>& queue) {
    T* front = queue.front();
    queue.pop_front();
    return front;
  }

  llvm::Value* map(const llvm::Value* original) {
    return llvm::MapValue(original, copies_, llvm::RF_None, nullptr, this);
  }

  bool can_copy(const llvm::Function& function) const {
    if (function.isDeclaration() || function.isInterposable()) return false;
    // Failure paths drag in strings and streams, and gain nothing from a JIT.
    if (function.doesNotReturn() && !function.hasFnAttribute(llvm::Attribute::AlwaysInline)) return false;
    if (function.hasFnAttribute(llvm::Attribute::Naked)) return false;
    if (llvm::any_of(function, [](const llvm::BasicBlock& block) { return block.hasAddressTaken(); })) {
      return false;
    }
    // A function with its own target may use instructions that this processor lacks, and rounds as it does.
    return function.getFnAttribute("target-features") == features_ ||
           function.hasFnAttribute(llvm::Attribute::AlwaysInline);
  }

  static void answer_true(llvm::Function& function) {
    llvm::LLVMContext& context = function.getContext();
    llvm::ReturnInst::Create(context, llvm::ConstantInt::getTrue(context),
                             llvm::BasicBlock::Create(context, "", &function));
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
  }

  static void declare_tap(llvm::Function& tap) {
    tap.setMemoryEffects(llvm::MemoryEffects::readOnly() | llvm::MemoryEffects::argMemOnly());
    tap.setWillReturn();
    tap.addParamAttr(1, llvm::Attribute::ReadOnly);
    for (const unsigned pointer : {0, 1})
      tap.addParamAttr(pointer,
                       llvm::Attribute::getWithCaptureInfo(tap.getContext(), llvm::CaptureInfo::none()));
  }

  void copy_body(llvm::Function& original, unsigned budget) {
    auto* copy = llvm::cast<llvm::Function>(map(&original));
    if (!copy->isDeclaration() || !can_copy(original) || instructions_ > budget) return;
    if (original.getName() == "lambdajit_in_kernel") return answer_true(*copy);
    if (original.getName() == format::tap) return declare_tap(*copy);
    instructions_ += original.getInstructionCount();

    for (auto [from, to] : llvm::zip(original.args(), copy->args())) copies_[&from] = &to;
    llvm::SmallVector<llvm::ReturnInst*> returns;
    llvm::CloneFunctionInto(copy, &original, copies_, llvm::CloneFunctionChangeType::DifferentModule, returns,
                            "", nullptr, nullptr, this);
    copy->setVisibility(llvm::GlobalValue::DefaultVisibility);
    copy->setSection("");
    if (original.hasExternalLinkage() && !original.isDSOLocal()) copy->addFnAttr(format::preemptible);
    // A function that stays internal is inlined as readily as in the program.
    copy->setLinkage(original.hasLocalLinkage() && !original.hasAddressTaken()
                         ? llvm::GlobalValue::InternalLinkage
                         : llvm::GlobalValue::AvailableExternallyLinkage);

    for (llvm::Instruction& instruction : llvm::instructions(original)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call == nullptr) continue;
      if (auto* callee =
              llvm::dyn_cast<llvm::Function>(call->getCalledOperand()->stripPointerCastsAndAliases());
          callee != nullptr && copies_.count(callee) != 0) {
        called_.push_back(callee);
      }
    }
  }

  void copy_contents(llvm::GlobalVariable& original) {
    if (kernel_.getDataLayout().getTypeAllocSize(original.getValueType()) > largest_copied_constant) return;
    auto* copy = llvm::cast<llvm::GlobalVariable>(map(&original));
    copy->setInitializer(llvm::cast<llvm::Constant>(map(original.getInitializer())));
    copy->setLinkage(llvm::GlobalValue::AvailableExternallyLinkage);
  }

  llvm::Module& kernel_;
  llvm::Attribute features_;
  llvm::ValueToValueMapTy copies_;
  std::deque<llvm::Function*> called_;
  std::deque<llvm::Function*> mentioned_;
  std::deque<llvm::GlobalVariable*> constants_;
  unsigned instructions_ = 0;
};

std::unique_ptr<llvm::Module> module_like(llvm::Module& program) {
  auto module = std::make_unique<llvm::Module>("kernel", program.getContext());
  module->setTargetTriple(program.getTargetTriple());
  module->setDataLayout(program.getDataLayout());
  return module;
}

// See runtime/compile/frames.hpp.
void keep_only_line_tables(llvm::Module& kernel) {
  if (kernel.debug_compile_units().empty()) {
    llvm::StripDebugInfo(kernel);
    return;
  }
  llvm::stripNonLineTableDebugInfo(kernel);
  for (llvm::Function& function : kernel) function.setSubprogram(nullptr);
  kernel.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
}

}  // namespace

std::unique_ptr<llvm::Module> extract_callees(llvm::Module& program,
                                              llvm::ArrayRef<llvm::Function*> callees) {
  // A function with a target of its own has more features than the file.
  const llvm::Function* plainest = std::ranges::min(callees, {}, [](const llvm::Function* function) {
    return function->getFnAttribute("target-features").getValueAsString().size();
  });
  std::unique_ptr<llvm::Module> module = module_like(program);
  Extractor extractor(*module, *plainest);
  for (llvm::Function* callee : callees) extractor.add_element(*callee);
  extractor.copy_everything_reached();
  llvm::StripDebugInfo(*module);
  return module;
}

std::unique_ptr<llvm::Module> extract(llvm::Module& program, llvm::ArrayRef<Element> elements) {
  std::unique_ptr<llvm::Module> kernel = module_like(program);
  Extractor extractor(*kernel, *elements.front().function);
  llvm::SmallVector<llvm::Function*> copies;
  for (const Element& element : elements) copies.push_back(extractor.add_element(*element.function));
  extractor.copy_everything_reached();
  keep_only_line_tables(*kernel);

  for (auto [element, copy] : llvm::zip(elements, copies)) {
    copy->setName("lambdajit." + element.role);
    copy->setLinkage(llvm::GlobalValue::ExternalLinkage);
  }
  return kernel;
}

}  // namespace lambdajit::plugin
