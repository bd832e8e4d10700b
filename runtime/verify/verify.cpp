#include "runtime/verify/verify.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <pthread.h>

#include <cmath>
#include <mutex>

#include "runtime/base/program_state.hpp"
#include "runtime/schedule/execute.hpp"
#include "runtime/schedule/jobs.hpp"
#include "runtime/schedule/prepare.hpp"
#include "runtime/schedule/report.hpp"
#include "runtime/verify/compare.hpp"
#include "runtime/verify/findings.hpp"

namespace lambdajit::verify {
namespace {

// Two calls may each be able to write all of one array. Putting bytes back must not undo the other's work.
std::recursive_mutex one_at_a_time;
constinit std::atomic<int> unverified_parallel_calls = 0;

[[gnu::constructor]] void prepare_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { std::construct_at(&one_at_a_time); });
}

bool is_vouched(const lambdajit_call& call) {
  return call.policy >= lambdajit_par && skeleton_of(call).is_sliceable && call.steps > 1;
}

bool proves_dependence(const Obstacle& obstacle, const Summary& summary, const Evaluation& evaluation) {
  const auto is_sure = [&](std::uint32_t k) {
    const Access& access = summary.accesses[k];
    const Footprint& print = evaluation.footprints[k];
    return access.unconditional && print.is_exact && print.spread == 0 && access.base != absent &&
           !summary.bases[access.base].is_arguments;
  };
  if (obstacle.kind != Obstacle::overlap || !is_sure(obstacle.first) || !is_sure(obstacle.second))
    return false;
  const auto stays = [&](std::uint32_t k) { return evaluation.footprints[k].step == 0; };
  return obstacle.distance != 0 || (stays(obstacle.first) && stays(obstacle.second));
}

// The footprint of a callee is known only once it is part of the kernel.
void inline_callees(const lambdajit_call& given, Settings settings) {
  settings.jit = jit_mode::always;
  Call call(given, settings);
  prepare(call);
}

class Check {
 public:
  // Runs the call in order, and leaves memory as it was.
  Check(const lambdajit_call& call, const Summary& summary, std::vector<Area> areas, bool tries_other_orders)
      : call_(call), areas_(std::move(areas)), reference_{call, summary, initial_, expected_} {
    std::optional<Snapshot> second_half;
    if (tries_other_orders) second_half.emplace(areas_);
    initial_.take();
    run_in_order();
    expected_.take();
    initial_.put_back();
    if (tries_other_orders) try_other_orders(*second_half);
  }

  // Once the call has run as usual.
  Finding judge(device where) const {
    if (in_other_order_) return {Finding::dependent, reference_.describe(*in_other_order_, other_order_)};
    const std::optional<Difference> difference = reference_.compare(true);
    if (!difference) return {};
    if (difference->excuse != nullptr) return {Finding::not_verified, difference->excuse};
    return {Finding::differs, reference_.describe(*difference, std::string("on ") + name_of(where))};
  }

 private:
  void run_steps(std::int64_t begin, std::int64_t end) const {
    call_.run(call_.arguments, begin, end, call_.total, false);
  }

  void run_in_order() {
    if (!skeleton_of(call_).is_sliceable)
      return call_.run_whole(call_.arguments, call_.steps, call_.total, 0);
    if (call_.skeleton == lambdajit_map || (call_.flags & lambdajit_call_floating) == 0 ||
        (call_.flags & lambdajit_call_changes_itself) != 0) {
      return run_steps(0, call_.steps);
    }
    // Terms may cancel, so the end alone does not say how much was rounded away.
    const std::int64_t part = call_.steps / 1024 | 1;
    for (std::int64_t begin = 0; begin < call_.steps; begin += part) {
      run_steps(begin, std::min(begin + part, call_.steps));
      reference_.largest_sum = std::fmax(
          reference_.largest_sum, std::fabs(floating_value(call_.total, std::int64_t(call_.value_size))));
    }
  }

  // Real threads seldom meet, and a small call gets none. These are two outcomes that they could give.
  void try_other_orders(Snapshot& second_half) {
    for (std::int64_t i = call_.steps; i > 0; --i) run_steps(i - 1, i);
    if (differs_after("with the elements run backwards")) return;

    run_steps(call_.steps / 2, call_.steps);
    second_half.take();
    initial_.put_back();
    run_steps(0, call_.steps / 2);
    second_half.apply_changes_since(initial_);
    differs_after("if two threads run their halves at once");
  }

  bool differs_after(const char* order) {
    in_other_order_ = reference_.compare(false);
    other_order_ = order;
    initial_.put_back();
    return in_other_order_.has_value();
  }

  const lambdajit_call& call_;
  const std::vector<Area> areas_;
  Snapshot initial_{areas_};
  Snapshot expected_{areas_};
  Reference reference_;
  std::optional<Difference> in_other_order_;
  const char* other_order_ = nullptr;
};

// Either fills `check`, or gives what can be said without one.
Finding prepare_check(const lambdajit_call& given, const Settings& settings, std::optional<Check>& check,
                      const void* frame) {
  const auto skip = [](const std::string& why) { return Finding{Finding::not_verified, why}; };
  if (const char* why = why_no_bitcode(*given.kernel)) return skip(why);
  if ((given.flags & lambdajit_call_owning) != 0) return skip("its total cannot be copied as bytes");
  Call planned(given, settings);
  const lambdajit_call& call = planned.abi;
  for (bool may_inline = settings.jit != jit_mode::off;; may_inline = false) {
    planned.refresh();
    if (await_summary(call, settings) == nullptr)
      return skip("analysis failed: " + planned.kernel->analysis.failure);
    planned.bind();
    if (!may_inline || planned.bound->evaluation.reached_sites == 0) break;
    inline_callees(given, settings);
  }
  if (planned.bound->residence.bases != 0) return skip("it uses the GPU's memory");
  const Summary& summary = planned.bound->summary;
  Evaluation& evaluation = planned.bound->evaluation;
  const Verdict& verdict = planned.verdict();
  if (evaluation.reached_effect != absent || evaluation.unreadable_slot != absent)
    return skip(explain(summary, verdict.obstacle));
  if (is_vouched(call) && proves_dependence(verdict.obstacle, summary, evaluation))
    return {Finding::dependent, explain(summary, verdict.obstacle)};

  llvm::Expected<std::vector<Area>> areas = find_areas(call, summary, evaluation, frame);
  if (!areas) return skip(llvm::toString(areas.takeError()));
  if (unverified_parallel_calls > 0 && !llvm::all_of(*areas, std::mem_fn(&Area::is_certain)))
    return skip("another call is running on threads, and may write what this one could");
  try {
    check.emplace(given, summary, std::move(*areas),
                  is_vouched(call) && (!verdict.independent() || !summary.cells.empty()));
  } catch (const std::bad_alloc&) {
    return skip("there is no memory for a copy of what it writes");
  }
  return {};
}

}  // namespace

const char* run(const lambdajit_call& call, const Settings& settings) {
  ProgramState program_state;
  const auto run_as_usual = [&] { return program_state.lend_to([&] { return run_call(call, settings); }); };
  const bool lacks_gpu =
      settings.device == device::cuda && KnownGpu::numbered(settings.cuda_index).require() != nullptr;
  if (call.steps == 0 || !skeleton_of(call).has_steps || settings.error != nullptr || lacks_gpu)
    return run_as_usual().error;
  const std::int64_t start = now();
  std::unique_lock lock(one_at_a_time);
  std::optional<Check> check;
  const Finding beforehand = prepare_check(call, settings, check, __builtin_frame_address(0));
  if (check) {
    const Ran ran = run_as_usual();
    if (ran.error != nullptr) return ran.error;
    const Finding finding = check->judge(ran.device);
    lock.unlock();
    publish(finding, call, settings, start);
    return nullptr;
  }

  const int counted = call.policy >= lambdajit_par ? 1 : 0;
  unverified_parallel_calls += counted;
  const llvm::scope_exit uncount([&] { unverified_parallel_calls -= counted; });
  lock.unlock();
  publish(beforehand, call, settings, start);
  return run_as_usual().error;
}

}  // namespace lambdajit::verify
