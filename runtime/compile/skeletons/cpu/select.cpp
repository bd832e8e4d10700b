// Each block packs its values into a buffer with no branch on the test, and copies them out once the blocks
// before it have been counted.
#include "threads.hpp"

extern "C" const Index compress_lanes;  // Zero if the values fit no vector.
// Packs those of `compress_lanes` values whose flag is `wanted`, and counts them. Writes a whole vector.
Index compress(void* to, const void* values, const bool* flags, int wanted) noexcept
    __asm__("lambdajit.compress");

namespace {

constexpr Index chunk = 64;
constexpr Index block_bytes = 128 << 10;

struct alignas(64) Counts {
  Index kept, kept_before;
};

// How many of a chunk's flags are set.
Index count_of(const bool* flags) {
  unsigned char count = 0;
  for (Index k = 0; k < chunk; ++k) count += flags[k] ? 1 : 0;
  return count;
}

Index gather(Elements shared, char* __restrict kept, char* __restrict rejected, Index begin, Index end) {
  const Elements elements = OWN_SLOTS(shared);
  char* values = LOCAL_VALUES(compress_lanes != 0 ? chunk : 1);
  Index count = 0;
  const auto next_rejected = [&](Index i) { return rejected + (i - begin - count) * value_size; };
  const auto pack = [&](Index i, bool passes) {
    elements.call(load, i, kept + count * value_size);
    if (has_rejects != 0) copy(next_rejected(i), kept + count * value_size);
    count += passes ? 1 : 0;
  };
  Index i = begin;
  for (; i + chunk <= end; i += chunk) {
    bool flags[chunk];
#pragma clang loop unroll(disable)
    for (Index k = 0; k < chunk; ++k) {
      flags[k] = elements.test(i + k);
      if (compress_lanes != 0) elements.call(load, i + k, values + k * value_size);
    }
    if (compress_lanes != 0) {
      for (Index k = 0; k < chunk; k += compress_lanes) {
        const char* vector = values + k * value_size;
        if (has_rejects != 0) compress(next_rejected(i + k), vector, flags + k, 0);
        count += compress(kept + count * value_size, vector, flags + k, 1);
      }
    } else if (const Index passed = count_of(flags); passed % chunk != 0) {
#pragma clang loop unroll(disable)
      for (Index k = 0; k < chunk; ++k) pack(i + k, flags[k]);
    } else if (passed != 0 || has_rejects != 0) {  // A branch on the test would predict these.
      char* place = passed != 0 ? kept + count * value_size : next_rejected(i);
      for (Index k = 0; k < chunk; ++k) elements.call(load, i + k, place + k * value_size);
      count += passed;
    }
  }
#pragma clang loop unroll(disable)
  for (; i < end; ++i) pack(i, elements.test(i));
  return count;
}

void scatter(Elements shared, Element* put, const char* __restrict values, Index place, Index count) {
  const Elements elements = OWN_SLOTS(shared);
  char* value = LOCAL_VALUES(1);
  for (Index k = 0; k < count; ++k) {
    copy(value, values + k * value_size);
    elements.call(put, place + k, value);
  }
}

}  // namespace

extern "C" Ending kernel_run(const WholeCall& call) {
  const Elements elements = elements_of(call);
  const Index estimate = smaller(pieces_of(block_bytes, value_size), pieces_of(call.count, 4 * call.threads));
  const Index block = round_up(call.grain != 0 ? smaller(call.grain, call.count) : estimate, chunk);
  const Index stride = Index(sizeof(Counts)) + (has_rejects != 0 ? 2 : 1) * block * value_size;
  char* workspace = call.allocate(call, call.threads * stride);
  if (workspace == nullptr) return Ending::no_memory;

  alignas(64) Index total = 0;
  in_chain(call, block, [&](Phase phase, int thread, Index begin, Index end) {
    auto& own = *reinterpret_cast<Counts*>(workspace + thread * stride);
    char* kept = reinterpret_cast<char*>(&own + 1);
    char* rejected = kept + block * value_size;
    if (phase == gathering) {
      own.kept = gather(elements, kept, rejected, begin, end);
    } else if (phase == advancing) {
      own.kept_before = total;
      total += own.kept;
    } else {
      scatter(elements, store, kept, own.kept_before, own.kept);
      if (has_rejects != 0)
        scatter(elements, reject, rejected, begin - own.kept_before, end - begin - own.kept);
    }
  });
  *static_cast<Index*>(call.total) = total;
  return Ending::done;
}
