#include "runtime/dispatch/kernel.hpp"

#include "runtime/dispatch/jobs.hpp"
#include "runtime/report/report.hpp"
#include "runtime/support/background.hpp"
#include "runtime/support/clock.hpp"
#include "runtime/support/process.hpp"
#include "runtime/support/start_llvm.hpp"
#include "runtime/support/survive.hpp"

namespace lambdajit {
namespace {

// Later versions assume nothing about values or aliasing, so only a new mode can ask for another.
constexpr std::size_t most_specialised_versions = 12;
constexpr std::size_t most_versions = 32;

}  // namespace

void start_job(Product& product, std::function<llvm::Expected<State>()> job) {
  const bool started = background::submit([&product, job = std::move(job)] {
    State state = State::failed;
    try {
      if (llvm::Error error = survive_fatal_errors([&] {
            start_llvm();
            return job().moveInto(state);
          }))
        product.failure = llvm::toString(std::move(error));
    } catch (const std::bad_alloc&) {
      product.failure = out_of_memory;
    }
    product.state = state;
  });
  // The job cannot begin until the caller lets go of the mutex.
  if (!started)
    product.failure = can_compile() ? "no thread could be started for the compiler"
                                    : "this process was forked while the compiler was at work";
  product.state = started ? State::working : State::failed;
}

Version& Version::retuned(const Tuning& tuning) {
  const Tuning wanted = tuning.compiled();
  if (wanted == variant.tuning) return *this;
  const auto find = [&] {
    Version* known = first_retuned;
    while (known != nullptr && known->variant.tuning != wanted) known = known->next;
    return known;
  };
  if (Version* known = find()) return *known;
  const std::scoped_lock lock(runtime_mutex());
  if (Version* known = find()) return *known;
  auto* made = new Version;
  made->backend = backend;
  made->variant = variant;
  made->variant.tuning = wanted;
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

void Kernel::ask_for_summary(const lambdajit_call& call, const Settings& settings) {
  if (analysis.state != State::unasked) return;
  const std::scoped_lock lock(runtime_mutex());
  if (analysis.state != State::unasked) return;
  const lambdajit_kernel& descriptor = *call.kernel;
  source_ = {{descriptor.bitcode, descriptor.bitcode_size},
             {std::begin(descriptor.hash), std::end(descriptor.hash)},
             llvm::ArrayRef(descriptor.addresses, descriptor.address_count).vec()};
  start_job(analysis, [this, job = Job{source_, settings, site_of(call)}]() -> llvm::Expected<State> {
    if (llvm::Error error = job.summarise().moveInto(summary)) return error;
    return State::ready;
  });
}

void Kernel::ask_for_code(Version& version, bool may_compile, const lambdajit_call& call,
                          const Settings& settings) {
  const auto is_due = [&] {
    return version.state == State::unasked || (may_compile && version.state == State::not_cached);
  };
  if (!is_due()) return;
  const std::scoped_lock lock(runtime_mutex());
  if (!is_due()) return;
  if (!may_compile && settings.cache.size_limit == 0) {
    version.state = State::not_cached;
    return;
  }
  if (may_compile) aot_time = 0;
  start_job(version,
            [&version, may_compile, job = Job{source_, settings, site_of(call)}]() -> llvm::Expected<State> {
              const std::int64_t start = now();
              if (llvm::Error error =
                      job.make_code(*version.backend, version.variant, may_compile, &version.remarks)
                          .moveInto(version.entry)) {
                return error;
              }
              version.making_time = now() - start;
              return version.entry != nullptr ? State::ready : State::not_cached;
            });
}

GpuCost& Kernel::gpu_cost(bool arrays_stay) {
  std::atomic<GpuCost*>& cost = gpu_costs_[arrays_stay ? 1 : 0];
  if (cost == nullptr) {
    const std::scoped_lock lock(runtime_mutex());
    if (cost == nullptr) cost = new GpuCost;
  }
  return *cost;
}

Version* Kernel::find(const Backend& backend, const Situation& call) const {
  Version* version = versions_;
  while (version != nullptr && (version->backend != &backend || !version->variant.accepts(call))) {
    version = version->next;
  }
  return version;
}

Version* Kernel::version_for(const Backend& backend, const Situation& call) {
  if (Version* known = find(backend, call)) return known;
  const std::scoped_lock lock(runtime_mutex());
  if (Version* known = find(backend, call)) return known;
  if (version_count_ == most_versions) return nullptr;

  auto* version = new Version;
  version->backend = &backend;
  version->variant =
      version_count_++ < most_specialised_versions ? history_.propose(call) : Variant{call.mode};
  std::atomic<Version*>* last = &versions_;
  while (last->load() != nullptr) last = &last->load()->next;
  return *last = version;
}

void wait_for(const Product& product) {
  background::wait_until([&] { return product.state != State::working; });
}

}  // namespace lambdajit
