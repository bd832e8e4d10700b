#include "runtime/dispatch/jobs.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/ScopedPrinter.h>

#include <fstream>

#include "runtime/analysis/analyse.hpp"
#include "runtime/bitcode_format.hpp"
#include "runtime/cpu/backend.hpp"
#include "runtime/cpu/link.hpp"
#include "runtime/debug/frames.hpp"
#include "runtime/debug/tools.hpp"
#include "runtime/dispatch/limits.hpp"
#include "runtime/report/trace.hpp"
#include "runtime/support/clock.hpp"
#include "runtime/support/survive.hpp"

namespace lambdajit {
namespace {

// Left to itself, LLVM prints an error and exits.
void collect_error(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

// `use` must take no lock, as it may be abandoned.
llvm::Error with_analysis(const Job& job, Stable stable, bool keeps_lines, Dump dump,
                          llvm::function_ref<llvm::Error(llvm::Module&, Analysis&)> use) {
  TimeLimit limit(job.settings, job.source.hash);
  if (llvm::Error error = limit.check()) return error;
  if (llvm::Error error = check_bitcode_size(job.source.bitcode)) return error;
  return run_abandonable([&]() -> llvm::Error {
    std::string errors;
    llvm::LLVMContext context;
    context.setDiagnosticHandlerCallBack(collect_error, &errors);
    limit.watch(context);
    auto kernel = llvm::parseBitcodeFile(llvm::MemoryBufferRef(job.source.bitcode, "kernel"), context);
    if (!kernel) return kernel.takeError();
    if ((*kernel)->getFunction(format::step) == nullptr)
      return llvm::createStringError("the bitcode has no step");
    keeps_lines ? debug::keep_lines(**kernel, job.site) : debug::drop_lines(**kernel);
    if (dump) dump(".embedded.ll", llvm::to_string(**kernel));
    Analysis analysis = analyse(**kernel, stable);
    if (llvm::Error error = use(**kernel, analysis)) return error;
    return errors.empty() ? llvm::Error::success() : llvm::createStringError(llvm::Twine(errors));
  });
}

void trace(const Job& job, const char* category, const char* device, std::int64_t start) {
  if (job.settings.trace == nullptr) return;
  llvm::json::Object arguments{{"site", Trace::text(job.site)}};
  if (device != nullptr) arguments["device"] = device;
  job.settings.trace->add(category, category, start, std::move(arguments));
}

}  // namespace

llvm::Expected<Summary> Job::summarise() const {
  const std::int64_t start = now();
  const std::string key = cache_key({"summary", source.hash});
  if (const std::optional<std::string> bytes = settings.cache.load(key)) {
    if (std::optional<Summary> summary = deserialise(*bytes)) return std::move(*summary);
  }
  Summary summary;
  if (llvm::Error error =
          with_analysis(*this, Stable::all, false, {}, [&](llvm::Module&, Analysis& analysis) {
            summary = std::move(analysis.summary);
            return check_summary_size(summary);
          })) {
    return error;
  }
  trace(*this, "analyse", nullptr, start);
  settings.cache.store(key, serialise(summary));
  return summary;
}

llvm::Expected<void*> Job::make_code(const Backend& backend, const Variant& variant, bool may_compile,
                                     Remarks* remarks) const {
  const std::int64_t start = now();
  if (llvm::Error error = check_room_for_code(settings)) return error;
  const debug_mode tool = &backend == &cpu::backend() ? debug::resolve(settings.debug) : debug_mode::off;
  const bool keeps_lines = tool != debug_mode::off;
  if (llvm::Error error = keeps_lines ? cpu::show_code_to(tool) : llvm::Error::success()) return error;
  const auto load = [&](llvm::StringRef code) {
    count_loaded_code(code);
    if (remarks != nullptr) *remarks = backend.remarks(code);
    return backend.load(code, source.addresses);
  };
  const std::string key =
      cache_key({"code", source.hash, variant.key(), backend.identity(), keeps_lines ? site : ""});
  const bool dumps = !settings.dump_folder.empty();  // The cache has no IR to show.
  const auto claim = may_compile && !dumps ? settings.cache.claim(key) : nullptr;
  if (const std::optional<std::string> cached = dumps ? std::nullopt : settings.cache.load(key)) {
    llvm::Expected<void*> entry = load(*cached);
    trace(*this, "load", backend.device_name(), start);
    return entry;
  }
  if (!may_compile) return nullptr;

  const auto write_dump = [&](llvm::StringRef extension, llvm::StringRef text) {
    std::string name = llvm::sys::path::filename(site).str();
    std::ranges::replace(name, ':', '-');
    std::ofstream(settings.dump_folder + "/" + name + "-" + key.substr(0, 8) + extension.str()) << text.str();
  };
  const Dump dump = dumps ? Dump(write_dump) : Dump();
  std::string code;
  if (llvm::Error error = with_analysis(
          *this, variant.mode.stable, keeps_lines, dump, [&](llvm::Module& kernel, Analysis& analysis) {
            return backend.compile(kernel, analysis, variant, dump).moveInto(code);
          })) {
    return error;
  }
  llvm::Expected<void*> entry = load(code);
  trace(*this, "compile", backend.device_name(), start);
  if (entry) settings.cache.store(key, code);
  return entry;
}

}  // namespace lambdajit
