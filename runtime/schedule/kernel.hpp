// What the runtime keeps for one kernel: its summary, its versions of code, and their speeds.
// Reading any of it takes no lock; a job fills a part in and then publishes its state.
#pragma once

#include <memory>

#include "runtime/device/device.hpp"
#include "runtime/schedule/gpu_cost.hpp"
#include "runtime/schedule/history.hpp"
#include "runtime/schedule/proof_rest.hpp"
#include "runtime/schedule/site_memory.hpp"

namespace lambdajit {

namespace tune {
class Tuner;
}

struct Version : Job, Code {
  Version(Kind kind, Device& device) : Code{kind}, device(device) {}

  // The version that assumes the same as this one, and is compiled with other knobs.
  Version& retuned(const Tuning& tuning);
  Version* find_retuned(const Tuning& tuning);

  Device& device;
  Speed speed;
  Speed speed_alone;             // Threads may take more steps, and wait for each other.
  std::int64_t making_time = 0;  // Of compiling or loading it.
  std::atomic<Version*> next = nullptr;
  std::atomic<Version*> first_retuned = nullptr;
  std::atomic<tune::Tuner*> tuners = nullptr;
  std::atomic<std::int64_t> untuned_time = 0;
};

struct Successor;

class Kernel {
 public:
  // The job that makes a successor with more of the callees inlined, and what calls have found about those.
  struct Callees : Job {
    const Successor* made_as = nullptr;  // Null for a kernel as it was embedded.
    std::atomic<Successor*> successor = nullptr;
    std::atomic<std::uint64_t> hopeless = 0;  // The fingerprint of a call that had none to inline.
    std::atomic<std::uint64_t> calls_on_data = 0;
  };

  static Kernel& of(const lambdajit_kernel& descriptor);

  // Takes the summary and the code that the plugin has left, if there are any for this runtime. Call with the
  // runtime mutex held.
  bool adopt_built(const lambdajit_kernel& descriptor, const Settings& settings);
  // Call with the runtime mutex held.
  const Source& source(const lambdajit_kernel& descriptor);

  // The first version of JIT code that accepts the call.
  Version* find(const Device& device, const Demands& demands) const;
  // Unless there is one, or the kernel is full.
  void add_version(Device& device, const Demands& demands);
  bool is_full() const;

  // Made by the first call that is timed on a GPU.
  GpuCost& gpu_cost(bool arrays_stay);
  const GpuCost* gpu_cost_if_any(bool arrays_stay) const { return gpu_costs_[arrays_stay ? 1 : 0]; }

  Job analysis;
  Summary summary;
  Version own{Code::own, host()};
  Version built{Code::built, host()};
  SiteMemory memory;
  LastProof last_proof;
  ProofRest proof_rest;
  Callees callees;
  std::atomic<std::int64_t> missed_gpu_gain = 0;  // What its calls would have saved on the GPU.
  std::atomic<bool> has_traced_calls_inside =
      false;  // Then the time of its own code is mostly that of tracing.
  std::atomic<int> gpu_failures = 0;
  std::atomic<int> calls_without_remedy = 0, last_rest = 0;  // Since one has lost.
  std::atomic<bool> has_remedy_lost_a_leg = false;
  std::atomic<int> calls_without_waiting = 0;  // Since waiting has gained nothing.
  std::atomic<int> sampling_period = 0;        // Of calls that run inline.
  std::atomic<unsigned> chances_to_scan = 0;
  std::atomic<bool> has_met_gpu_memory = false;

 private:
  Source source_;
  History history_;
  std::array<std::atomic<GpuCost*>, 2> gpu_costs_{};
  std::atomic<Version*> versions_ = nullptr;
  std::atomic<std::size_t> version_count_ = 0;
};

// A kernel that the runtime has made from others. From there on it is like any other.
struct DerivedKernel {
  // The descriptor's flags and cost are the caller's to set. `parent` has run its calls so far.
  Kernel& adopt(Source made, const Kernel& parent);

  lambdajit_kernel descriptor{};
  lambdajit_kernel_state state{};
  Source source;
};

// Null if the descriptor has bitcode that this runtime can read.
const char* why_no_bitcode(const lambdajit_kernel& descriptor);
bool has_built(const lambdajit_kernel& descriptor);
// Whether its step has no loops or calls, so that the plugin's count says what it takes.
bool is_bounded(const lambdajit_kernel& descriptor);

}  // namespace lambdajit
