// Compiles a kernel to PTX and then, through the driver, to code for one device. Loading gives a `Program`.
#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace lambdajit::cuda {

class Device;

std::unique_ptr<Backend> make_backend(Device& device);

}  // namespace lambdajit::cuda
