// The bytes of an MPI message, by the program's own MPI library.
#pragma once

#include <dlfcn.h>

#include <optional>

#include "runtime/base/span.hpp"

namespace lambdajit::region {

// `datatype` is a pointer or a number, as the library has it.
inline std::optional<Span> bytes_of_message(std::int64_t buffer, std::int64_t count, const void* datatype) {
  using GetExtent = int (*)(const void* datatype, std::int64_t* start, std::int64_t* size);
  static const auto get_stride = reinterpret_cast<GetExtent>(dlsym(RTLD_DEFAULT, "PMPI_Type_get_extent"));
  static const auto get_item = reinterpret_cast<GetExtent>(dlsym(RTLD_DEFAULT, "PMPI_Type_get_true_extent"));
  if (count == 0) return Span();
  std::int64_t start = 0, stride = 0, size = 0;
  if (get_stride == nullptr || get_item == nullptr || get_stride(datatype, &start, &stride) != 0 ||
      get_item(datatype, &start, &size) != 0 || stride < 0)
    return std::nullopt;
  return Span{buffer + start, buffer + start + (count - 1) * stride + size};
}

}  // namespace lambdajit::region
