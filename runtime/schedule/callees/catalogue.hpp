// Finds the bitcode of a function by its address, among all the objects that the process has loaded.
#pragma once

#include <optional>

#include "runtime/model/inlining.hpp"

namespace lambdajit {

std::optional<Callee> find_callee(const void* address);

// Goes up whenever a library is unloaded.
std::uint64_t unloaded_libraries();

}  // namespace lambdajit
