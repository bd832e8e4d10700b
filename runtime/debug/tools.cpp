#include "runtime/debug/tools.hpp"

#include <llvm/ExecutionEngine/Orc/Debugging/DebugInfoSupport.h>
#include <llvm/ExecutionEngine/Orc/Debugging/ELFDebugObjectPlugin.h>
#include <llvm/ExecutionEngine/Orc/Debugging/PerfSupportPlugin.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderPerf.h>
#include <llvm/Support/MemoryBuffer.h>
#include <unistd.h>

#include <atomic>

#include "runtime/support/guest.hpp"
#include "runtime/support/process.hpp"

namespace lambdajit::debug {

namespace orc = llvm::orc;

namespace {

constinit std::atomic<pid_t> profiled_process = 0;

// LLVM buffers perf's file until it is told to close it.
[[gnu::destructor]] void close_perf_file() {
  if (profiled_process != getpid()) return;
  const std::scoped_lock idle(compiler_mutex());
  llvm_orc_registerJITLoaderPerfEnd(nullptr, 0);
}

}  // namespace

debug_mode resolve(debug_mode asked) {
  if (asked != debug_mode::automatic) return asked;
  std::string status;
  with_own_descriptors([&] {
    if (const auto file = llvm::MemoryBuffer::getFileAsStream("/proc/self/status"))
      status = (*file)->getBuffer();
  });
  const llvm::StringRef tracer = llvm::StringRef(status).split("TracerPid:\t").second;
  return tracer.empty() || tracer.starts_with("0") ? debug_mode::off : debug_mode::gdb;
}

llvm::Error inform(debug_mode tool, orc::ObjectLinkingLayer& layer) {
  orc::ExecutionSession& session = layer.getExecutionSession();
  if (tool == debug_mode::gdb) {
    llvm::Error error = llvm::Error::success();
    auto plugin = std::make_shared<orc::ELFDebugObjectPlugin>(session, /*RequireDebugSections=*/true,
                                                              /*AutoRegisterCode=*/true, error);
    if (!error) layer.addPlugin(std::move(plugin));
    return error;
  }
  layer.addPlugin(std::make_shared<orc::DebugInfoPreservationPlugin>());
  layer.addPlugin(std::make_shared<orc::PerfSupportPlugin>(
      session.getExecutorProcessControl(), orc::ExecutorAddr::fromPtr(llvm_orc_registerJITLoaderPerfStart),
      orc::ExecutorAddr::fromPtr(llvm_orc_registerJITLoaderPerfEnd),
      orc::ExecutorAddr::fromPtr(llvm_orc_registerJITLoaderPerfImpl), /*EmitDebugInfo=*/true,
      /*EmitUnwindInfo=*/false));
  profiled_process = getpid();
  return llvm::Error::success();
}

}  // namespace lambdajit::debug
