#include "runtime/region/window.hpp"

#include <cstring>

namespace lambdajit::region {
namespace {

// A slide copies the slabs in use, so the buffer holds several times as many.
constexpr std::int64_t slabs_per_copied = 6;
constexpr std::int64_t largest_window = 4 << 20;

Track track_of(const StageCall& call, std::uint32_t access) {
  return Track::of(call.summary, access, call.evaluation.footprints[access], call.call,
                   call.evaluation.radius, call.stage.slab_steps);
}

// The slot that holds the base, if the code cannot tell that it is shifted, and it leads only into `span`.
std::optional<std::size_t> movable_slot(const StageCall& call, std::uint32_t base, Span span) {
  const Summary& summary = call.summary;
  if (base == absent || !summary.bases[base].is_only_followed) return std::nullopt;
  for (const auto [access, print] : llvm::zip(summary.accesses, call.evaluation.footprints)) {
    if (access.base == base && !print.is_empty() && !span.contains({print.low, print.high}))
      return std::nullopt;
  }
  const std::size_t slot =
      std::ranges::find(summary.slots, summary.bases[base].node, &Slot::node) - summary.slots.begin();
  const auto is_its_end = [&](const Slot& other) { return other.relative_to == slot; };
  if (summary.slots[slot].relative_to != absent || llvm::any_of(summary.slots, is_its_end))
    return std::nullopt;
  return slot;
}

std::optional<Window> window_for(llvm::ArrayRef<StageCall> calls, std::size_t writer, std::uint32_t write) {
  const std::int64_t lag = calls[writer].stage.lag;
  Window window{.track = track_of(calls[writer], write), .stage = writer, .lag = lag, .reach = lag};
  for (const auto [stage, call] : llvm::enumerate(calls)) {
    for (const auto [k, access, print] : llvm::enumerate(call.summary.accesses, call.evaluation.footprints)) {
      if (!window.track.span.overlaps({print.low, print.high})) continue;
      if (stage < writer || (stage == writer && k != write)) return std::nullopt;
      const std::optional<std::int64_t> distance = window.track.distance_to(track_of(call, k));
      const std::optional<std::size_t> slot = movable_slot(call, access.base, window.track.span);
      if (!distance || !slot) return std::nullopt;
      window.reach = std::max(window.reach, call.stage.lag + *distance);
      window.pointers.push_back({stage, *slot});
    }
  }
  return window;
}

void copy(std::int64_t to_shift, std::int64_t from_shift, Span bytes) {
  std::memmove(reinterpret_cast<void*>(bytes.low + to_shift), reinterpret_cast<void*>(bytes.low + from_shift),
               bytes.size());
}

}  // namespace

llvm::SmallVector<Window, 4> find_windows(llvm::ArrayRef<StageCall> calls, std::int64_t band,
                                          llvm::function_ref<bool(Span)> is_dead) {
  llvm::SmallVector<Window, 4> windows;
  for (const auto [stage, call] : llvm::enumerate(calls)) {
    for (const auto [k, print] : llvm::enumerate(call.evaluation.footprints)) {
      if (!fills_its_span(call.summary.accesses[k], print, call.call) || !is_dead({print.low, print.high}))
        continue;
      std::optional<Window> window = window_for(calls, stage, k);
      if (!window) continue;
      const std::int64_t held = window->reach - window->lag;
      window->slabs = held + std::max(band, slabs_per_copied * held);
      if (window->slabs <= largest_window / window->track.pitch) windows.push_back(std::move(*window));
    }
  }
  return windows;
}

SlidingWindow::SlidingWindow(const Window& window, Line* buffer, std::int64_t begin, std::int64_t end)
    : window_(window),
      buffer_(reinterpret_cast<std::int64_t>(buffer)),
      begin_(begin),
      end_(end),
      first_(begin + window.lag) {}

Span SlidingWindow::bytes_of(std::int64_t from, std::int64_t to) const {
  const Track& track = window_.track;
  return {track.offset + from * track.pitch, std::min(track.offset + to * track.pitch, track.span.high)};
}

std::int64_t SlidingWindow::shift() const {
  return buffer_ - (bytes_of(first_, first_).low & -std::int64_t{sizeof(Line)});
}

std::int64_t SlidingWindow::advance(std::int64_t from, std::int64_t to) {
  if (to - window_.lag > first_ + window_.slabs) {
    const std::int64_t old_shift = shift();
    store_borders(from - window_.reach);
    first_ = from - window_.reach;
    copy(shift(), old_shift, bytes_of(first_, from - window_.lag));
  }
  return shift();
}

void SlidingWindow::store_borders(std::int64_t until) const {
  copy(0, shift(), bytes_of(first_, std::min(until, begin_ + window_.reach)));
  copy(0, shift(), bytes_of(std::max(first_, end_ - window_.reach), until));
}

}  // namespace lambdajit::region
