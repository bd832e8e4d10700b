// What the runtime keeps for one kernel: its speed, its summary, and its versions of code.
// Reading any of it takes no lock; the compiler thread fills it in and then publishes a state.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "runtime/backend.hpp"
#include "runtime/dispatch/gpu_cost.hpp"
#include "runtime/settings/settings.hpp"
#include "runtime/specialise/history.hpp"

namespace lambdajit {

namespace tune {
class Tuner;
}

enum class State : std::uint8_t { unasked, working, not_cached, ready, failed };

// Something that the compiler thread makes.
struct Product {
  std::atomic<State> state = State::unasked;
  std::string failure;
};

struct Version : Product {
  // The version that assumes the same as this one, and is compiled with other knobs.
  Version& retuned(const Tuning& tuning);
  const Backend* backend = nullptr;
  Variant variant;
  void* entry = nullptr;
  Remarks remarks;
  Speed speed;
  std::int64_t making_time = 0;  // Of compiling or loading it.
  std::atomic<Version*> next = nullptr;
  std::atomic<Version*> first_retuned = nullptr;
  std::atomic<tune::Tuner*> tuners = nullptr;
  std::atomic<std::int64_t> untuned_time = 0;
};

// A copy of the descriptor's contents, because its library may be unloaded while a job runs.
struct Source {
  std::string bitcode;
  std::string hash;
  std::vector<const void*> addresses;
};

struct Successor;

class Kernel {
 public:
  // The job that makes a successor with more of the callees inlined, and what calls have found about those.
  struct Callees : Product {
    const Successor* made_as = nullptr;  // Null for a kernel as it was embedded.
    std::atomic<Successor*> successor = nullptr;
    std::atomic<std::uint64_t> hopeless = 0, promising = 0;  // Fingerprints of calls that were looked at.
    std::atomic<std::uint64_t> calls_on_data = 0;
  };
  static Kernel& of(const lambdajit_kernel& descriptor);

  // These start a job unless it has been started.
  void ask_for_summary(const lambdajit_call& call, const Settings& settings);
  // Without `may_compile`, only looks in the disk cache.
  void ask_for_code(Version& version, bool may_compile, const lambdajit_call& call, const Settings& settings);

  // The first version that accepts the call, or else a new one. Null past the limit on versions.
  Version* version_for(const Backend& backend, const Situation& call);

  // Once a summary has been asked for.
  const Source& source() const { return source_; }

  // Made by the first call that is timed on a GPU.
  GpuCost& gpu_cost(bool arrays_stay);
  const GpuCost* gpu_cost_if_any(bool arrays_stay) const { return gpu_costs_[arrays_stay ? 1 : 0]; }

  Speed aot_speed;
  std::atomic<std::int64_t> aot_time = 0;  // Spent in ahead-of-time code since the last compilation began.
  std::atomic<std::int64_t> missed_gpu_gain = 0;  // What its calls would have saved on the GPU.
  std::atomic<int> gpu_failures = 0;
  std::atomic<bool> has_met_gpu_memory = false;
  std::atomic<bool> led_gainful_region = false;  // The last region that it began would gain from the GPU.
  Product analysis;
  Summary summary;
  Callees callees;

 private:
  Version* find(const Backend& backend, const Situation& call) const;

  Source source_;
  History history_;
  std::array<std::atomic<GpuCost*>, 2> gpu_costs_{};
  std::atomic<Version*> versions_ = nullptr;
  std::size_t version_count_ = 0;
};

// Call with the runtime mutex held. `job` runs on the compiler thread, and gives the state to publish.
void start_job(Product& product, std::function<llvm::Expected<State>()> job);

// Blocks until the job that makes `product` has ended.
void wait_for(const Product& product);

}  // namespace lambdajit
