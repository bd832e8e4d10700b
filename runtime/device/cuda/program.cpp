// From the compiler's PTX, through the driver, to a `Program`. Each form of the code starts with its `Shape`.
#include "runtime/device/cuda/program.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>

#include "runtime/device/cuda/gpu.hpp"
#include "runtime/device/load_compiler.hpp"

namespace lambdajit::cuda {
namespace {

llvm::Expected<std::string> assemble_ptx(std::string ptx) {
  enum { input_ptx = 1, error_log = 5, error_log_size = 6 };
  std::array<char, 4096> log{};
  std::array<int, 2> options{error_log, error_log_size};
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  Link link = nullptr;
  if (llvm::Error error = driver().create_link(2, options.data(), values.data(), &link)) return error;
  const llvm::scope_exit destroy([&] { driver().destroy_link.address(link); });

  void* image = nullptr;
  std::size_t size = 0;
  if (llvm::Error error = in_turn(
          [&] {
            return driver().add_to_link(link, input_ptx, ptx.data(), ptx.size() + 1, "kernel", 0, nullptr,
                                        nullptr);
          },
          [&] { return driver().complete_link(link, &image, &size); })) {
    return llvm::createStringError(llvm::toString(std::move(error)) + ": " +
                                   llvm::StringRef(log.data()).trim());
  }
  return std::string(static_cast<const char*>(image), size);
}

}  // namespace

Target CudaGpu::target() const {
  return {device::cuda, "sm_" + std::to_string(architecture.number),
          "+ptx" + std::to_string(architecture.ptx), private_file("libdevice.10.bc")};
}

std::string CudaGpu::identity() const {
  llvm::sys::fs::file_status libdevice;
  std::ignore = llvm::sys::fs::status(target().maths_library, libdevice);
  return to_bytes(model, capability, architecture, libdevice.getSize(), libdevice.getLastModificationTime());
}

llvm::Expected<std::string> CudaGpu::assemble(llvm::StringRef code) {
  if (llvm::Error error = take_hold()) return error;
  const CurrentContext current(*this);  // But calls need not wait for the assembler.
  llvm::Expected<std::string> image = assemble_ptx(code.drop_front(sizeof(Shape)).str());
  if (!image) return image;
  return code.take_front(sizeof(Shape)).str() + *image;
}

llvm::Expected<void*> CudaGpu::load(llvm::StringRef code, llvm::ArrayRef<const void*> addresses, debug_mode) {
  Shape shape{};
  take_bytes(code, shape);
  auto program = std::make_unique<Program>(shape, code.str(), addresses.vec());
  Turn turn(*this);
  if (llvm::Error error = in_turn([&] { return turn.check(); }, [&] { return program->load(connections); }))
    return error;
  return program.release();
}

}  // namespace lambdajit::cuda
