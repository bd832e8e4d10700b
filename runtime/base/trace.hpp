// Trace Event JSON. The file is whole after every event, so a program that crashes still leaves a trace.
#pragma once

#include <llvm/Support/ErrorOr.h>
#include <llvm/Support/JSON.h>

#include <cstdint>
#include <string>

namespace lambdajit {

class Trace {
 public:
  // One trace for each path, for the life of the process. Call with the runtime mutex held.
  static llvm::ErrorOr<Trace*> open(const std::string& path);

  // An event on this thread, from `start` until now.
  void add(llvm::StringRef category, llvm::StringRef name, std::int64_t start, llvm::json::Object arguments);

  // Users' paths and names need not be UTF-8, which JSON must be.
  static std::string text(llvm::StringRef bytes);

 private:
  explicit Trace(std::string path) : path_(std::move(path)) {}
  std::error_code create();
  bool append(const std::string& text);

  std::string path_;
  int descriptor_ = -1;
  std::int64_t size_ = 0;  // Without the closing brackets.
  bool has_events_ = false;
  unsigned generation_ = 0;
};

}  // namespace lambdajit
