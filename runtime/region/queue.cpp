#include "runtime/region/queue.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <xmmintrin.h>

#include <cfenv>

#include "runtime/region/wavefront.hpp"
#include "runtime/schedule/execute.hpp"

namespace lambdajit::region {
namespace {

constexpr std::size_t most_waiting_calls = 32;

unsigned floating_point_mode() { return _mm_getcsr() & ~unsigned{_MM_EXCEPT_MASK}; }

void set_floating_point_mode(unsigned mode) {
  if (mode == floating_point_mode()) return;
  std::fesetround(int(mode & _MM_ROUND_MASK) >> 3);  // For long double.
  _mm_setcsr(mode | (_mm_getcsr() & _MM_EXCEPT_MASK));
}

}  // namespace

Queue::Queue() { std::atomic_ref(lambdajit_trivial_watchers).fetch_add(1, std::memory_order_relaxed); }
Queue::~Queue() { std::atomic_ref(lambdajit_trivial_watchers).fetch_sub(1, std::memory_order_relaxed); }

const char* Queue::submit(const lambdajit_call& call, const Settings& settings, Veto veto) {
  if (settings.error != nullptr || error_ != nullptr)
    return error_ != nullptr ? take_error() : settings.error;
  if (&settings != settings_ || floating_point_mode() != mode_) adopt(settings);
  if (call.elements == 0) return run_call(call, settings).error;

  std::unique_ptr<Recorded> recorded = record(call);
  if (recorded->is_stale) {
    run();
    recorded = record(call);
    recorded->add_note("it reads at a fixed place what an earlier call writes");
  }
  const char* why_now = recorded->may_wait && veto != nullptr ? veto(*recorded) : nullptr;
  if (why_now != nullptr) recorded->add_note(llvm::Twine("it ran at once, as ") + why_now);
  const bool waits = recorded->may_wait && why_now == nullptr;
  if (!recorded->may_fuse) {
    run();
    if (error_ == nullptr) error_ = run_alone(call, settings, recorded->notes, {&resident_});
  } else {
    enqueue(std::move(recorded));
    if (!waits || waiting_ == most_waiting_calls) run();
  }
  // Only code with placed fences has a veto, and it fetches the last elements by itself.
  if ((call.flags & lambdajit_call_has_rest) != 0 && veto == nullptr) resident_.lend_rest(call, settings);
  return take_error();
}

void Queue::settle(Span span) {
  const bool is_all = span.contains(all_memory);
  if (is_all || is_awaited(span)) run();
  resident_.settle(span);
  if (is_all) settings_ = nullptr;  // Its scope may end now.
}

void Queue::show(Span span) {
  if (is_pending(span)) run();
  resident_.show(span);
}

void Queue::discard(Span span) {
  if (is_awaited(span)) {
    discarded_ |= span;
  } else {
    resident_.discard(span);
  }
  for (auto pass = queue_.begin(); pass != queue_.end(); ++pass) {
    pass->discard(span, [&](Span written) {
      return std::any_of(pass + 1, queue_.end(), [&](const Pass& later) { return later.reads(written); });
    });
  }
}

bool Queue::is_awaited(Span span) const {
  return llvm::any_of(queue_, [&](const Pass& pass) { return pass.touches(span); });
}

bool Queue::is_pending(Span span) const {
  return llvm::any_of(queue_, [&](const Pass& pass) { return pass.writes(span); });
}

std::unique_ptr<Recorded> Queue::record(const lambdajit_call& call) {
  resident_.refresh_variables(call, *settings_, 0, call.steps);
  return std::make_unique<Recorded>(call, *settings_, *cpu_settings_,
                                    [this](Span span) { return is_pending(span); });
}

void Queue::adopt(const Settings& settings) {
  settle(all_memory);
  settings_ = &settings;
  cpu_settings_.emplace(settings);
  mode_ = floating_point_mode();
}

void Queue::enqueue(std::unique_ptr<Recorded> recorded) {
  if (waiting_++ == 0) std::atomic_ref(lambdajit_watchers).fetch_add(1, std::memory_order_relaxed);
  for (const Touch& touch : recorded->touches) {
    if (touch.writes) discarded_ -= touch.span();
  }
  if (queue_.empty() || !queue_.back().admits(*recorded, settings_->device == device::cuda))
    queue_.emplace_back();
  has_fused_ = has_fused_ || !queue_.back().members().empty();
  queue_.back().add(std::move(recorded));
}

void Queue::run() {
  if (std::exchange(waiting_, 0) == 0) return;
  std::atomic_ref(lambdajit_watchers).fetch_sub(1, std::memory_order_relaxed);
  const llvm::scope_exit restore([this, mode = floating_point_mode()] {
    queue_.clear();
    set_floating_point_mode(mode);
  });
  set_floating_point_mode(mode_);
  for (llvm::MutableArrayRef<Pass> rest = queue_; !rest.empty() && error_ == nullptr;)
    rest = rest.drop_front(run_front(rest));
  for (const Span span : std::exchange(discarded_, {})) resident_.discard(span);
}

std::size_t Queue::run_front(llvm::MutableArrayRef<Pass> passes) {
  const bool may_sweep = passes.size() > 1 && settings_->device != device::cuda && !resident_.holds_data();
  const Sweep sweep(passes.take_front(may_sweep ? passes.size() : 0), settings_->most_threads());
  const std::size_t count = std::max<std::size_t>(sweep.stages.size(), 1);
  const auto is_dead_after = [&](Span span) { return is_dead(span, passes.drop_front(count)); };
  if (count > 1 && run_sweep(sweep, *settings_, resident_, is_dead_after)) return count;
  for (Pass& pass : passes.take_front(count)) {
    if (error_ == nullptr) error_ = pass.run(*settings_, resident_);
  }
  return count;
}

bool Queue::is_dead(Span span, llvm::ArrayRef<Pass> later) const {
  for (const Pass& pass : later) {
    if (pass.reads(span)) return false;
    if (pass.overwrites(span)) return true;
  }
  return (SpanSet(span) - discarded_).is_empty();
}

}  // namespace lambdajit::region
