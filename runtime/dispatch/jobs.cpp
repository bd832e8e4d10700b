#include "runtime/dispatch/jobs.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/ScopedPrinter.h>

#include <fstream>

#include "runtime/analysis/analyse.hpp"
#include "runtime/bitcode_format.hpp"
#include "runtime/report/trace.hpp"
#include "runtime/support/clock.hpp"

namespace lambdajit {
namespace {

// Every call evaluates the summary, and compares each write with each access.
constexpr std::size_t most_nodes = 20'000;
constexpr std::size_t most_accesses = 2'000;

// Left to itself, LLVM prints an error and exits.
void collect_error(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

template <class Result>
llvm::Expected<Result> with_analysis(
    const Source& source, Stable stable, Dump dump,
    llvm::function_ref<llvm::Expected<Result>(llvm::Module&, Analysis&)> use) {
  std::string errors;
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack(collect_error, &errors);
  auto kernel = llvm::parseBitcodeFile(llvm::MemoryBufferRef(source.bitcode, "kernel"), context);
  if (!kernel) return kernel.takeError();
  if ((*kernel)->getFunction(format::step) == nullptr)
    return llvm::createStringError("the bitcode has no step");
  if (dump) dump(".embedded.ll", llvm::to_string(**kernel));
  Analysis analysis = analyse(**kernel, stable);
  llvm::Expected<Result> result = use(**kernel, analysis);
  if (result && !errors.empty()) return llvm::createStringError(errors);
  return result;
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
  return with_analysis<Summary>(
      source, Stable::all, {}, [&](llvm::Module&, Analysis& analysis) -> llvm::Expected<Summary> {
        if (analysis.summary.nodes.size() > most_nodes || analysis.summary.accesses.size() > most_accesses) {
          return llvm::createStringError("the lambda has too many different memory accesses");
        }
        trace(*this, "analyse", nullptr, start);
        settings.cache.store(key, serialise(analysis.summary));
        return std::move(analysis.summary);
      });
}

llvm::Expected<void*> Job::make_code(const Backend& backend, const Variant& variant, bool may_compile,
                                     Remarks* remarks) const {
  const std::int64_t start = now();
  const auto load = [&](llvm::StringRef code) {
    if (remarks != nullptr) *remarks = backend.remarks(code);
    return backend.load(code, source.addresses);
  };
  const std::string key = cache_key({"code", source.hash, variant.key(), backend.identity()});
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
  llvm::Expected<std::string> code = with_analysis<std::string>(
      source, variant.mode.stable, dump, [&](llvm::Module& kernel, Analysis& analysis) {
        return backend.compile(kernel, analysis, variant, dump);
      });
  if (!code) return code.takeError();
  llvm::Expected<void*> entry = load(*code);
  trace(*this, "compile", backend.device_name(), start);
  if (entry) settings.cache.store(key, *code);
  return entry;
}

}  // namespace lambdajit
