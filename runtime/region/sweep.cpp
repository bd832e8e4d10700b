#include "runtime/region/sweep.hpp"

#include <llvm/Support/MathExtras.h>

#include "runtime/base/machine.hpp"
#include "runtime/proof/stencil_geometry.hpp"

namespace lambdajit::region {
namespace {

using llvm::divideCeilSigned;

bool has_stencil(const Pass& pass) { return is_stencil(pass.members().front()->call); }

bool has_rows_in_order(const lambdajit_grid& grid) {
  return llvm::count(grid.steps, 1) == 3 && grid.strides[2] == grid.element_size &&
         grid.sizes[2] * grid.strides[2] <= grid.strides[1] &&
         grid.sizes[1] * grid.strides[1] <= grid.strides[0];
}

std::int64_t rows_of(const Stage& stage) {
  const auto* output =
      llvm::find_if(stage.tracks, [](const Track& track) { return track.writes && track.rows; });
  return output != stage.tracks.end() ? output->rows->count : 0;
}

llvm::SmallVector<Track, 4> tracks_of(const Pass& pass, std::int64_t slab_steps) {
  llvm::SmallVector<Track, 4> tracks;
  for (const auto& member : pass.members()) {
    for (const Touch& touch : member->touches) {
      tracks.push_back(Track::of(member->kernel.summary, touch.access, touch.print, member->call,
                                 member->bound->evaluation.radius, slab_steps));
    }
  }
  return tracks;
}

Stage stencil_stage(Pass& pass) {
  const Recorded& call = *pass.members().front();
  const stencil::Geometry geometry(call.call.arguments);
  return {.pass = &pass,
          .slab_steps = geometry.steps_per_slab(),
          .slabs = geometry.slabs(),
          .wraps = geometry.rule() == lambdajit_periodic &&
                   call.bound->evaluation.radius[geometry.slowest_axis()] != 0,
          .tracks = tracks_of(pass, geometry.steps_per_slab())};
}

// A map's slab is as many steps as take it through one slab of an array that `neighbours` touch.
Stage map_stage(Pass& pass, llvm::ArrayRef<const Stage*> neighbours) {
  const std::int64_t steps = pass.members().front()->call.steps;
  std::int64_t slab_steps = divideCeilSigned(steps, neighbours.front()->slabs);
  for (const Track& own : tracks_of(pass, 1)) {
    for (const Stage* neighbour : neighbours) {
      for (const Track& other : neighbour->tracks) {
        if (own.span.overlaps(other.span) && own.pitch != 0 && other.pitch != 0 &&
            other.pitch % own.pitch == 0)
          slab_steps = other.pitch / own.pitch;
      }
    }
  }
  return {.pass = &pass,
          .slab_steps = slab_steps,
          .slabs = divideCeilSigned(steps, slab_steps),
          .tracks = tracks_of(pass, slab_steps)};
}

}  // namespace

Track Track::of(const Summary& summary, std::uint32_t access, const Footprint& print,
                const lambdajit_call& call, Radius radius, std::int64_t slab_steps) {
  Track track{{print.low, print.high}, summary.accesses[access].writes()};
  if (!is_stencil(call)) {
    if (print.step <= 0 || __builtin_mul_overflow(print.step, slab_steps, &track.pitch))
      return {track.span, track.writes};
    track.offset = print.offset;
    track.width = track.pitch - print.step + print.spread + print.width;
  } else if (summary.accesses[access].is_grid) {
    const stencil::Geometry geometry(call.arguments);
    const lambdajit_grid& grid = geometry.grid_of(summary, summary.accesses[access]);
    const int axis = geometry.slowest_axis();
    if (track.writes) radius = {};
    const std::int64_t reach = std::exchange(radius[axis], 0);
    const bool wraps_unevenly = geometry.rule() == lambdajit_periodic && reach != 0 && grid.steps[axis] != 1;
    if (reach == any_radius || grid.strides[axis] <= 0 || wraps_unevenly) return track;
    const Span first = geometry.reach(grid, 0, 1, radius).hull();
    track.offset = first.low - reach * grid.strides[axis];
    track.pitch = grid.steps[axis] * grid.strides[axis];
    track.width = first.size() + 2 * reach * grid.strides[axis];
    track.row_reach = radius[1];
    if (geometry.rank() == 3 && has_rows_in_order(grid) &&
        (geometry.rule() != lambdajit_periodic || radius[1] == 0))
      track.rows = {stencil::positions_of(grid).first, grid.strides[1], grid.extents[1], grid.extents[2],
                    grid.element_size};
  }
  return track;
}

std::optional<std::int64_t> Track::distance_to(const Track& other) const {
  if (pitch == 0 || pitch != other.pitch) return std::nullopt;
  return divideCeilSigned(std::max(other.offset - offset + other.width, offset - other.offset + width),
                          pitch) -
         1;
}

Sweep::Sweep(llvm::MutableArrayRef<Pass> passes, int threads) : threads_(threads) {
  const auto* first_stencil = llvm::find_if(passes, has_stencil);
  if (first_stencil == passes.end()) return;
  const Stage guide = stencil_stage(passes[first_stencil - passes.begin()]);
  const char* refusal = nullptr;
  for (Pass& pass : passes) {
    llvm::SmallVector<const Stage*> neighbours{&guide};
    for (const Stage& stage : stages) neighbours.push_back(&stage);
    refusal = !pass.members().back()->may_wait
                  ? "it gives a value, or cannot wait"
                  : add(has_stencil(pass) ? stencil_stage(pass) : map_stage(pass, neighbours));
    if (refusal != nullptr) break;
  }
  const bool takes_stencil = std::ssize(stages) > first_stencil - passes.begin();
  if (refusal != nullptr && (takes_stencil || (stages.size() == 1 && has_stencil(passes[1]))))
    passes[stages.size()].members().front()->add_note(llvm::Twine("not fused with the call before, as ") +
                                                      refusal);
  if (stages.size() < 2 || !takes_stencil) stages.clear();
  choose_streaming();
}

const char* Sweep::add(Stage stage) {
  const std::int64_t most_slabs = std::max(slabs, stage.slabs);
  const auto wraps_early = [&](const Stage& some) { return some.wraps && some.slabs != most_slabs; };
  if (wraps_early(stage) || llvm::any_of(stages, wraps_early))
    return "a periodic grid is smaller than the others";
  std::int64_t shared_rows = stages.empty() || rows == rows_of(stage) ? rows_of(stage) : 0;
  for (const Stage& earlier : stages) {
    stage.row_lag = std::max(stage.row_lag, earlier.row_lag);
    for (const Track& first : earlier.tracks) {
      for (const Track& second : stage.tracks) {
        if ((!first.writes && !second.writes) || !first.span.overlaps(second.span)) continue;
        const std::optional<std::int64_t> distance = first.distance_to(second);
        if (!distance) return "they do not go through an array that they share at the same pace";
        stage.lag = std::max(stage.lag, earlier.lag + *distance);
        stage.row_lag = std::max(stage.row_lag, earlier.row_lag + first.row_reach + second.row_reach);
        if (!first.rows || first.rows != second.rows) shared_rows = 0;
      }
    }
  }
  // Threads leave twice the lag at each border between them for later, when it is no longer in the cache.
  if (stage.lag > most_slabs / (4 * threads_)) return "its offsets reach too far for a grid of this size";
  double bytes = bytes_in_use(stage);
  std::int64_t strip = 0;
  if (const double own_cache = 0.5 * double(second_level_cache()); shared_rows != 0 && bytes > own_cache) {
    // A strip goes to memory again for the rows by which it lags.
    strip = std::max(std::int64_t(double(shared_rows) * own_cache / bytes) - stage.row_lag,
                     4 * stage.row_lag + 8);
    bytes *= std::min(double(strip + stage.row_lag) / double(shared_rows), 1.0);
  }
  if (!stages.empty() && bytes * threads_ > 0.5 * double(last_level_cache()))
    return "its tiles would no longer fit the cache";
  rows = shared_rows;
  strip_rows = strip < rows ? strip : 0;
  slabs = most_slabs;
  most_lag = std::max(most_lag, stage.lag);
  for (const Track& track : stage.tracks) widest_pitch = std::max(widest_pitch, track.pitch);
  stages.push_back(std::move(stage));
  return nullptr;
}

// An array is in use from the first stage that touches it to the last.
double Sweep::bytes_in_use(const Stage& next) const {
  struct Array {
    Track track;
    std::int64_t first_lag, last_lag;
  };
  llvm::SmallVector<Array> arrays;
  for (const Stage& stage : llvm::concat<const Stage>(stages, llvm::ArrayRef(next))) {
    for (const Track& track : stage.tracks) {
      auto* known =
          llvm::find_if(arrays, [&](const Array& array) { return array.track.span.overlaps(track.span); });
      if (known == arrays.end()) known = &arrays.emplace_back(track, stage.lag, stage.lag);
      known->last_lag = std::max(known->last_lag, stage.lag);
    }
  }
  double bytes = 0;
  for (const Array& array : arrays)
    bytes += double(array.track.pitch) * double(array.last_lag - array.first_lag + 2);
  return bytes;
}

// An output that another stage touches is in the cache already, or is wanted there.
void Sweep::choose_streaming() const {
  for (const Stage& stage : stages) {
    const auto is_shared = [&](const Track& track) {
      return track.writes && llvm::any_of(stages, [&](const Stage& other) {
               return &other != &stage && other.pass->touches(track.span);
             });
    };
    if (llvm::any_of(stage.tracks, is_shared))
      stage.pass->members().back()->call.flags |= lambdajit_call_stays_cached;
  }
}

}  // namespace lambdajit::region
