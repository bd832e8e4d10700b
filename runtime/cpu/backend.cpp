#include "runtime/cpu/backend.hpp"

#include <gnu/libc-version.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/bitcode_format.hpp"
#include "runtime/codegen.hpp"
#include "runtime/cpu/build_loop.hpp"
#include "runtime/cpu/build_stencil.hpp"
#include "runtime/cpu/build_whole_call.hpp"
#include "runtime/cpu/choose_vectoriser.hpp"
#include "runtime/cpu/index_ranges.hpp"
#include "runtime/cpu/link.hpp"
#include "runtime/cpu/segments.hpp"
#include "runtime/cpu/split_fields.hpp"
#include "runtime/cpu/stream_stores.hpp"
#include "runtime/cpu/unfold_gathers.hpp"
#include "runtime/debug/frames.hpp"
#include "runtime/vectorise/vector_maths.hpp"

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

llvm::Expected<std::string> finish(llvm::Module& kernel, const Segments& segments,
                                   llvm::TargetMachine& machine, Dump dump) {
  llvm::Function& steps = *kernel.getFunction(entry_name);

  loop_over_segments(steps, segments);
  for (llvm::Function& function : kernel)
    stream_marked_stores(function, &function == &steps ? kernel.getFunction(entry_name) : nullptr);
  refer_to_address_table(kernel, address_names(kernel));
  debug::add_frames(kernel, entry_name);
  if (dump) {
    llvm::Expected<std::string> assembly =
        emit(*llvm::CloneModule(kernel), machine, llvm::CodeGenFileType::AssemblyFile);
    if (!assembly) return assembly.takeError();
    dump(".s", *assembly);
  }
  return emit(kernel, machine, llvm::CodeGenFileType::ObjectFile);
}

// Whether only the program's flags keep a maths function from running on whole vectors.
bool lacks_vector_maths(const llvm::Module& kernel, const Mode& mode) {
  if (mode.own_maths || mode.no_folding || mode.skeleton > lambdajit_reduce) return false;
  if ((mode.flags & lambdajit_call_predicate) != 0 || !(mode.independent || mode.vouched)) return false;
  return llvm::any_of(kernel, [](const llvm::Function& function) {
    if (!function.hasFnAttribute(format::maths) || function.use_empty()) return false;
    const unsigned lanes = function.getReturnType()->isFloatTy() ? 4 : 2;
    return !vectorise::vector_maths_symbol(function.getName(), function.arg_size(), lanes, 128).empty();
  });
}

// Cached code is this, the text of the remarks, and then the object.
struct Header {
  Tuning tuning;
  std::int32_t steps_at_once;
  std::uint32_t lanes_apply;
  std::uint32_t text_size;
};

Header header_of(llvm::StringRef code) {
  Header header{};
  std::memcpy(&header, code.data(), sizeof header);
  return header;
}

class CpuBackend final : public Backend {
  const char* device_name() const override { return "cpu"; }

  std::string identity() const override {
    std::vector<std::string> features = host().getFeatures().getFeatures();
    llvm::sort(features);
    return host().getCPU() + llvm::join(features, ",") + gnu_get_libc_version();  // For libmvec.
  }

  llvm::Expected<std::string> compile(llvm::Module& kernel, Analysis& analysis, const Variant& variant,
                                      Dump dump) const override {
    llvm::Expected<llvm::TargetMachine&> machine = host_machine();
    if (!machine) return machine.takeError();
    retarget(kernel, *machine);

    add_slots_parameter(kernel, analysis);
    llvm::MDNode* independent = state_independence(kernel, analysis, variant);
    if (variant.mode.independent) privatise_cells(analysis);
    const bool is_stencil = variant.mode.stencil.rank != 0;
    const bool has_outputs = !is_stencil && variant.streams() && mark_outputs(analysis, variant.isolated);
    mark_index_ranges(analysis);
    embed_tables(kernel, analysis, variant);
    substitute_slots(kernel, analysis.summary, variant);
    Optimised result;
    Segments segments;
    if (is_stencil) {
      if (llvm::Error error =
              build_stencil(kernel, analysis, variant, *machine, dump).moveInto(result.remarks))
        return error;
    } else if (variant.mode.skeleton > lambdajit_reduce) {
      if (llvm::Error error = build_whole_call(kernel, analysis, variant.mode, *machine)) return error;
      set_vector_width(kernel, 512);
      if (llvm::Error error = optimise(kernel, *machine, dump)) return error;
    } else {
      split_fields(kernel);
      lower_maths(kernel, variant.mode);
      segments = cut_into_segments(kernel, analysis, variant.mode, *machine);
      if (llvm::Error error =
              optimise_steps(kernel, analysis, variant, independent, *machine, dump).moveInto(result))
        return error;
      if (has_outputs || variant.tuning[Knob::streaming] == streaming_off)
        result.remarks.tuning[Knob::streaming] = has_outputs ? streaming_on : streaming_off;
    }
    llvm::Module& optimised = result.copy ? *result.copy : kernel;
    const bool loads_neighbours = unfold_gathers(*optimised.getFunction(entry_name));
    const bool could_gain = lacks_vector_maths(optimised, variant.mode);
    llvm::Expected<std::string> object = finish(optimised, segments, *machine, dump);
    if (!object) return object;
    Remarks& remarks = result.remarks;
    if (const std::string text = segments.remark(); !text.empty())
      remarks.text = remarks.text.empty() ? text : text + "; " + remarks.text;
    const auto add_remark = [&](const char* text) {
      remarks.text += std::string(remarks.text.empty() ? "" : "; ") + text;
    };
    if (loads_neighbours) add_remark("plain loads in place of gathers");
    if (could_gain) add_remark("-fno-math-errno -fveclib=libmvec would allow vector maths");
    const Header header{remarks.tuning, remarks.steps_at_once, remarks.lanes_apply,
                        std::uint32_t(remarks.text.size())};
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) + remarks.text + *object;
  }

  llvm::Expected<void*> load(llvm::StringRef code, llvm::ArrayRef<const void*> addresses) const override {
    return link(code.drop_front(sizeof(Header) + header_of(code).text_size), entry_name, addresses);
  }

  Remarks remarks(llvm::StringRef code) const override {
    const Header header = header_of(code);
    return {header.tuning, header.steps_at_once, header.lanes_apply != 0,
            code.substr(sizeof header, header.text_size).str()};
  }
};

}  // namespace

const Backend& backend() {
  static const CpuBackend instance;
  return instance;
}

}  // namespace lambdajit::cpu
