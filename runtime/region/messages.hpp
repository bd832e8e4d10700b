// What other ranks can reach during a call of the program's MPI library.
#pragma once

#include <optional>

#include "runtime/base/span.hpp"

namespace lambdajit::region {

// `datatype` is a pointer or a number, as the library has it.
std::optional<Span> bytes_of_message(std::int64_t buffer, std::int64_t count, const void* datatype);

// Through a window, another rank can read or write memory that no call of this rank names.
bool may_have_windows();

}  // namespace lambdajit::region
