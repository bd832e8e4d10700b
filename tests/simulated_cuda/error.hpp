// Driver result codes, and the exception that carries one from where it arises to the entry point.
#pragma once

#include <string>

namespace simulated_cuda {

enum Result : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  no_device = 100,
  invalid_device = 101,
  invalid_image = 200,
  invalid_context = 201,
  no_binary_for_gpu = 209,
  invalid_ptx = 218,
  unsupported_ptx_version = 222,
  invalid_handle = 400,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  launch_out_of_resources = 701,
  launch_timeout = 702,
  context_is_destroyed = 709,
  illegal_instruction = 715,
  misaligned_address = 716,
  invalid_address_space = 717,
  invalid_pc = 718,
  launch_failed = 719,
  not_supported = 801,
};

struct Error {
  Result code;
  std::string cause;
};

inline void require(bool condition, Result otherwise = invalid_value) {
  if (!condition) throw Error{otherwise, {}};
}

}  // namespace simulated_cuda
