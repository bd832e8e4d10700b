#include "embed.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Verifier.h>

#include "lambdajit/abi.hpp"
#include "likely_variant.hpp"
#include "remarks.hpp"
#include "runtime/model/bitcode_format.hpp"
#include "stages.hpp"

namespace lambdajit::plugin {
namespace {

struct Marker {
  const llvm::ConstantStruct* plain;
  lambdajit_usage usage;
  llvm::SmallVector<Element> elements;
  llvm::GlobalVariable* descriptor = nullptr;
  llvm::Constant* contents = nullptr;
};

llvm::Constant* initialiser_of(llvm::Value* pointer) {
  auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(pointer->stripPointerCasts());
  return variable != nullptr && variable->hasInitializer() ? variable->getInitializer() : nullptr;
}

// A header of another version is left alone, and so keeps its ahead-of-time code.
std::optional<Marker> read_marker(llvm::CallInst& call) {
  const auto* plain = llvm::dyn_cast_or_null<llvm::ConstantStruct>(initialiser_of(call.getArgOperand(0)));
  llvm::Constant* table = initialiser_of(call.getArgOperand(1));
  if (plain == nullptr || table == nullptr) return std::nullopt;
  if (plain->getOperand(0)->getUniqueInteger() != lambdajit_abi_version) return std::nullopt;

  llvm::Constant* usage = initialiser_of(call.getArgOperand(2));
  std::array<std::uint32_t, sizeof(lambdajit_usage) / 4> words{};
  for (const auto [k, word] : llvm::enumerate(words)) {
    word = llvm::ConstantFoldLoadFromConst(usage, llvm::Type::getInt32Ty(call.getContext()),
                                           llvm::APInt(64, 4 * k), call.getDataLayout())
               ->getUniqueInteger()
               .getZExtValue();
  }

  Marker marker{plain, std::bit_cast<lambdajit_usage>(words), {}};
  for (unsigned k = 0; !table->getAggregateElement(k)->isNullValue(); ++k) {
    llvm::Constant* entry = table->getAggregateElement(k);
    llvm::StringRef role;
    auto* function = llvm::dyn_cast<llvm::Function>(entry->getAggregateElement(1U));
    if (function == nullptr || function->isDeclaration()) return std::nullopt;
    if (!llvm::getConstantStringInfo(entry->getAggregateElement(0U), role)) return std::nullopt;
    marker.elements.push_back({role.str(), function});
  }
  return marker;
}

llvm::Expected<std::unique_ptr<llvm::Module>> build_kernel(llvm::Module& program, const Marker& marker,
                                                           const std::optional<Place>& arguments,
                                                           SourceFacts& facts, BuildFlags flags,
                                                           std::uint32_t& kernel_flags) {
  if (flags.instrumented) {
    return llvm::createStringError("the program is built with a sanitizer or coverage, which JIT code lacks");
  }
  std::unique_ptr<llvm::Module> kernel = extract(program, marker.elements);
  for (const Element& element : marker.elements) {
    llvm::Function& function = *kernel->getFunction("lambdajit." + element.role);
    if ((marker.usage.flags & lambdajit_call_owning) != 0) {
      function.addFnAttr(format::has_owning_values);
    } else {
      for (const unsigned value : {2, 3}) function.addParamAttr(value, llvm::Attribute::NoAlias);
    }
  }
  assume_index_bounds(*kernel, facts);
  const bool orders_errno = marker.usage.policy <= lambdajit_seq;
  if (llvm::Error declined = prepare(*kernel, flags.level, orders_errno)) return declined;
  llvm::Function& step = *kernel->getFunction(format::step);
  if (orders_errno) step.addFnAttr(format::orders_errno);
  const bool has_no_policy = marker.usage.policy == lambdajit_no_policy;
  if ((has_no_policy || marker.usage.policy >= lambdajit_par) && put_scratch_on_stack(step)) {
    kernel_flags |= lambdajit_kernel_has_scratch;
    if (has_no_policy) step.addFnAttr(format::needs_system_allocator);
  }
  if (arguments) label_memory(*kernel, *arguments, facts);

  std::string problem;
  if (llvm::raw_string_ostream stream(problem); llvm::verifyModule(*kernel, &stream)) {
    return llvm::createStringError("the plugin made invalid IR, which is a bug in LambdaJIT: " + problem);
  }
  return kernel;
}

// No other maths function sets `errno` as the library's does.
std::uint32_t maths_flags(const llvm::Module& kernel, BuildFlags flags) {
  const bool calls_maths = llvm::any_of(kernel, [](const llvm::Function& function) {
    return function.hasFnAttribute(format::maths) && !function.use_empty();
  });
  const bool orders_errno = llvm::any_of(kernel, [](const llvm::Function& function) {
    return function.isDeclaration() && function.hasFnAttribute(format::orders_errno);
  });
  if (orders_errno) return lambdajit_kernel_sets_errno | lambdajit_kernel_orders_errno;
  if (flags.keeps_errno) return calls_maths ? lambdajit_kernel_sets_errno : 0U;
  return flags.approximates ? lambdajit_kernel_approximates : 0U;
}

}  // namespace

llvm::Expected<llvm::GlobalVariable*> embed_kernel(llvm::ArrayRef<Element> elements, const Place& arguments,
                                                   SourceFacts& facts, BuildFlags flags,
                                                   EmbeddedKernel& embedded) {
  llvm::Module& program = *elements.front().function->getParent();
  const Marker marker{nullptr, embedded.usage, llvm::to_vector(elements)};
  llvm::Expected<std::unique_ptr<llvm::Module>> kernel =
      build_kernel(program, marker, arguments, facts, flags, embedded.flags);
  if (!kernel) return kernel.takeError();
  if (embedded.usage.policy == lambdajit_no_policy) {
    if (llvm::Error hopeless = check_for_hope(**kernel, embedded.usage.skeleton)) return hopeless;
  }
  embedded.flags |= maths_flags(**kernel, flags);
  llvm::Constant* contents =
      describe(program, empty_descriptor(program.getContext()), std::move(kernel), embedded);
  return new llvm::GlobalVariable(program, contents->getType(), /*isConstant=*/true,
                                  llvm::GlobalValue::PrivateLinkage, contents, "lambdajit.kernel");
}

bool embed_kernels(llvm::Module& program, SourceFacts& facts, BuildFlags flags,
                   std::vector<EmbeddedKernel>& embedded) {
  llvm::Function* embed = program.getFunction("lambdajit_embed");
  if (embed == nullptr) return false;

  // Descriptors stay declarations until all are built, so a nested call refers to the program's own.
  std::vector<Marker> markers;
  for (llvm::User* user : llvm::make_early_inc_range(embed->users())) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    std::optional<Marker> marker = call != nullptr ? read_marker(*call) : std::nullopt;
    if (!marker) continue;
    marker->descriptor =
        new llvm::GlobalVariable(program, marker->plain->getType(), /*isConstant=*/true,
                                 llvm::GlobalValue::ExternalLinkage, nullptr, "lambdajit.kernel");
    call->replaceAllUsesWith(marker->descriptor);
    call->eraseFromParent();
    markers.push_back(std::move(*marker));
  }

  for (Marker& marker : markers) {
    const std::optional<Place> arguments = facts.arguments_of(marker.elements.front().function->getSection());
    std::uint32_t kernel_flags = 0;
    llvm::Expected<std::unique_ptr<llvm::Module>> kernel =
        build_kernel(program, marker, arguments, facts, flags, kernel_flags);
    if (arguments && kernel) {
      remark_embedded(*flags.compiler, *arguments, **kernel);
    } else if (arguments) {
      llvm::Error declined = kernel.takeError();
      remark_declined(*flags.compiler, *arguments, llvm::toStringWithoutConsuming(declined));
      kernel = std::move(declined);
    }
    EmbeddedKernel made{.lambda = arguments ? where_written(*arguments) : "",
                        .usage = marker.usage,
                        .flags = kernel ? kernel_flags | maths_flags(**kernel, flags) : 0};
    marker.contents = describe(program, *marker.plain, std::move(kernel), made);
    embedded.push_back(std::move(made));
  }
  for (Marker& marker : markers) {
    marker.descriptor->setInitializer(marker.contents);
    marker.descriptor->setLinkage(llvm::GlobalValue::PrivateLinkage);
  }
  return !markers.empty();
}

}  // namespace lambdajit::plugin
