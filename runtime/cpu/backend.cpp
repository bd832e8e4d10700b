#include "runtime/cpu/backend.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/codegen.hpp"
#include "runtime/cpu/build_loop.hpp"
#include "runtime/cpu/build_whole_call.hpp"
#include "runtime/cpu/link.hpp"
#include "runtime/cpu/stream_stores.hpp"

namespace lambdajit::cpu {
namespace {

const llvm::orc::JITTargetMachineBuilder& host() {
  static const auto description = [] {
    auto found = llvm::cantFail(llvm::orc::JITTargetMachineBuilder::detectHost());
    found.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
    found.setCodeGenOptLevel(llvm::CodeGenOptLevel::Aggressive);
    return found;
  }();
  return description;
}

llvm::Expected<llvm::TargetMachine&> host_machine() {
  static std::unique_ptr<llvm::TargetMachine> machine;
  if (machine == nullptr) {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    if (llvm::Error error =
            llvm::orc::JITTargetMachineBuilder(host()).createTargetMachine().moveInto(machine))
      return error;
  }
  return *machine;
}

// After optimising, which knows library functions by name and constants by their contents.
void refer_to_address_table(llvm::Module& kernel, llvm::ArrayRef<llvm::StringRef> names) {
  for (const auto [index, name] : llvm::enumerate(names)) {
    if (llvm::GlobalValue* symbol = kernel.getNamedValue(name)) {
      symbol->setName(address_symbol(index, name));
      symbol->setDSOLocal(false);
    }
  }
}

class CpuBackend final : public Backend {
  const char* device_name() const override { return "cpu"; }

  std::string identity() const override {
    std::vector<std::string> features = host().getFeatures().getFeatures();
    llvm::sort(features);
    return host().getCPU() + llvm::join(features, ",");
  }

  llvm::Expected<std::string> compile(llvm::Module& kernel, Analysis& analysis, const Variant& variant,
                                      Dump dump) const override {
    llvm::Expected<llvm::TargetMachine&> machine = host_machine();
    if (!machine) return machine.takeError();
    retarget(kernel, *machine);

    add_slots_parameter(kernel, analysis);
    llvm::MDNode* independent = state_independence(kernel, analysis, variant);
    if (variant.mode.independent) privatise_cells(analysis);
    if (variant.mode.exceeds_cache) mark_outputs(analysis, variant.isolated);
    embed_tables(kernel, analysis, variant);
    substitute_slots(kernel, analysis.summary, variant);
    if (variant.mode.skeleton > lambdajit_reduce) {
      if (llvm::Error error = build_whole_call(kernel, analysis, variant.mode, *machine)) return error;
    } else {
      lower_maths(kernel, variant.mode);
      unroll_constant_loops(kernel, *machine);
      build_loop(kernel, analysis, variant.mode, independent);
    }
    for (llvm::Function& function : kernel) {
      // LLVM holds back from 512-bit vectors for the sake of code that uses them only now and then.
      if (!function.isDeclaration()) function.addFnAttr("prefer-vector-width", "512");
    }

    if (llvm::Error error = optimise(kernel, *machine, dump)) return error;
    stream_marked_stores(*kernel.getFunction(entry_name));
    refer_to_address_table(kernel, address_names(kernel));
    if (dump) {
      llvm::Expected<std::string> assembly =
          emit(*llvm::CloneModule(kernel), *machine, llvm::CodeGenFileType::AssemblyFile);
      if (!assembly) return assembly.takeError();
      dump(".s", *assembly);
    }
    return emit(kernel, *machine, llvm::CodeGenFileType::ObjectFile);
  }

  llvm::Expected<void*> load(llvm::StringRef code, llvm::ArrayRef<const void*> addresses) const override {
    return link(code, entry_name, addresses);
  }
};

}  // namespace

const Backend& backend() {
  static const CpuBackend instance;
  return instance;
}

}  // namespace lambdajit::cpu
