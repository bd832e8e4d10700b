#include "runtime/base/trace.hpp"

#include <fcntl.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Path.h>
#include <unistd.h>

#include <map>

#include "runtime/base/clock.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/rank.hpp"

namespace lambdajit {
namespace {

// Ranks would overwrite each other's file, so one that the name does not tell apart gets ".rank" added.
std::string file_name_for(std::string path) {
  if (this_rank().count > 1 && !llvm::StringRef(path).contains("%p") &&
      !llvm::StringRef(path).contains("%r")) {
    path.insert(path.size() - llvm::sys::path::extension(path).size(), ".%r");
  }
  for (const auto& [field, value] : {std::pair("%p", getpid()), std::pair("%r", this_rank().index)}) {
    for (std::size_t at = path.find(field); at != std::string::npos; at = path.find(field, at)) {
      path.replace(at, 2, std::to_string(value));
    }
  }
  return path;
}

}  // namespace

llvm::ErrorOr<Trace*> Trace::open(const std::string& path) {
  static std::map<std::string, Trace> traces;
  Trace& trace = traces.try_emplace(path, Trace(path)).first->second;
  if (trace.descriptor_ < 0 && trace.generation_ == 0) {
    if (const std::error_code code = trace.create()) return code;
  }
  return &trace;
}

std::error_code Trace::create() {
  const std::string path = file_name_for(path_);
  descriptor_ = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  size_ = 0;
  has_events_ = false;
  if (descriptor_ >= 0 && append("{\"traceEvents\": [")) {
    generation_ = fork_generation();
    return {};
  }
  const std::error_code code(errno, std::generic_category());
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
  return code;
}

bool Trace::append(const std::string& text) {
  const std::string closed = text + "\n]}\n";
  if (pwrite(descriptor_, closed.data(), closed.size(), size_) != std::ssize(closed)) return false;
  size_ += std::ssize(text);
  return true;
}

void Trace::add(llvm::StringRef category, llvm::StringRef name, std::int64_t start,
                llvm::json::Object arguments) {
  const llvm::json::Value event = llvm::json::Object{{"cat", category},
                                                     {"name", text(name)},
                                                     {"ph", "X"},
                                                     {"ts", double(start) / microsecond},
                                                     {"dur", double(now() - start) / microsecond},
                                                     {"pid", getpid()},
                                                     {"tid", gettid()},
                                                     {"args", std::move(arguments)}};
  const std::string line = llvm::formatv("\n{0}", event);

  const std::scoped_lock lock(runtime_mutex());
  if (generation_ != fork_generation()) {  // The file is the parent's.
    generation_ = fork_generation();
    if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
    if (path_.find("%p") == std::string::npos || create()) return;
  }
  if (descriptor_ >= 0 && append(has_events_ ? "," + line : line)) has_events_ = true;
}

std::string Trace::text(llvm::StringRef bytes) {
  return llvm::json::isUTF8(bytes) ? bytes.str() : llvm::json::fixUTF8(bytes);
}

}  // namespace lambdajit
