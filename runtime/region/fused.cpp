#include "runtime/region/fused.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringMap.h>

#include <cstring>

#include "runtime/cpu/backend.hpp"
#include "runtime/region/fuse.hpp"
#include "runtime/report/report.hpp"
#include "runtime/resident/keeper.hpp"
#include "runtime/support/clock.hpp"
#include "runtime/support/process.hpp"
#include "runtime/support/team.hpp"

namespace lambdajit::region {
namespace {

constexpr std::int64_t strip_steps = 2048;
// Fusing the bitcode of a call takes about this long.
constexpr double fusing_time = 1 * millisecond;
// A program whose chains never repeat must not grow for ever.
constexpr std::size_t most_kernels = 2048;

lambdajit_kernel descriptor_without_bitcode(lambdajit_kernel_state* state, const char* why) {
  return {
      .version = lambdajit_abi_version, .flags = lambdajit_kernel_unbounded, .state = state, .declined = why};
}

// One for each plan that has been seen, for the life of the process.
class FusedKernel : Product {
 public:
  const lambdajit_kernel& descriptor(Members members, const Plan& plan, const Settings& settings) {
    if (state == State::ready) return compiled_;
    double work = 0;
    for (const auto& member : members) work += member->time_per_step() * double(member->call.steps);
    const double cost = fusing_time * double(members.size());
    const bool waits =
        settings.jit == jit_mode::always || settings.device == device::cuda || work >= 10 * cost;
    if (waits || double(Kernel::of(waiting_).aot_time) + work >= cost) start(members, plan, settings);
    if (waits) wait_for(*this);
    if (state == State::ready) return compiled_;
    return state == State::failed ? failed_ : waiting_;
  }

 private:
  void start(Members members, const Plan& plan, const Settings& settings) {
    if (state != State::unasked) return;
    const std::scoped_lock lock(runtime_mutex());
    if (state != State::unasked) return;
    FuseJob job{.plan = plan, .settings = settings, .site = site_of(members.back()->call)};
    compiled_ = {
        .version = lambdajit_abi_version, .flags = lambdajit_kernel_approximates, .state = &states_[0]};
    for (const auto& member : members) {
      job.sources.push_back(&member->kernel.source());
      const std::uint32_t flags = member->call.kernel->flags;
      compiled_.flags |= flags & (lambdajit_kernel_unbounded | lambdajit_kernel_sets_errno);
      compiled_.flags &= flags | ~lambdajit_kernel_approximates;
      compiled_.cost += member->call.kernel->cost;
    }
    start_job(*this, [this, job = std::move(job)]() -> llvm::Expected<State> {
      if (llvm::Error error = job.run().moveInto(source_)) {
        failed_.declined = intern("fusing failed: " + llvm::toString(std::move(error)));
        return State::failed;
      }
      compiled_.bitcode = source_.bitcode.data();
      compiled_.bitcode_size = source_.bitcode.size();
      compiled_.addresses = source_.addresses.data();
      compiled_.address_count = source_.addresses.size();
      std::memcpy(compiled_.hash, source_.hash.data(), sizeof compiled_.hash);
      return State::ready;
    });
  }

  Source source_;
  lambdajit_kernel_state states_[2]{};
  lambdajit_kernel compiled_{};
  lambdajit_kernel waiting_ =
      descriptor_without_bitcode(&states_[1], "the calls' code has not been fused yet");
  lambdajit_kernel failed_ = descriptor_without_bitcode(&states_[1], "fusing failed");
};

const lambdajit_kernel& descriptor_for(Members members, const Plan& plan, const Settings& settings) {
  llvm::SmallString<1024> key;
  for (const auto& member : members) {
    const auto kernel = reinterpret_cast<std::uintptr_t>(&member->kernel);
    key.append(reinterpret_cast<const char*>(&kernel), reinterpret_cast<const char*>(&kernel + 1));
  }
  key.append(8, 0);
  plan.append_key(key);

  static llvm::StringMap<FusedKernel> kernels;
  static lambdajit_kernel_state shared_state;
  static const lambdajit_kernel beyond_limit =
      descriptor_without_bitcode(&shared_state, "the limit on fused kernels has been reached");
  std::unique_lock lock(runtime_mutex());
  if (kernels.size() == most_kernels && !kernels.contains(key)) return beyond_limit;
  FusedKernel& kernel = kernels[key];
  lock.unlock();
  return kernel.descriptor(members, plan, settings);
}

// The line before the block holds the address of its call.
const FusedCall& owner_of(const void* block) {
  return **reinterpret_cast<const FusedCall* const*>(static_cast<const Line*>(block) - 1);
}

}  // namespace

FusedCall::FusedCall(Members members, const Settings& settings)
    : plan(members, block_), call(members.back()->call), members_(members) {
  *reinterpret_cast<const FusedCall**>(block_.data()) = this;
  call.kernel = &descriptor_for(members, plan, settings);
  call.arguments = block_.data() + 1;
  call.arguments_size = (block_.size() - 1) * sizeof(Line);
  call.run = run_in_strips;
  call.merge = merge;
  call.run_whole = run_in_turn;
  choose_policy();
}

// The pass is proven independent, so it can vouch for itself, except that only the dispatcher's own proof
// gives threads their own cells. If any call decides, and so wants exact maths, all get it.
void FusedCall::choose_policy() {
  call.policy = members_.back()->kernel.summary.cells.empty() ? lambdajit_par_unseq : lambdajit_no_policy;
  for (const auto& member : members_) call.flags |= member->call.flags & lambdajit_call_predicate;
}

void FusedCall::run_in_strips(void* block, std::int64_t begin, std::int64_t end, void* total, bool fresh) {
  const FusedCall& self = owner_of(block);
  const std::int64_t strip = self.members_.size() > 1 ? strip_steps : end - begin;
  for (; begin < end; begin += strip, fresh = false) {
    const std::int64_t stop = std::min(begin + strip, end);
    self.run_maps(block, begin * self.plan.group, stop * self.plan.group);
    if (self.call.skeleton <= lambdajit_reduce)
      self.run_member(block, self.members_.size() - 1, begin, stop, total, fresh);
  }
}

void FusedCall::run_maps(void* block, std::int64_t begin, std::int64_t end) const {
  for (std::size_t k = 0; k + 1 < members_.size(); ++k) run_member(block, k, begin, end, nullptr, false);
}

void FusedCall::run_member(void* block, std::size_t k, std::int64_t begin, std::int64_t end, void* total,
                           bool fresh) const {
  const Recorded& member = *members_[k];
  void* arguments = static_cast<char*>(block) + plan.members[k].arguments;
  if (member.version == nullptr) return member.call.run(arguments, begin, end, total, fresh);
  reinterpret_cast<cpu::Entry>(member.version->entry)(member.evaluation->slots.data(), arguments, begin, end,
                                                      nullptr, false);
}

// The maps' steps after the last whole group.
void FusedCall::run_rest() const {
  const std::int64_t begin = call.steps * plan.group;
  const std::int64_t end = members_.front()->call.steps;
  if (begin == end) return;
  for (const auto& member : members_.drop_back()) {
    for (const Touch& touch : member->touches) {
      const Footprint& print = touch.print;
      const auto [low, high] = std::minmax({print.step * begin, print.step * (end - 1)});
      const Span span{std::max(low + print.offset, print.low),
                      std::min(high + print.offset + print.spread + print.width, print.high)};
      if (!span.is_empty()) resident::Keeper::offered->settle(span);
    }
  }
  run_maps(call.arguments, begin, end);
}

void FusedCall::run_in_turn(void* block, std::int64_t steps, void* total, int threads) {
  const FusedCall& self = owner_of(block);
  const std::int64_t pieces = std::max(threads, 1);
  run_pieces(pieces, int(pieces), [&](int, std::int64_t piece) {
    run_in_strips(block, steps * piece / pieces, steps * (piece + 1) / pieces, nullptr, false);
  });
  self.members_.back()->call.run_whole(static_cast<char*>(block) + self.plan.members.back().arguments, steps,
                                       total, threads);
}

void FusedCall::merge(void* block, void* total, void* part) {
  const FusedCall& self = owner_of(block);
  self.members_.back()->call.merge(static_cast<char*>(block) + self.plan.members.back().arguments, total,
                                   part);
}

void FusedCall::finish(std::int64_t time) {
  run_rest();
  Recorded& last = *members_.back();
  // Code of its own lets the call wait next time.
  if (last.wants_version) last.kernel.aot_time.fetch_add(time, std::memory_order_relaxed);
  if (!last.kernel.summary.writes_arguments) return;
  std::memcpy(last.call.arguments, static_cast<char*>(call.arguments) + plan.members.back().arguments,
              last.call.arguments_size);
}

}  // namespace lambdajit::region
