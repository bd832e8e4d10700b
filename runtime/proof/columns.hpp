// The extremes of the indices or pointers that a call reads, which bound what it reaches through them.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "runtime/base/span.hpp"
#include "runtime/proof/range.hpp"

namespace lambdajit {

// Numbers of `size` bytes, `stride` apart.
struct Column {
  Span bytes;
  std::int64_t stride;
  int size;
  bool has_pointers;  // Then null is left out.

  bool operator==(const Column& other) const {
    return bytes.low == other.bytes.low && bytes.high == other.bytes.high && stride == other.stride &&
           size == other.size && has_pointers == other.has_pointers;
  }
};

// All that a `data` node can read at such an address. Nothing if that has no useful bound.
std::optional<Column> column_at(const Range& address, const Node& data);

// As signed numbers. Anything, if the host cannot read them.
Range scan_column(const Column& column);

using ColumnScanner = llvm::function_ref<Range(const Column&)>;

}  // namespace lambdajit
