#include "runtime/schedule/kernel.hpp"

#include <llvm/ADT/STLExtras.h>

#include "runtime/base/process.hpp"

namespace lambdajit {
namespace {

// Later versions assume nothing about values or aliasing, so only a new mode can ask for another.
constexpr std::size_t most_specialised_versions = 12;
constexpr std::size_t most_versions = 32;

// Built code has no lines, so no breakpoint in the lambda would be hit.
bool is_being_debugged(const Settings& settings) {
  if (settings.debug != debug_mode::automatic) return settings.debug == debug_mode::gdb;
  static const bool at_first = has_debugger();
  return at_first;
}

}  // namespace

Version* Version::find_retuned(const Tuning& tuning) {
  const Tuning wanted = tuning.compiled();
  Version* known = wanted == variant.tuning ? this : first_retuned.load();
  while (known != nullptr && known->variant.tuning != wanted) known = known->next;
  return known;
}

Version& Version::retuned(const Tuning& tuning) {
  if (Version* known = find_retuned(tuning)) return *known;
  const std::scoped_lock lock(runtime_mutex());
  if (Version* known = find_retuned(tuning)) return *known;
  auto* made = new Version(jit, device);
  made->variant = variant;
  made->variant.tuning = tuning.compiled();
  made->next = first_retuned.load();
  return *(first_retuned = made);
}

Kernel& Kernel::of(const lambdajit_kernel& descriptor) {
  const std::atomic_ref<void*> shared(descriptor.state->runtime);
  void* kernel = shared.load(std::memory_order_acquire);
  if (kernel == nullptr) {
    auto created = std::make_unique<Kernel>();
    if (shared.compare_exchange_strong(kernel, created.get())) kernel = created.release();
  }
  return *static_cast<Kernel*>(kernel);
}

bool Kernel::adopt_built(const lambdajit_kernel& descriptor, const Settings& settings) {
  if (!has_built(descriptor)) return false;
  const Built& given = *static_cast<const Built*>(descriptor.built);
  llvm::StringRef bytes(given.bytes, given.size);
  std::string serialised;
  bool has_lines = false;
  take_bytes(bytes, serialised, has_lines, built.variant.mode, built.variant.constants);
  summary = *deserialise(serialised);
  for (int k = 0; k < Built::levels && Built::lowest_level + k <= vector_level(); ++k) {
    if (given.entries[k] != nullptr && built.remarks.take(bytes)) built.entry = given.entries[k];
  }
  if (built.entry != nullptr && !(has_lines && is_being_debugged(settings))) built.state = Job::ready;
  analysis.state = Job::ready;
  return true;
}

const Source& Kernel::source(const lambdajit_kernel& descriptor) {
  if (source_.hash.empty()) {
    source_ = {{descriptor.bitcode, descriptor.bitcode_size},
               {std::begin(descriptor.hash), std::end(descriptor.hash)},
               llvm::ArrayRef(descriptor.addresses, descriptor.address_count).vec()};
  }
  return source_;
}

GpuCost& Kernel::gpu_cost(bool arrays_stay) {
  std::atomic<GpuCost*>& cost = gpu_costs_[arrays_stay ? 1 : 0];
  if (cost == nullptr) {
    const std::scoped_lock lock(runtime_mutex());
    if (cost == nullptr) cost = new GpuCost;
  }
  return *cost;
}

Version* Kernel::find(const Device& device, const Demands& demands) const {
  Version* version = versions_;
  while (version != nullptr && (&version->device != &device || !accepts(version->variant, demands)))
    version = version->next;
  return version;
}

bool Kernel::is_full() const { return version_count_ == most_versions; }

void Kernel::add_version(Device& device, const Demands& demands) {
  const std::scoped_lock lock(runtime_mutex());
  if (is_full() || find(device, demands) != nullptr) return;
  auto version = std::make_unique<Version>(Code::jit, device);
  version->variant =
      version_count_ < most_specialised_versions ? history_.propose(demands) : Variant{demands.mode};
  std::atomic<Version*>* last = &versions_;
  while (last->load() != nullptr) last = &last->load()->next;
  *last = version.release();
  ++version_count_;
}

Kernel& DerivedKernel::adopt(Source made, const Kernel& parent) {
  source = std::move(made);
  descriptor.version = lambdajit_abi_version;
  descriptor.state = &state;
  descriptor.declined = nullptr;
  descriptor.built = nullptr;
  descriptor.bitcode = source.bitcode.data();
  descriptor.bitcode_size = source.bitcode.size();
  descriptor.addresses = source.addresses.data();
  descriptor.address_count = source.addresses.size();
  llvm::copy(source.hash, descriptor.hash);

  Kernel& heir = Kernel::of(descriptor);
  heir.memory.inherit(parent.memory);
  if (parent.own.speed.is_measured())
    heir.own.speed.record(std::int64_t(1e6 * parent.own.speed.per_step()), 1'000'000);
  return heir;
}

const char* why_no_bitcode(const lambdajit_kernel& descriptor) {
  if (descriptor.version != lambdajit_abi_version)
    return "it was built with an earlier LambdaJIT; rebuild it";
  return descriptor.declined;
}

bool has_built(const lambdajit_kernel& descriptor) {
  return why_no_bitcode(descriptor) == nullptr && descriptor.built != nullptr &&
         std::memcmp(descriptor.built, build_identity, sizeof build_identity) == 0;
}

bool is_bounded(const lambdajit_kernel& descriptor) {
  return descriptor.declined == nullptr && (descriptor.flags & lambdajit_kernel_unbounded) == 0;
}

}  // namespace lambdajit
