#include "runtime/schedule/loops.hpp"

#include <llvm/Support/SaveAndRestore.h>

#include "runtime/base/guest.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/program_state.hpp"
#include "runtime/device/team.hpp"
#include "runtime/model/scope.hpp"
#include "runtime/schedule/execute.hpp"
#include "runtime/schedule/jobs.hpp"
#include "runtime/schedule/report.hpp"

namespace lambdajit {
namespace {

constexpr std::int64_t longest_rest = 1024, rest_before_giving_up = 64, few_steps = 64;
// Asking takes about a microsecond.
constexpr double shortest_loop = 12 * microsecond;
constexpr std::int64_t search_piece = 1 << 14, short_search = 1 << 13;

// The runtime may call the program, as for memory, and that has loops too.
constinit thread_local bool is_inside = false;

std::int64_t load(std::int64_t& word) { return std::atomic_ref(word).load(std::memory_order_relaxed); }
void store(std::int64_t& word, std::int64_t value) {
  std::atomic_ref(word).store(value, std::memory_order_relaxed);
}
void raise(std::int64_t& word, std::int64_t value) {
  if (value > load(word)) store(word, value);
}

void search_in_own_code(void* arguments, std::int64_t steps, void* total, int threads) {
  const auto find = *static_cast<decltype(lambdajit_loop::run)*>(arguments);
  if (threads <= 1) return find(arguments, 0, steps, total, false);
  std::atomic<std::int64_t> first = steps;
  run_pieces(llvm::divideCeilSigned(steps, search_piece), threads, [&](int, std::int64_t piece) {
    const std::int64_t end = std::min(steps, (piece + 1) * search_piece);
    std::int64_t found = end;
    if (piece * search_piece < first) find(arguments, piece * search_piece, end, &found, false);
    for (std::int64_t known = first;
         found < std::min(known, end) && !first.compare_exchange_weak(known, found);) {
    }
  });
  *static_cast<std::int64_t*>(total) = first;
}

lambdajit_call call_for(const lambdajit_loop& loop, void* arguments, std::int64_t steps, void* total) {
  const auto skeleton = lambdajit_skeleton(loop.skeleton);
  return {.version = lambdajit_abi_version,
          .skeleton = skeleton,
          .policy = lambdajit_policy(loop.policy),
          .flags = flags_of_loop(skeleton),
          .kernel = loop.kernel,
          .file = loop.file,
          .line = loop.line,
          .elements = steps,
          .steps = steps,
          .arguments = arguments,
          .arguments_size = std::size_t(loop.arguments_size),
          .run = loop.run,
          .merge = loop.merge,
          .run_whole = search_in_own_code,
          .total = total,
          .value_size = std::size_t(loop.value_size),
          .value_alignment = 8};
}

bool may_change_bound(const lambdajit_loop& loop, const lambdajit_call& call, const BoundCall& bound) {
  const llvm::ArrayRef reads(
      reinterpret_cast<const Span*>(static_cast<const char*>(call.arguments) + sizeof loop.run),
      loop.bound_reads);
  return llvm::any_of(llvm::zip(bound.summary.accesses, bound.evaluation.footprints), [&](const auto& pair) {
    const auto& [access, print] = pair;
    return access.writes() && llvm::any_of(reads, [&](Span read) { return print.span().overlaps(read); });
  });
}

// An effect could change the loop's bound, or throw to a handler that looks at its variables.
bool can_be_shared(const lambdajit_call& call, BoundCall& bound) {
  if (bound.verdict.independent()) return true;
  const RemedyKind remedy = find_remedy(bound, call, call.steps).kind;
  return bound.evaluation.reached_effect == absent && remedy != RemedyKind::none &&
         remedy != RemedyKind::journal_ahead;
}

// Planning keeps its tables on the stack.
bool has_room() { return stack_left() > (128 << 10); }

class LoopCall {
 public:
  LoopCall(const lambdajit_loop& loop, const lambdajit_call& call, const Settings& settings)
      : loop_(loop), call_(call), settings_(settings) {}

  bool run() {
    if (settings_.error != nullptr) return fail(settings_.error);
    if (call_.policy == lambdajit_no_policy && !prove()) return false;
    const char* error = run_call(call_, settings_, {.bound = bound_ ? &*bound_ : nullptr}).error;
    return error == nullptr || fail(error);
  }

 private:
  bool prove() {
    const ProgramState program_state;
    Kernel& kernel = Kernel::of(*call_.kernel);
    if (kernel.analysis.state == Job::unasked && has_built(*call_.kernel))
      ask_for_summary(kernel, call_, settings_);
    if (kernel.analysis.state != Job::ready)
      return decline([] { return "it was built by another version of LambdaJIT; rebuild it"; });
    BoundCall& bound =
        bound_.emplace(kernel.summary, call_, 0, call_.steps, nullptr, ColumnScanner(), &kernel.last_proof);
    if (!can_be_shared(call_, bound))
      return decline([&] { return explain_and_advise(kernel.summary, bound.verdict.obstacle, call_); });
    return !may_change_bound(loop_, call_, bound) ||
           decline([] { return "the loop may change its own bound"; });
  }

  template <class Why>
  bool decline(Why why) const {
    if (settings_.reports()) report(settings_, call_, in_order(why(), now()));
    return false;
  }

  // C has no exceptions, and no loop is expected to throw one.
  static bool fail(const char* error) {
    static constinit std::atomic<const char*> last = nullptr;
    if (last.exchange(error) != error) log(log_level::warning, std::string(error) + "; loops run in order");
    return false;
  }

  const lambdajit_loop& loop_;
  const lambdajit_call call_;
  const Settings& settings_;
  std::optional<BoundCall> bound_;
};

// Twice as long each time. A short loop is not asked about again.
void rest(lambdajit_loop_state& state, std::int64_t steps) {
  const std::int64_t calls = std::clamp<std::int64_t>(2 * load(state.last_rest), 1, longest_rest);
  store(state.last_rest, calls);
  store(state.rest, calls - 1);
  if (calls >= rest_before_giving_up && steps <= few_steps) raise(state.fewest_steps, steps + 1);
}

[[gnu::noinline]] std::int64_t offer(const lambdajit_loop& loop, void* arguments, std::int64_t steps,
                                     void* total) {
  const llvm::SaveAndRestore inside(is_inside, true);
  const Settings& settings = []() -> const Settings& {
    const ProgramState program_state;
    return current_settings();
  }();
  lambdajit_loop_state& state = *loop.state;
  const bool learns = !settings.forces_device() && settings.jit != jit_mode::always;
  const bool searches = loop.skeleton == lambdajit_search;
  std::int64_t done = steps;
  const lambdajit_call call = call_for(loop, arguments, steps, searches ? &done : total);
  if (learns && is_bounded(*loop.kernel)) {
    const double per_step = cost::least_per_step(*loop.kernel, skeleton_of(call), steps);
    raise(state.fewest_steps, std::int64_t(shortest_loop / 2 / per_step));
    if (steps < load(state.fewest_steps)) return 0;
  }

  const std::int64_t start = now();
  if (!LoopCall(loop, call, settings).run()) done = 0;
  if (!learns) return done;
  if (done == 0 || (searches && done < std::min(steps, short_search))) {
    rest(state, steps);
    return done;
  }
  // Unless it is that short only because our code is much faster.
  const double own_time = Kernel::of(*loop.kernel).own.speed.per_step() * double(steps);
  const bool is_short = double(now() - start) < shortest_loop && own_time < 2 * shortest_loop &&
                        loop.policy == lambdajit_no_policy;
  if (!is_short) {
    store(state.last_rest, 0);
  } else if (is_bounded(*loop.kernel)) {
    raise(state.fewest_steps, steps + steps / 2);
  } else {
    rest(state, steps);  // The loops inside it may grow, as in a triangle.
  }
  return done;
}

}  // namespace

std::int64_t run_loop(const lambdajit_loop& loop, void* arguments, std::int64_t steps, void* total) {
  if (const std::int64_t left = load(loop.state->rest); left > 0) {
    store(loop.state->rest, left - 1);
    return 0;
  }
  if (is_inside || steps > loop.most_steps || !has_room()) return 0;
  return offer(loop, arguments, steps, total);
}

}  // namespace lambdajit
