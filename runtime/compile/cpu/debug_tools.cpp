#include "runtime/compile/cpu/debug_tools.hpp"

#include <llvm/ExecutionEngine/Orc/Debugging/DebugInfoSupport.h>
#include <llvm/ExecutionEngine/Orc/Debugging/ELFDebugObjectPlugin.h>
#include <llvm/ExecutionEngine/Orc/Debugging/PerfSupportPlugin.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderPerf.h>

namespace lambdajit::cpu {

namespace orc = llvm::orc;

void close_perf_file() { llvm_orc_registerJITLoaderPerfEnd(nullptr, 0); }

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
  return llvm::Error::success();
}

}  // namespace lambdajit::cpu
