// Walks a nest in blocks of rows. In a block it goes down one strip of columns after another, so that what
// the rows share, or what lies along a column, stays in the cache. A tile is several rows of a strip at once,
// and what no tile covers goes line by line.
#include "../element.hpp"

// Runs the lanes [low, high) of the strip that starts at `column`.
using Piece = void(const Word* slots, void* arguments, int plane, int row, Index column, int low, int high,
                   void* scratch) noexcept;
Piece line __asm__("lambdajit.line");
Piece tile __asm__("lambdajit.tile");
Piece pack __asm__("lambdajit.pack");
Piece measure __asm__("lambdajit.measure");  // Stores the panel's bytes.
Piece extent __asm__("lambdajit.extent");    // Stores the row's ends, unless it is empty.

extern "C" {
extern const Index flat_columns;  // Zero unless a step is one point.
extern const Index rows_in_step, rows_in_plane, block_rows;
extern const Index strip, tile_rows;  // With one row there are no tiles.
extern const Index has_panel;         // Without one, a tile takes only a whole strip.
void* aligned_alloc(Word alignment, Word size) noexcept;
void free(void* memory) noexcept;
}

namespace {

constexpr Index most_block_rows = 256;
constexpr Index panel_on_stack = 16 << 10, largest_panel = 16 << 20;

struct Columns {
  Index low, high;

  bool is_empty() const { return low >= high; }
  Columns operator&(Columns other) const { return {larger(low, other.low), smaller(high, other.high)}; }
};

class Panel {
 public:
  ~Panel() { free(on_heap_); }

  // Null if there is no room.
  void* room_for(Index bytes) {
    if (bytes <= panel_on_stack) return on_stack_;
    if (bytes > size_) {
      free(exchange<void*>(on_heap_, nullptr));
      if (bytes <= largest_panel) on_heap_ = aligned_alloc(64, pieces_of(bytes, 64) * 64);
      size_ = bytes;
    }
    return on_heap_;
  }

 private:
  alignas(64) char on_stack_[panel_on_stack];
  void* on_heap_ = nullptr;
  Index size_ = 0;
};

struct Block {
  const Word* slots;
  void* arguments;
  int plane, top, rows;
  Columns ends[most_block_rows];
  Columns common[most_block_rows];  // Of the tile that starts at this row.

  void call(Piece* piece, int row, Index column, Columns part, void* scratch) const {
    piece(slots, arguments, plane, top + row, column, int(part.low - column), int(part.high - column),
          scratch);
  }

  void run_lines(int row, int end, Index column, Columns within) const {
#pragma clang loop unroll(disable)
    for (; row < end; ++row) {
      if (const Columns part = ends[row] & within; !part.is_empty()) call(line, row, column, part, nullptr);
    }
  }

  void run(Columns all, Panel& memory) const {
    void* panel = nullptr;
    bool is_measured = false;
    for (Index column = all.low; column < all.high; column += strip) {
      const Columns whole{column, column + strip};
      Columns packed{};
      for (int row = 0; row < rows; row += int(tile_rows)) {
        Columns part = common[row] & whole;
        bool is_tiled = tile_rows > 1 && (has_panel != 0 ? !part.is_empty() : part.high - part.low == strip);
        if (is_tiled && has_panel != 0) {
          if (!exchange(is_measured, true)) {
            Index bytes = 0;
            call(measure, row, column, part, &bytes);
            panel = memory.room_for(bytes);
          }
          is_tiled = panel != nullptr;
          if (is_tiled && (part.low < packed.low || part.high > packed.high))
            call(pack, row, column, packed = part, panel);
        }
        if (is_tiled) call(tile, row, column, part, panel);
        if (is_tiled && part.high - part.low == strip) continue;
        if (!is_tiled) part = {whole.high, whole.high};
        const Columns sides[] = {{whole.low, part.low}, {part.high, whole.high}};
#pragma clang loop unroll(disable)
        for (const Columns side : sides) run_lines(row, int(smaller(row + tile_rows, rows)), column, side);
      }
    }
  }
};

}  // namespace

extern "C" void kernel_run(const Word* slots, void* arguments, Index begin, Index end, void*, bool) {
  const bool is_flat = flat_columns != 0;
  const Index last = is_flat ? pieces_of(end, flat_columns) : end * rows_in_step;
  Panel memory;
  Block block;
  block.slots = slots, block.arguments = arguments;
  for (Index top = is_flat ? begin / flat_columns : begin * rows_in_step; top < last; top += block.rows) {
    block.plane = int(rows_in_plane != 0 ? top / rows_in_plane : 0);
    block.top = int(top - block.plane * rows_in_plane);
    const Index left = rows_in_plane != 0 ? smaller(last - top, rows_in_plane - block.top) : last - top;
    block.rows = int(smaller(left, pieces_of(left, pieces_of(left, block_rows) * tile_rows) * tile_rows));
    Columns all{};
#pragma clang loop unroll(disable) vectorize(disable)
    for (int row = 0; row < block.rows; ++row) {
      Columns& own = block.ends[row] = {};
      const Index start = (top + row) * flat_columns;
      if (is_flat) {
        own = Columns{0, flat_columns} & Columns{begin - start, end - start};
      } else {
        block.call(extent, row, 0, {}, &own);
      }
      if (!own.is_empty())
        all = all.is_empty() ? own : Columns{smaller(all.low, own.low), larger(all.high, own.high)};
      const int first = row - row % int(tile_rows);
      block.common[first] = first + tile_rows > block.rows ? Columns{}
                            : row == first                 ? own
                                                           : block.common[first] & own;
    }
    block.run(all, memory);
  }
}
