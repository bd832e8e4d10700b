#include "runtime/region/prefetch.hpp"

namespace lambdajit::region {
namespace {

// Its leading edge.
Stream stream_of(const Stage& stage, const Track& track, bool in_strips) {
  if (!track.rows) return {track.offset + track.width - (stage.lag + 1) * track.pitch, track.pitch};
  const std::int64_t planes = (track.rows->first - track.offset) / track.pitch - stage.lag;
  return {track.rows->first + planes * track.pitch - (in_strips ? stage.row_lag * track.rows->pitch : 0),
          track.pitch};
}

std::uint32_t window_of(llvm::ArrayRef<Window> windows, const Track& track) {
  const auto* found =
      llvm::find_if(windows, [&](const Window& window) { return window.track.span.overlaps(track.span); });
  return found != windows.end() ? found - windows.begin() : absent;
}

}  // namespace

llvm::SmallVector<Prefetcher, 4> share_prefetching(const Sweep& sweep, llvm::ArrayRef<Window> windows) {
  llvm::SmallVector<Stream> streams;
  llvm::SmallVector<Span> seen;
  llvm::SmallVector<Prefetcher, 4> prefetchers;
  for (const auto [k, stage] : llvm::enumerate(sweep.stages)) {
    const Recorded& last = *stage.pass->members().back();
    const std::size_t earlier = streams.size();
    for (const Track& track : stage.tracks) {
      if (llvm::any_of(seen, [&](Span span) { return span.overlaps(track.span); })) continue;
      seen.push_back(track.span);
      const bool may_stream = track.writes && (last.call.flags & lambdajit_call_stays_cached) == 0;
      if (track.pitch != 0 && !may_stream && window_of(windows, track) == absent)
        streams.push_back(stream_of(stage, track, sweep.strip_rows != 0));
    }
    if (!is_stencil(last.call) || streams.size() != earlier) continue;
    const Track& output = *llvm::find_if(stage.tracks, [](const Track& track) { return track.writes; });
    prefetchers.push_back(
        {k, stream_of(stage, output, sweep.strip_rows != 0), window_of(windows, output), {}});
  }
  for (const auto [k, stream] : llvm::enumerate(llvm::ArrayRef(streams).take_front(2 * prefetchers.size())))
    prefetchers[k % prefetchers.size()].streams.push_back(stream);
  prefetchers.truncate(std::min(prefetchers.size(), streams.size()));
  return prefetchers;
}

}  // namespace lambdajit::region
