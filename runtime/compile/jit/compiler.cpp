// The compiler as a library. Every job runs under one time limit, and no failure of LLVM's ends the process.
#include "runtime/compile/compiler.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/Support/ScopedPrinter.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/base/allocation.hpp"
#include "runtime/compile/codegen.hpp"
#include "runtime/compile/cpu/build_loop.hpp"
#include "runtime/compile/cpu/debug_tools.hpp"
#include "runtime/compile/cpu/link.hpp"
#include "runtime/compile/derive/derive.hpp"
#include "runtime/compile/frames.hpp"
#include "runtime/compile/jit/limits.hpp"
#include "runtime/compile/jit/survive.hpp"
#include "runtime/compile/passes.hpp"
#include "runtime/model/bitcode_format.hpp"

using Constructor = void (*)();
extern "C" [[gnu::visibility("hidden")]] const Constructor deferred_constructors_begin[],
    deferred_constructors_end[];

namespace lambdajit {
namespace {

void start_llvm() {
  static const Constructor* next = deferred_constructors_begin;
  for (; next != deferred_constructors_end; ++next) (*next)();
  static const BoundedSums for_good;
}

using Text = llvm::Expected<std::string>;

// Left to itself, LLVM prints an error and exits.
void collect_error(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

template <class Value>
Compiler::Result<Value> result_of(llvm::function_ref<llvm::Expected<Value>()> work) {
  Compiler::Result<Value> result;
  try {
    if (llvm::Error error = survive_fatal_errors([&] {
          start_llvm();
          return work().moveInto(result.value);
        }))
      result.failure = llvm::toString(std::move(error));
  } catch (const std::bad_alloc&) {
    result.failure = out_of_memory;
  }
  return result;
}

// `work` must take no lock, as it may be abandoned. Work of one `name` is abandoned only once.
Compiler::Bytes in_context(llvm::StringRef name, const Compiler::Options& options,
                           llvm::function_ref<Text(llvm::LLVMContext&)> work) {
  return result_of<std::string>([&]() -> Text {
    TimeLimit limit(options.time_limit, name);
    if (llvm::Error error = limit.check()) return error;
    std::string bytes;
    if (llvm::Error error = run_abandonable([&]() -> llvm::Error {
          std::string errors;
          llvm::LLVMContext context;
          context.setDiagnosticHandlerCallBack(collect_error, &errors);
          limit.watch(context);
          if (llvm::Error error = work(context).moveInto(bytes)) return error;
          return errors.empty() ? llvm::Error::success() : llvm::createStringError(llvm::Twine(errors));
        })) {
      return error;
    }
    return bytes;
  });
}

Compiler::Bytes on_module(const Source& source, const Compiler::Options& options,
                          llvm::function_ref<Text(llvm::Module&)> work) {
  return in_context(source.hash, options, [&](llvm::LLVMContext& context) -> Text {
    if (llvm::Error error = check_bitcode_size(source.bitcode)) return error;
    auto kernel = llvm::parseBitcodeFile(llvm::MemoryBufferRef(source.bitcode, "kernel"), context);
    if (!kernel) return kernel.takeError();
    if ((*kernel)->getFunction(format::step) == nullptr)
      return llvm::createStringError("the bitcode has no step");
    return work(**kernel);
  });
}

Text emit_for(const Target& target, llvm::Module& code, Dump dump) {
  const bool is_object = target.device == device::cpu;
  llvm::TargetMachine& machine = machine_for(target);
  if (dump) {
    Text assembly = emit(*llvm::CloneModule(code), machine, llvm::CodeGenFileType::AssemblyFile);
    if (!assembly) return assembly;
    dump(is_object ? ".s" : ".ptx", *assembly);
  }
  return emit(code, machine,
              is_object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile);
}

class LlvmCompiler final : public Compiler {
  Bytes summarise(const Source& source, const Options& options) override {
    return on_module(source, options, [&](llvm::Module& kernel) -> Text {
      drop_lines(kernel);
      const Summary summary = analyse(kernel, Stable::all).summary;
      if (llvm::Error error = check_summary_size(summary)) return error;
      return serialise(summary);
    });
  }

  Bytes compile(const Source& source, llvm::StringRef summary, const Variant& variant, const Target& target,
                const Options& options) override {
    return on_module(source, options, [&](llvm::Module& kernel) -> Text {
      options.tool != debug_mode::off ? keep_lines(kernel, options.site) : drop_lines(kernel);
      if (options.dump) options.dump(".embedded.ll", llvm::to_string(kernel));
      Analysis analysis = analyse(kernel, variant.mode.stable);
      // The plugin runs on Clang's LLVM, which may be a later one than this.
      if (serialise(analysis.summary) != summary)
        return llvm::createStringError("the program's Clang analysed it otherwise than the JIT's LLVM does");
      llvm::Expected<Lowered> lowered = lower(kernel, analysis, variant, target, options.dump);
      if (!lowered) return lowered.takeError();
      Text code = emit_for(target, *lowered->module, options.dump);
      if (!code) return code;
      return lowered->remarks.bytes() + lowered->header + *code;
    });
  }

  Bytes inline_callees(const Source& source, const Inlining& inlining, const Options& options) override {
    return on_module(source, options, [&](llvm::Module& kernel) -> Text {
      llvm::Expected<Inlined> inlined = lambdajit::inline_callees(kernel, source, inlining);
      if (!inlined) return inlined.takeError();
      return inlined->bytes();
    });
  }

  Bytes fuse(llvm::ArrayRef<const Source*> kernels, const Fusion& fusion, const Options& options) override {
    std::string name;
    for (const Source* kernel : kernels) name += kernel->hash;
    return in_context(name + fusion.key(), options,
                      [&](llvm::LLVMContext& context) { return lambdajit::fuse(kernels, fusion, context); });
  }

  Result<void*> link(llvm::StringRef code, llvm::ArrayRef<const void*> addresses, debug_mode tool) override {
    return result_of<void*>([&]() -> llvm::Expected<void*> {
      if (llvm::Error error = tool != debug_mode::off ? cpu::show_code_to(tool) : llvm::Error::success())
        return error;
      return cpu::link(code, cpu::entry_name, addresses);
    });
  }

  void close_perf_file() override { cpu::close_perf_file(); }
};

}  // namespace

Compiler* lambdajit_compiler(const char* identity) {
  static LlvmCompiler compiler;
  return llvm::StringRef(identity) == build_identity ? &compiler : nullptr;
}

}  // namespace lambdajit
