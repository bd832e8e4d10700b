#include "runtime/proof/columns.hpp"

#include <cstring>
#include <numeric>

#include "runtime/base/readable.hpp"

namespace lambdajit {
namespace {

template <class T, class Stride>
Range extremes_of(const Column& column, Stride stride) {
  T least = std::numeric_limits<T>::max(), greatest = std::numeric_limits<T>::min();
  const auto* first = reinterpret_cast<const char*>(column.bytes.low);
  const bool skips_null = sizeof(T) == sizeof(void*) && column.has_pointers;
  for (std::int64_t k = 0, count = (column.bytes.size() - column.size) / stride + 1; k < count; ++k) {
    T value;
    std::memcpy(&value, first + k * stride, sizeof value);
    if (skips_null && value == 0) continue;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  return Range::between(least, greatest);
}

template <class T>
Range extremes_of(const Column& column) {
  return column.stride == sizeof(T)
             ? extremes_of<T>(column, std::integral_constant<std::int64_t, sizeof(T)>())
             : extremes_of<T>(column, column.stride);
}

}  // namespace

std::optional<Column> column_at(const Range& address, const Node& data) {
  constexpr std::int64_t highest_address = std::int64_t{1} << 56;
  if (address.min <= 0 || address.max >= highest_address) return std::nullopt;
  const int size = data.width / 8;
  const std::int64_t period =
      address.has_form && address.slack == 0 ? std::gcd(address.step, address.stride) : 0;
  const std::int64_t stride = period != 0 ? period : size, phase = period != 0 ? address.offset : 0;
  const std::int64_t low = phase - floor_div(phase - address.min, stride) * stride;
  return Column{{low, std::max(low, address.max) + size}, stride, size, data.value != 0};
}

Range scan_column(const Column& column) {
  // The far end first: an index that only its type bounds would have gigabytes probed.
  ReadableMemory memory(nullptr, 0);
  if (!memory.contains(column.bytes.high - 1, 1) || !memory.contains(column.bytes.low, column.bytes.size()))
    return Range::anything();
  switch (column.size) {
    case 1: return extremes_of<std::int8_t>(column);
    case 2: return extremes_of<std::int16_t>(column);
    case 4: return extremes_of<std::int32_t>(column);
    default: return extremes_of<std::int64_t>(column);
  }
}

}  // namespace lambdajit
