#include "runtime/schedule/jobs.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/Path.h>

#include "runtime/base/guest.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/trace.hpp"
#include "runtime/device/load_compiler.hpp"
#include "runtime/schedule/report.hpp"

namespace lambdajit {
namespace {

// Code is never unloaded, since another thread may be running it.
constinit std::uint64_t loaded_code = 0;

// What the compiler is at work on. Under the runtime mutex.
struct InProgress {
  Trace* trace = nullptr;
  std::string site;
  std::int64_t start = 0;
  unsigned generation = 0;
} in_progress;

void trace_abandoned(const InProgress& work, const std::string& why) {
  if (work.trace == nullptr || work.generation != fork_generation()) return;
  work.trace->add("abandon", "abandon", work.start,
                  llvm::json::Object{{"site", Trace::text(work.site)}, {"reason", Trace::text(why)}});
}

InProgress exchange_work(InProgress next) {
  const std::scoped_lock lock(runtime_mutex());
  return std::exchange(in_progress, std::move(next));
}

[[gnu::destructor]] void trace_unfinished_work() {
  trace_abandoned(exchange_work({}), "the program ended first");
}

void trace(const Order& order, const char* category, std::int64_t start, llvm::json::Object facts) {
  if (order.settings.trace == nullptr) return;
  facts["site"] = Trace::text(order.site);
  order.settings.trace->add(category, category, start, std::move(facts));
}

void load_compiler_apart() {
  if (!is_compiler_loaded()) with_own_descriptors(prepare_to_wait);
}

llvm::Expected<std::string> run_compiler(const Order& order, debug_mode tool, Dump dump, Order::Make make) {
  exchange_work({order.settings.trace, order.site, now(), fork_generation()});
  load_compiler_apart();
  llvm::Expected<Compiler&> compiler = the_compiler();
  llvm::Expected<std::string> made =
      compiler ? make(*compiler, {order.settings.compile_limit, order.site, tool, dump})
               : compiler.takeError();
  const InProgress work = exchange_work({});
  if (made) return made;
  const std::string failure = llvm::toString(made.takeError());
  trace_abandoned(work, failure);
  return llvm::createStringError(llvm::Twine(failure));
}

debug_mode tool_for(const Settings& settings, const Device& device) {
  if (&device != &host()) return debug_mode::off;
  if (settings.debug != debug_mode::automatic) return settings.debug;
  bool is_attached = false;
  with_own_descriptors([&] { is_attached = has_debugger(); });
  return is_attached ? debug_mode::gdb : debug_mode::off;
}

void write_dump(const std::string& path, llvm::StringRef text) {
  std::error_code failed = llvm::sys::fs::create_directories(llvm::sys::path::parent_path(path));
  llvm::raw_fd_ostream file(path, failed);
  if (!failed) file << text, file.close();
  file.clear_error();
}

llvm::Error load(Version& version, llvm::StringRef bytes, const Source& source, debug_mode tool) {
  // Instructions and constants have pages of their own.
  loaded_code += llvm::alignTo(bytes.size(), page_size) + page_size;
  version.remarks.take(bytes);
  if (&version.device == &host()) load_compiler_apart();
  return version.device.load(bytes, source.addresses, tool).moveInto(version.entry);
}

llvm::Expected<Job::State> make_code(const Order& order, Kernel& kernel, const Source& source,
                                     Version& version, bool may_compile) {
  const Settings& settings = order.settings;
  const std::int64_t start = now();
  if (loaded_code >= settings.code_limit) {
    return llvm::createStringError("JIT code has reached the " + llvm::Twine(settings.code_limit) +
                                   " bytes that LAMBDAJIT_CODE_LIMIT allows");
  }
  Device& device = version.device;
  const debug_mode tool = tool_for(settings, device);
  const std::string summary = serialise(kernel.summary);
  const std::string key = cache_key({"code", source.hash, summary, version.variant.key(), device.identity(),
                                     tool != debug_mode::off ? order.site : ""});
  const bool dumps = !settings.dump_folder.empty();  // The cache has no IR to show.
  const auto claim = may_compile && !dumps ? settings.cache.claim(key) : nullptr;
  std::optional<std::string> bytes = dumps ? std::nullopt : settings.cache.load(key);
  const bool was_cached = bytes.has_value();
  if (!was_cached && !may_compile) return Job::put_off;

  if (!was_cached) {
    std::string name = llvm::sys::path::filename(order.site).str() + "-" + key.substr(0, 8);
    std::ranges::replace(name, ':', '-');
    const auto dump = [&](const std::string& ending, llvm::StringRef text) {
      write_dump(settings.dump_folder + "/" + name + ending, text);
    };
    const auto compile = [&](Compiler& compiler,
                             const Compiler::Options& options) -> llvm::Expected<std::string> {
      llvm::Expected<std::string> made =
          checked(compiler.compile(source, summary, version.variant, device.target(), options));
      if (!made) return made;
      llvm::StringRef code = *made;
      version.remarks.take(code);
      llvm::Expected<std::string> assembled = device.assemble(code);
      if (!assembled) return assembled;
      return version.remarks.bytes() + *assembled;
    };
    kernel.memory.note_compiling(settings);
    if (llvm::Error error = run_compiler(order, tool, dumps ? Dump(dump) : Dump(), compile).moveInto(bytes))
      return error;
  }
  llvm::Error error = load(version, *bytes, source, tool);
  trace(order, was_cached ? "load" : "compile", start, llvm::json::Object{{"device", device.name}});
  if (error) return error;
  version.making_time = now() - start;
  if (was_cached) return Job::ready;
  cost::note_compiling(double(version.making_time));
  settings.cache.store(key, *bytes);
  kernel.memory.note_compiled(settings);
  return Job::ready;
}

}  // namespace

llvm::Expected<std::string> Order::fill(const char* category, const std::string& key, Make make,
                                        llvm::json::Object facts) const {
  const std::int64_t start = now();
  if (std::optional<std::string> cached = settings.cache.load(key)) return std::move(*cached);
  llvm::Expected<std::string> made = run_compiler(*this, debug_mode::off, {}, make);
  if (!made) return made;
  trace(*this, category, start, std::move(facts));
  settings.cache.store(key, *made);
  return made;
}

void ask_for_summary(Kernel& kernel, const lambdajit_call& call, const Settings& settings) {
  if (kernel.analysis.state != Job::unasked) return;
  const std::scoped_lock lock(runtime_mutex());
  if (kernel.analysis.state != Job::unasked || kernel.adopt_built(*call.kernel, settings)) return;
  kernel.analysis.start([&kernel, &source = kernel.source(*call.kernel),
                         order = Order{settings, site_of(call)}]() -> llvm::Expected<Job::State> {
    llvm::Expected<std::string> bytes = order.fill("analyse", cache_key({"summary", source.hash}),
                                                   [&](Compiler& compiler, const auto& options) {
                                                     return checked(compiler.summarise(source, options));
                                                   });
    if (!bytes) return bytes.takeError();
    kernel.summary = *deserialise(*bytes);
    return Job::ready;
  });
}

void ask_for_code(Kernel& kernel, Version& version, bool may_compile, const lambdajit_call& call,
                  const Settings& settings) {
  const auto is_due = [&] {
    return version.state == Job::unasked || (may_compile && version.state == Job::put_off);
  };
  if (!is_due()) return;
  const std::scoped_lock lock(runtime_mutex());
  if (!is_due()) return;
  if (!may_compile && settings.cache.size_limit == 0) {
    version.state = Job::put_off;
    return;
  }
  const double price = may_compile ? cost::compiling(*call.kernel) : 0;
  cost::begin_compiling(price);
  version.start([&kernel, &version, &source = kernel.source(*call.kernel), may_compile, price,
                 order = Order{settings, site_of(call)}] {
    const llvm::scope_exit done([&] { cost::end_compiling(price); });
    return make_code(order, kernel, source, version, may_compile);
  });
  if (version.state == Job::failed) cost::end_compiling(price);  // It could not start.
}

// In a library's constructor the caller holds the dynamic loader's lock, which no other thread could take.
void prepare_to_wait() { llvm::consumeError(the_compiler().takeError()); }

const Summary* await_summary(const lambdajit_call& call, const Settings& settings) {
  if (why_no_bitcode(*call.kernel) != nullptr) return nullptr;
  Kernel& kernel = Kernel::of(*call.kernel);
  if (kernel.analysis.state == Job::unasked && !has_built(*call.kernel)) prepare_to_wait();
  ask_for_summary(kernel, call, settings);
  kernel.analysis.wait();
  return kernel.analysis.state == Job::ready ? &kernel.summary : nullptr;
}

std::string hash_of(llvm::StringRef bytes) {
  return llvm::toStringRef(
             llvm::BLAKE3::hash<sizeof(lambdajit_kernel::hash)>(llvm::arrayRefFromStringRef(bytes)))
      .str();
}

}  // namespace lambdajit
