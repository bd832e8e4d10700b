#include "runtime/compile/cpu/link.hpp"

#include <dlfcn.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>

#include <set>

#include "runtime/compile/cpu/debug_tools.hpp"
#include "runtime/compile/cpu/target.hpp"
#include "runtime/compile/vectorise/vector_maths.hpp"

namespace lambdajit::cpu {
namespace {

namespace orc = llvm::orc;

// The program's symbols come from its address table. Any other is a helper that the code generator chose.
class Resolver : public orc::DefinitionGenerator {
 public:
  explicit Resolver(llvm::ArrayRef<const void*> addresses) : addresses_(addresses) {}

  llvm::Error tryToGenerate(orc::LookupState&, orc::LookupKind, orc::JITDylib& library,
                            orc::JITDylibLookupFlags, const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& [symbol, flags] : wanted) {
      const std::optional<std::size_t> index = place_in_address_table(*symbol);
      const bool listed = index && *index < addresses_.size();
      const void* address = listed ? addresses_[*index] : dlsym(RTLD_DEFAULT, (*symbol).str().c_str());
      if (!listed && address == nullptr) address = vectorise::vector_maths_address(*symbol);
      if (listed || address != nullptr) {
        found[symbol] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
      }
    }
    return found.empty() ? llvm::Error::success() : library.define(orc::absoluteSymbols(std::move(found)));
  }

 private:
  llvm::SmallVector<const void*> addresses_;
};

struct Linker {
  explicit Linker(std::unique_ptr<orc::ExecutorProcessControl> process) : session(std::move(process)) {
    session.setErrorReporter([this](llvm::Error error) {
      const bool is_from_system = error.isA<llvm::ECError>();
      cause = (is_from_system ? "the system gives no executable memory: " : "") +
              llvm::toString(std::move(error));
    });
  }
  orc::ExecutionSession session;
  orc::ObjectLinkingLayer layer{session};
  std::string cause;  // A failed lookup says only that it failed.
  unsigned libraries = 0;
  std::set<debug_mode> informed;
};

llvm::Expected<Linker*> the_linker() {
  static Linker* linker = nullptr;
  if (linker == nullptr) {
    auto process =
        orc::SelfExecutorProcessControl::Create(nullptr, std::make_unique<orc::InPlaceTaskDispatcher>());
    if (!process) return process.takeError();
    linker = new Linker(std::move(*process));
  }
  return linker;
}

}  // namespace

llvm::Error show_code_to(debug_mode tool) {
  Linker* linker = nullptr;
  if (llvm::Error error = the_linker().moveInto(linker)) return error;
  return linker->informed.insert(tool).second ? inform(tool, linker->layer) : llvm::Error::success();
}

llvm::Expected<void*> link(llvm::StringRef object, llvm::StringRef entry,
                           llvm::ArrayRef<const void*> addresses) {
  Linker* linker = nullptr;
  if (llvm::Error error = the_linker().moveInto(linker)) return error;
  orc::JITDylib& library = linker->session.createBareJITDylib(std::to_string(linker->libraries++));
  library.addGenerator(std::make_unique<Resolver>(addresses));
  if (llvm::Error error = linker->layer.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)))
    return error;
  linker->cause.clear();
  auto symbol = linker->session.lookup({&library}, entry);
  if (symbol) return symbol->getAddress().toPtr<void*>();
  const std::string message = llvm::toString(symbol.takeError());
  return llvm::createStringError(linker->cause.empty() ? message : linker->cause);
}

}  // namespace lambdajit::cpu
