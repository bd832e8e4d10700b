// A device with memory of its own.
#pragma once

#include <memory>

#include "runtime/device/device.hpp"
#include "runtime/device/mirror.hpp"

namespace lambdajit {

class Gpu : public Device, public FarMemory {
 public:
  // On the compiler thread. A negative index stands for the GPU that falls to this process's MPI rank. The
  // error says whether the driver or the device is missing or too old. It takes no hold of the device yet.
  static llvm::Expected<std::unique_ptr<Gpu>> open(int index);

  // What the program itself does with GPUs. Asking never loads or starts a driver.
  //
  // The one that is current on this thread. With `is_urgent` it looks for the driver now; otherwise it may
  // miss one that was loaded in the last few milliseconds, too few to have been put to use.
  static std::optional<int> of_caller(bool is_urgent);
  // Whether a call reaches memory that the host cannot. With no summary, it judges by the arguments alone.
  static bool is_needed_by(const lambdajit_call& call, const Summary* summary, int callers);

  virtual llvm::Error take_hold() = 0;
  // Waits for what the program has queued there.
  virtual void await_program() = 0;
  // Whether any word of the call's arguments points where the host cannot reach.
  virtual bool is_named_by(const lambdajit_call& call) const = 0;
  virtual std::unique_ptr<Mirror> make_mirror(Trace* trace, int threads) = 0;

  std::string model;
  bool has_watchdog = false;  // It serves a display, and ends a kernel that runs for a few seconds.
  bool is_exclusive = false;  // Our hold on it would keep other processes out.

 protected:
  using Device::Device;
};

}  // namespace lambdajit
