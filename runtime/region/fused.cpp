#include "runtime/region/fused.hpp"

#include <llvm/ADT/StringMap.h>

#include <cstring>

#include "runtime/base/process.hpp"
#include "runtime/device/load_compiler.hpp"
#include "runtime/device/team.hpp"
#include "runtime/schedule/jobs.hpp"
#include "runtime/schedule/resident/arrays.hpp"

namespace lambdajit::region {
namespace {

constexpr std::int64_t strip_steps = 2048;
// A program whose chains never repeat must not grow for ever.
constexpr std::size_t most_kernels = 2048;

lambdajit_kernel descriptor_without_bitcode(lambdajit_kernel_state* state, const char* why) {
  return {
      .version = lambdajit_abi_version, .flags = lambdajit_kernel_unbounded, .state = state, .declined = why};
}

// One for each fusion that has been seen, for the life of the process.
class FusedKernel : Job {
 public:
  // Call with the runtime mutex held.
  void name(Members members, const Fusion& fusion) {
    if (waiting_.bitcode_size != 0) return;
    std::string identity = fusion.key();
    lambdajit_kernel& fused = derived_.descriptor;
    fused.flags = lambdajit_kernel_approximates;
    for (const auto& member : members) {
      const lambdajit_kernel& own = *member->call.kernel;
      identity += llvm::toStringRef(llvm::ArrayRef(own.hash));
      fused.flags |= own.flags & (lambdajit_kernel_unbounded | lambdajit_kernel_sets_errno |
                                  lambdajit_kernel_has_scratch);
      fused.flags &= own.flags | ~lambdajit_kernel_approximates;
      fused.cost += own.cost;
      fused.bitcode_size += own.bitcode_size;
    }
    // So that the time of its calls is remembered before it exists.
    llvm::copy(hash_of(identity), waiting_.hash);
    waiting_.bitcode_size = fused.bitcode_size;
    price_ = cost::compiling(fused);
  }

  const lambdajit_kernel& descriptor(Members members, const Fusion& fusion, const Settings& settings) {
    if (state == ready) return derived_.descriptor;
    double work = 0;
    for (const auto& member : members) work += member->work();
    const bool waits = settings.jit == jit_mode::always || settings.device == device::cuda;
    if (waits) prepare_to_wait();
    if (waits ||
        cost::pays(price_, cost::likely_gain, double(Kernel::of(waiting_).memory.longest_run()), work))
      ask(members, fusion, settings);
    if (waits) wait();
    const State reached = state;
    return reached == ready ? derived_.descriptor : reached == failed ? failed_ : waiting_;
  }

 private:
  void ask(Members members, const Fusion& fusion, const Settings& settings) {
    if (state != unasked) return;
    const std::scoped_lock lock(runtime_mutex());
    if (state != unasked) return;
    std::vector<const Source*> sources;
    for (const auto& member : members) sources.push_back(&member->kernel.source(*member->call.kernel));
    start([this, sources, fusion, order = Order{settings, site_of(members.back()->call)}] {
      Source made{.hash = llvm::toStringRef(llvm::ArrayRef(waiting_.hash)).str()};
      for (const Source* source : sources) llvm::append_range(made.addresses, source->addresses);
      const auto fuse = [&](Compiler& compiler, const Compiler::Options& options) {
        return checked(compiler.fuse(sources, fusion, options));
      };
      if (llvm::Error error = order
                                  .fill("fuse", cache_key({"fused", made.hash}), fuse,
                                        llvm::json::Object{{"calls", sources.size()}})
                                  .moveInto(made.bitcode)) {
        failed_.declined = intern("fusing failed: " + llvm::toString(std::move(error)));
        return failed;
      }
      derived_.adopt(std::move(made), Kernel::of(waiting_));
      return ready;
    });
  }

  DerivedKernel derived_;
  double price_ = 0;
  lambdajit_kernel_state state_meanwhile_{};
  lambdajit_kernel waiting_ =
      descriptor_without_bitcode(&state_meanwhile_, "the calls' code has not been fused yet");
  lambdajit_kernel failed_ = descriptor_without_bitcode(&state_meanwhile_, "fusing failed");
};

const lambdajit_kernel& descriptor_for(Members members, const Fusion& fusion, const Settings& settings) {
  std::string key = to_bytes(members.size());
  for (const auto& member : members) append_bytes(key, &member->kernel);
  key += fusion.key();

  static llvm::StringMap<FusedKernel> kernels;
  static lambdajit_kernel_state shared_state;
  static const lambdajit_kernel beyond_limit =
      descriptor_without_bitcode(&shared_state, "the limit on fused kernels has been reached");
  std::unique_lock lock(runtime_mutex());
  if (kernels.size() == most_kernels && !kernels.contains(key)) return beyond_limit;
  FusedKernel& kernel = kernels[key];
  kernel.name(members, fusion);
  lock.unlock();
  return kernel.descriptor(members, fusion, settings);
}

// The line before the block holds the address of its call.
const FusedCall& owner_of(const void* block) {
  return **reinterpret_cast<const FusedCall* const*>(static_cast<const Line*>(block) - 1);
}

}  // namespace

FusedCall::FusedCall(Members members, const Settings& settings)
    : fusion(lay_out(members, block_)), call(members.back()->call), members_(members) {
  *reinterpret_cast<const FusedCall**>(block_.data()) = this;
  call.kernel = &descriptor_for(members, fusion, settings);
  call.arguments = block_.data() + 1;
  call.arguments_size = (block_.size() - 1) * sizeof(Line);
  call.run = run_in_strips;
  call.merge = merge;
  call.run_whole = run_in_turn;
  if (!is_proven()) call.policy = lambdajit_no_policy;
  for (const auto [member, place] : llvm::zip(members, fusion.members)) {
    // If any call decides, and so wants exact maths, all get it.
    call.flags |= member->call.flags & lambdajit_call_predicate;
    const Evaluation& evaluation = member->bound->evaluation;
    steps_.emplace_back(Task{member->call, *member->version, nullptr, evaluation.slots, evaluation.radius})
        .set_arguments(static_cast<char*>(call.arguments) + place.arguments);
  }
}

void FusedCall::run_in_strips(void* block, std::int64_t begin, std::int64_t end, void* total, bool fresh) {
  const FusedCall& self = owner_of(block);
  const std::int64_t strip = self.members_.size() > 1 ? strip_steps : end - begin;
  for (; begin < end; begin += strip, fresh = false) {
    const std::int64_t stop = std::min(begin + strip, end);
    self.run_maps(begin * self.fusion.group, stop * self.fusion.group);
    if (skeleton_of(self.call).is_sliceable) self.steps_.back().run(begin, stop, total, fresh);
  }
}

void FusedCall::run_maps(std::int64_t begin, std::int64_t end) const {
  for (const HostSteps& steps : llvm::drop_end(steps_)) steps.run(begin, end);
}

// The maps' steps after the last whole group.
void FusedCall::run_rest(ResidentArrays& resident) const {
  const std::int64_t begin = call.steps * fusion.group;
  const std::int64_t end = members_.front()->call.steps;
  if (begin == end) return;
  for (const auto& member : members_.drop_back()) {
    for (const Touch& touch : member->touches) {
      const Footprint& print = touch.print;
      const auto [low, high] = std::minmax({print.step * begin, print.step * (end - 1)});
      const Span span{std::max(low + print.offset, print.low),
                      std::min(high + print.offset + print.spread + print.width, print.high)};
      if (!span.is_empty()) resident.settle(span);
    }
  }
  run_maps(begin, end);
}

void FusedCall::run_in_turn(void* block, std::int64_t steps, void* total, int threads) {
  const FusedCall& self = owner_of(block);
  const std::int64_t pieces = std::max(threads, 1);
  run_pieces(pieces, int(pieces), [&](int, std::int64_t piece) {
    run_in_strips(block, steps * piece / pieces, steps * (piece + 1) / pieces, nullptr, false);
  });
  self.members_.back()->call.run_whole(self.arguments_of_last(), steps, total, threads);
}

void FusedCall::merge(void* block, void* total, void* part) {
  const FusedCall& self = owner_of(block);
  self.members_.back()->call.merge(self.arguments_of_last(), total, part);
}

void FusedCall::finish(ResidentArrays& resident) {
  run_rest(resident);
  const Recorded& last = *members_.back();
  if (last.kernel.summary.writes_arguments)
    std::memcpy(last.call.arguments, arguments_of_last(), last.call.arguments_size);
}

}  // namespace lambdajit::region
