// Finds the bitcode of a function by its address, among all the objects that the process has loaded.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lambdajit {

// What tells that a function is still the one that was found.
struct CalleeIdentity {
  const void* address = nullptr;
  std::uint64_t fingerprint = 0;  // Of its file's bitcode and address table.
  bool is_in_library = false;
};

// A copy, because the library may be unloaded while a job runs.
struct Callee : CalleeIdentity {
  std::size_t index = 0;  // Among its file's callees.
  std::vector<const void*> addresses;
  std::vector<std::uint8_t> compressed;
  std::uint64_t size = 0;
  unsigned speed_level = 0, size_level = 0;
};

std::optional<Callee> find_callee(const void* address);

// Goes up whenever a library is unloaded.
std::uint64_t unloaded_libraries();

}  // namespace lambdajit
