// A step of a walk has no branch, but waits for the one before it. So a block is several pieces that take
// turns. From the first block that misses a cut, one thread walks the rest.
#include "../walk.hpp"
#include "threads.hpp"

namespace {

constexpr Index ways = 4;
constexpr Index block_bytes = 128 << 10;

// A set operation's values follow, until their place in the output is known.
struct alignas(64) Block {
  Cut from;
  Index kept[ways], kept_before;
  bool has_arrived;
};

Index room_of(Index piece) { return keeps_all() ? 0 : round_up((piece + 2) * value_size, 64); }

[[gnu::noinline]] void walk_block(Elements shared, Cut end, Block& block, char* __restrict values,
                                  Index begin, Index piece) {
  const Walk walk{OWN_SLOTS(shared), end};
  char* value = LOCAL_VALUES(1);
  Cut cuts[ways + 1];
#pragma clang loop unroll(disable)
  for (Index k = 0; k <= ways; ++k) cuts[k] = walk.cut_at(begin + k * piece);

  struct Way {
    Cut at;
    char* out;
  } each[ways];
#pragma clang loop unroll(full)
  for (Index k = 0; k < ways; ++k) each[k] = {cuts[k], values + k * room_of(piece)};
  for (;;) {
    Index steps = piece;
#pragma clang loop unroll(full)
    for (Index k = 0; k < ways; ++k) {
      const Cut at = each[k].at;
      steps = smaller(smaller(steps, (cuts[k + 1].passed() - at.passed()) / (keeps_all() ? 1 : 2)),
                      smaller(end.a - at.a, end.b - at.b));
    }
    if (steps < 4) break;
#pragma clang loop unroll(disable) vectorize(disable)
    for (; steps > 0; --steps) {
#pragma clang loop unroll(full)
      for (Way& way : each) {
        if (keeps_all()) {
          const Index place = way.at.passed();
          walk.advance(way.at, value);
          walk.elements.call(store, place, value);
        } else {
          const bool is_kept = walk.advance(way.at, value);
          copy(way.out, value);
          way.out += Index(is_kept) * value_size;
        }
      }
    }
  }

  Way last[ways];
#pragma clang loop unroll(full)
  for (Index k = 0; k < ways; ++k) last[k] = each[k];
  block.from = cuts[0];
  block.has_arrived = true;
#pragma clang loop unroll(disable)
  for (Index k = 0; k < ways; ++k) {
    Way way = last[k];
    Index place = way.at.passed();
    walk.finish(way.at, cuts[k + 1].passed(), [&](char* kept) {
      keeps_all() ? walk.elements.call(store, place++, kept)
                  : copy(exchange(way.out, way.out + value_size), kept);
    });
    block.kept[k] =
        keeps_all() ? place - cuts[k].passed() : (way.out - values - k * room_of(piece)) / value_size;
    block.has_arrived = block.has_arrived && way.at == cuts[k + 1];
  }
}

void write_block(Elements shared, const Block& block, const char* __restrict values, Index piece) {
  const Elements elements = OWN_SLOTS(shared);
  char* value = LOCAL_VALUES(1);
  Index place = block.kept_before;
#pragma clang loop unroll(disable)
  for (Index k = 0; k < ways; ++k, values += room_of(piece)) {
    for (Index at = 0, count = block.kept[k]; at < count; ++at, ++place) {
      copy(value, values + at * value_size);
      elements.call(store, place, value);
    }
  }
}

}  // namespace

extern "C" Ending kernel_run(const WholeCall& call) {
  const Index first_length = *static_cast<const Index*>(call.arguments);
  const Walk walk{elements_of(call), {first_length, call.count - first_length}};
  const Index estimate = smaller(pieces_of(block_bytes, value_size), pieces_of(call.count, call.threads));
  const Index piece = pieces_of(call.grain != 0 ? smaller(call.grain, call.count) : estimate, ways);
  const Index stride = Index(sizeof(Block)) + ways * room_of(piece);
  char* workspace = call.allocate(call, call.threads * stride);
  if (workspace == nullptr) return Ending::no_memory;

  struct alignas(64) {
    Index kept = 0;
    Cut stray;
    bool has_strayed = false;
  } so_far{};
  in_chain(call, ways * piece, [&](Phase phase, int thread, Index begin, Index) {
    auto& own = *reinterpret_cast<Block*>(workspace + thread * stride);
    char* values = reinterpret_cast<char*>(&own + 1);
    if (phase == gathering) {
      walk_block(walk.elements, walk.end, own, values, begin, piece);
    } else if (phase == advancing) {
      if (!own.has_arrived && !exchange(so_far.has_strayed, true)) so_far.stray = own.from;
      own.has_arrived = !so_far.has_strayed;
      own.kept_before = so_far.kept;
      for (Index k = 0; own.has_arrived && k < ways; ++k) so_far.kept += own.kept[k];
    } else if (!keeps_all() && own.has_arrived) {
      write_block(walk.elements, own, values, piece);
    }
  });
  Index kept = so_far.kept;
  if (so_far.has_strayed)
    walk.finish(so_far.stray, call.count, [&](char* value) { walk.elements.call(store, kept++, value); });
  *static_cast<Index*>(call.total) = kept;
  return Ending::done;
}
