// A kernel's code as loaded on a device.
#pragma once

#include <llvm/ADT/StringMap.h>

#include <vector>

#include "runtime/device/cuda/driver.hpp"
#include "runtime/model/cuda/shape.hpp"

namespace lambdajit::cuda {

struct Program {
  Shape shape;
  std::string image;
  std::vector<const void*> addresses;
  // These change only while the device is held.
  mutable Module module = nullptr;
  mutable unsigned connection = 0;  // Of the device, when the module was loaded.
  mutable llvm::StringMap<Function> kernels;
  mutable bool has_cache_preference = false;  // The driver keeps one from launch to launch.

  // Loads the module, unless it is there still.
  llvm::Error load(unsigned now) const {
    if (connection == now) return llvm::Error::success();
    kernels.clear();
    if (llvm::Error error = driver().load_module(&module, image.data())) return error;
    connection = now;
    return llvm::Error::success();
  }
};

}  // namespace lambdajit::cuda
