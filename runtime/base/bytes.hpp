// Values as they lie in memory, for cache entries and their keys. Only the same build ever reads them.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <cstring>
#include <ranges>
#include <string>
#include <vector>

namespace lambdajit {

struct alignas(64) Line {
  char bytes[64];
};
using AlignedBytes = std::vector<Line>;

// A range is written as its size and then its elements.
template <class... Values>
void append_bytes(std::string& bytes, const Values&... values) {
  const auto append = [&]<class Value>(const Value& value) {
    if constexpr (std::ranges::range<Value>) {
      append_bytes(bytes, std::size_t(value.size()));
      for (const auto& element : value) append_bytes(bytes, element);
    } else {
      static_assert(std::has_unique_object_representations_v<Value>, "padding would differ from run to run");
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  };
  (append(values), ...);
}

template <class... Values>
std::string to_bytes(const Values&... values) {
  std::string bytes;
  append_bytes(bytes, values...);
  return bytes;
}

// Takes the values from the front of `bytes`. False if there are too few.
template <class... Values>
bool take_bytes(llvm::StringRef& bytes, Values&... values) {
  const auto copy = [&](void* into, std::size_t size) {
    if (size > bytes.size()) return false;
    if (size != 0) std::memcpy(into, bytes.data(), size);
    bytes = bytes.drop_front(size);
    return true;
  };
  const auto take = [&]<class Value>(Value& value) {
    if constexpr (!std::ranges::range<Value>) {
      return copy(&value, sizeof value);
    } else {
      std::size_t count = 0;
      if (!take_bytes(bytes, count) || count > bytes.size()) return false;
      value.resize(count);
      if constexpr (std::ranges::range<typename Value::value_type>) {
        return std::ranges::all_of(value, [&](auto& element) { return take_bytes(bytes, element); });
      } else {
        return copy(value.data(), count * sizeof(value[0]));
      }
    }
  };
  return (take(values) && ...);
}

}  // namespace lambdajit
