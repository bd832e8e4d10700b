// A region keeps a short queue of passes. A new call joins the last pass or starts another; a call that
// cannot wait does the same, and then the queue runs.
#include "runtime/region/region.hpp"

#include <link.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SaveAndRestore.h>
#include <xmmintrin.h>

#include <cfenv>

#include "runtime/region/wavefront.hpp"
#include "runtime/schedule/execute.hpp"
#include "runtime/schedule/resident/arrays.hpp"

namespace lambdajit::region {
namespace {

constexpr std::size_t most_waiting_calls = 32;

// The addresses of the executable or shared library that holds `inside`.
Span library_around(const void* inside) {
  Span span = span_of(inside, static_cast<const char*>(inside) + 1);
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* data) {
        Span whole;
        for (const auto& header : llvm::ArrayRef(library->dlpi_phdr, library->dlpi_phnum)) {
          const auto low = std::int64_t(library->dlpi_addr + header.p_vaddr);
          if (header.p_type == PT_LOAD) whole.include({low, low + std::int64_t(header.p_memsz)});
        }
        Span& found = *static_cast<Span*>(data);
        if (!whole.contains(found)) return 0;
        found = whole;
        return 1;
      },
      &span);
  return span;
}

unsigned floating_point_mode() { return _mm_getcsr() & ~unsigned{_MM_EXCEPT_MASK}; }

void set_floating_point_mode(unsigned mode) {
  if (mode == floating_point_mode()) return;
  std::fesetround(int(mode & _MM_ROUND_MASK) >> 3);  // For long double.
  _mm_setcsr(mode | (_mm_getcsr() & _MM_EXCEPT_MASK));
}

class Region;
constinit thread_local Region* current = nullptr;

class Region {
 public:
  explicit Region(const char* file) : library_(file != nullptr ? library_around(file) : Span()) {
    std::atomic_ref(lambdajit_trivial_watchers).fetch_add(1, std::memory_order_relaxed);
  }
  ~Region() { std::atomic_ref(lambdajit_trivial_watchers).fetch_sub(1, std::memory_order_relaxed); }

  Region* const outer = current;

  [[gnu::noinline]] const char* submit(const lambdajit_call& call, const Settings& settings) {
    if (library_.is_empty()) return run_call(call, settings).error;
    // A call that an element makes on this thread belongs to no region.
    const llvm::SaveAndRestore<Region*> suspended(current, nullptr);
    if (settings.error != nullptr || error_ != nullptr)
      return error_ != nullptr ? take_error() : settings.error;
    if (&settings != settings_ || floating_point_mode() != mode_) adopt(settings);

    const bool is_ours = library_.contains(span_of(call.file, call.file + 1));
    if (!is_ours || (call.flags & lambdajit_call_may_wait) == 0) {
      settle(all_memory);
      if (error_ != nullptr) return take_error();
      if (is_ours) return run_call(call, settings).error;
      return run_alone(call, settings, "it ran at once, as another library opened the region");
    }
    if (call.elements == 0) return run_call(call, settings).error;

    std::unique_ptr<Recorded> recorded = record(call);
    if (recorded->is_stale) {
      run_queue();
      recorded = record(call);
      recorded->add_note("it reads at a fixed place what an earlier call writes");
    }
    const bool waits = recorded->may_wait;
    if (!recorded->may_fuse) {
      run_queue();
      if (error_ == nullptr) error_ = run_alone(call, settings, recorded->note, {&resident_});
    } else {
      enqueue(std::move(recorded));
      if (!waits || waiting_ == most_waiting_calls) run_queue();
    }
    if ((call.flags & lambdajit_call_has_rest) != 0) resident_.lend_rest(call, settings);
    return take_error();
  }

  void settle(Span span) {
    const llvm::SaveAndRestore<Region*> suspended(current, nullptr);
    const bool is_all = span.contains(all_memory);
    if (is_all || is_awaited(span)) run_queue();
    resident_.settle(span);
    if (is_all) settings_ = nullptr;  // Its scope may end now.
  }

  void discard(Span span) {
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

  const char* take_error() {
    return error_ != nullptr ? std::exchange(error_, nullptr) : resident_.take_error();
  }

 private:
  bool is_awaited(Span span) const {
    return llvm::any_of(queue_, [&](const Pass& pass) { return pass.touches(span); });
  }

  std::unique_ptr<Recorded> record(const lambdajit_call& call) {
    resident_.refresh_variables(call, *settings_, 0, call.steps);
    return std::make_unique<Recorded>(call, *settings_, *cpu_settings_, [this](Span span) {
      return llvm::any_of(queue_, [&](const Pass& pass) { return pass.writes(span); });
    });
  }

  void adopt(const Settings& settings) {
    settle(all_memory);
    settings_ = &settings;
    cpu_settings_.emplace(settings);
    mode_ = floating_point_mode();
  }

  void enqueue(std::unique_ptr<Recorded> recorded) {
    if (waiting_++ == 0) std::atomic_ref(lambdajit_watchers).fetch_add(1, std::memory_order_relaxed);
    for (const Touch& touch : recorded->touches) {
      if (touch.writes) discarded_ -= touch.span();
    }
    if (queue_.empty() || !queue_.back().admits(*recorded, settings_->device == device::cuda))
      queue_.emplace_back();
    queue_.back().add(std::move(recorded));
  }

  void run_queue() {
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

  // Runs a sweep, or else one pass. Gives how many passes that was.
  std::size_t run_front(llvm::MutableArrayRef<Pass> passes) {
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

  bool is_dead(Span span, llvm::ArrayRef<Pass> later) const {
    for (const Pass& pass : later) {
      if (pass.reads(span)) return false;
      if (pass.overwrites(span)) return true;
    }
    return (SpanSet(span) - discarded_).is_empty();
  }

  const Span library_;  // Empty under an `eager` guard.
  // The waiting calls were all made under these.
  const Settings* settings_ = nullptr;
  std::optional<CpuSettings> cpu_settings_;
  unsigned mode_ = 0;
  llvm::SmallVector<Pass, 4> queue_;
  ResidentArrays resident_;
  SpanSet discarded_;  // Once the queue has run, the GPU need not give these back.
  std::size_t waiting_ = 0;
  const char* error_ = nullptr;
};

}  // namespace

const char* submit(const lambdajit_call& call, const Settings& settings) {
  return current != nullptr ? current->submit(call, settings) : run_call(call, settings).error;
}

const char* enter(const char* file) {
  if (const char* error = fence(all_memory)) return error;
  current = new Region(file);
  return nullptr;
}

const char* leave() {
  const std::unique_ptr<Region> region(std::exchange(current, current->outer));
  region->settle(all_memory);
  return region->take_error();
}

const char* fence(Span span) {
  if (current == nullptr) return nullptr;
  current->settle(span);
  return current->take_error();
}

void fence_quietly() {
  if (current != nullptr) current->settle(all_memory);
}

void discard(Span span) {
  if (current != nullptr) current->discard(span);
}

}  // namespace lambdajit::region
