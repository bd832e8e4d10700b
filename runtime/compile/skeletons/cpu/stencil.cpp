// A row's middle runs in blocks of one vector, with no test along the row, and in the interior with no test
// at all. Blocks overlap at the ends, so there is no remainder; the lambda writes nothing, so nobody can
// tell. Only the columns within the radius of an edge run one by one.
#include "../stencil.hpp"

#include "runtime/model/cpu/tile.hpp"
#include "threads.hpp"

extern "C" {
extern const Index in_blocks;  // Otherwise each position runs once, and in order.
extern const Index knows_radius;
extern const Index lanes;
extern const Index streams;      // Then a block is a cache line.
extern const Index stores_once;  // Otherwise an element may be stored again, with the same value.
}
// One if the lane vectoriser has widened the two functions of a lane, or else `lanes`.
Index calls_per_block() __asm__("lambdajit.calls_per_block");

extern "C" void kernel_tap(void* into, const Visit& visit, Index field, Index size, Index dz, Index dy,
                           Index dx) {
  char* values = LOCAL_VALUES(1);
  visit.load_from_grids(values, dz, dy, dx);
  __builtin_memcpy(into, values + field, size);
}

static void compute(Elements elements, Index z, Index y, Index x, int checked_axes, char* into) {
  char* value = LOCAL_VALUES(1);
  Visit visit{{{z, y, x}, {}, checked_axes}, elements};
  elements.call(step, 0, value, &visit);
  __builtin_memcpy(into, value, output_size);
}

// These are programs for the lane vectoriser, and are inlined after it.
extern "C" [[gnu::noinline]] void kernel_inner_lane(void* arguments, const Word* slots, Index z, Index y,
                                                    Index x, char* __restrict block, int lane, int) {
  compute({arguments, slots}, z, y, x + lane, 0, block + lane * output_size);
}
extern "C" [[gnu::noinline]] void kernel_outer_lane(void* arguments, const Word* slots, Index z, Index y,
                                                    Index x, char* __restrict block, int lane, int) {
  compute({arguments, slots}, z, y, x + lane, 2, block + lane * output_size);
}

namespace {

using Line = long __attribute__((vector_size(64)));

struct Row {
  Elements elements;
  Index z, y;
  char* output;
  Index stride;
  const Index* ahead;

  void run_one(Index x, int checked_axes) const {
    compute(elements, z, y, x, checked_axes, output + x * stride);
  }
};

[[gnu::noinline]] void store_part(char* to, Index stride, const char* values, Index count) {
  if (stride == output_size) return void(__builtin_memcpy(to, values, count * output_size));
#pragma clang loop unroll_count(4) vectorize(disable)
  for (Index k = 0; k < count; ++k) __builtin_memcpy(to + k * stride, values + k * output_size, output_size);
}

// At least `lanes` columns. After the first block, stores start on cache lines.
template <auto Lane>
void run_blocks(const Row& row, Index from, Index to) {
  char* block = LOCAL_BYTES(lanes * output_size);
  char* spill = LOCAL_BYTES(lanes * output_size);  // So that `block` can stay in registers.
  const Index past_line = Word(row.output + from * output_size) % sizeof(Line);
  const bool aligns = lanes * output_size == sizeof(Line) && past_line % output_size == 0;
  const auto compute_block = [&](Index x) {
  // The interleave count tells the runtime which loops to give a vector width.
#pragma clang loop unroll(disable) interleave_count(1)
    for (int k = 0; k < calls_per_block(); ++k)
      Lane(row.elements.arguments, row.elements.slots, row.z, row.y, x, block, k, int(lanes));
  };
  Index next = from + lanes - (aligns ? past_line / output_size : 0);
#pragma clang loop unroll(disable)
  for (Index done = from; done < to; done = next, next = smaller(next + lanes, to)) {
    const Index x = smaller(done, to - lanes);
    compute_block(x);
    char* output = row.output + x * output_size;
    if (row.ahead[0] != 0) {
      for (int k = 0; k < 2; ++k)
        __builtin_prefetch(reinterpret_cast<char*>(Word(output) + row.ahead[k]), 0, 2);
    }
    if (__builtin_expect(row.stride != output_size || (stores_once != 0 && next - done != lanes), 0)) {
      __builtin_memcpy(spill, block, lanes * output_size);
      store_part(row.output + done * row.stride, row.stride, spill + (done - x) * output_size, next - done);
    } else if (streams != 0 && aligns) {
      __builtin_nontemporal_store(*reinterpret_cast<const Line*>(block), reinterpret_cast<Line*>(output));
    } else {
      __builtin_memcpy(output, block, lanes * output_size);
    }
  }
}

void run_row(const Row& row, const lambdajit_shape& shape, Index from, Index to) {
  Index low = larger(from, shape.low[2]);
  Index high = smaller(to, shape.high[2]);
  const bool is_inner =
      row.z >= shape.low[0] && row.z < shape.high[0] && row.y >= shape.low[1] && row.y < shape.high[1];
  if (in_blocks == 0) {
#pragma clang loop unroll(disable) vectorize(disable)
    for (Index x = from; x < to; ++x)
      knows_radius != 0 && is_inner&& x >= low&& x < high ? row.run_one(x, 0) : row.run_one(x, 3);
    return;
  }
  // The line at the end of a row is shared with the next, so it is read before it is written.
  if (streams != 0) __builtin_prefetch(row.output + (to - 1) * row.stride, 1);
  if (high - low < lanes) {
    low = high = to;
  } else if (rank == 1 || is_inner) {
    run_blocks<kernel_inner_lane>(row, low, high);
  } else {
    run_blocks<kernel_outer_lane>(row, low, high);
  }
#pragma clang loop unroll(disable) vectorize(disable)
  for (Index k = from; k < to - (high - low); ++k) row.run_one(k < low ? k : k + (high - low), 3);
}

}  // namespace

extern "C" void kernel_run(const Word* slots, void* arguments, Index begin, Index end, void*, bool) {
  const Elements elements = OWN_SLOTS((Elements{arguments, slots}));
  const auto tile = *reinterpret_cast<const Tile*>(slots + slot_count);
  const lambdajit_shape shape = shape_of(elements, tile.radius[0], tile.radius[1], tile.radius[2]);
  const Index rows = shape.extents[1];
  const Index columns = shape.extents[2];
  const Index tile_rows = in_blocks != 0 ? tile.rows : rows;
  const Index tile_columns = in_blocks != 0 ? tile.columns : columns;
  const Index first_row = rank > 1 ? begin / columns : 0;
  const Index last_row = rank > 1 ? (end - 1) / columns : 0;
  const Index first_z = rank > 2 ? first_row / rows : 0;
  const Index last_z = rank > 2 ? last_row / rows : 0;
  const Index end_y = first_z == last_z ? last_row - last_z * rows + 1 : rows;

  for (Index top = first_z == last_z ? first_row - first_z * rows : 0; top < end_y; top += tile_rows) {
    for (Index left = 0; left < columns; left += tile_columns) {
      for (Index z = first_z; z <= last_z; ++z) {
#pragma clang loop unroll(disable)
        for (Index y = top; y < smaller(top + tile_rows, end_y); ++y) {
          const Index before = (z * rows + y) * columns;
          const Row row{elements,
                        z,
                        y,
                        shape.output + z * shape.output_strides[0] + y * shape.output_strides[1],
                        shape.output_strides[2],
                        tile.ahead};
          run_row(row, shape, larger(left, begin - before),
                  smaller(smaller(left + tile_columns, columns), end - before));
        }
      }
    }
  }
  if (streams != 0) __builtin_ia32_sfence();  // Before another thread learns that the piece is done.
}
