#include "runtime/cpu/threads.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <sched.h>

#include <thread>

namespace lambdajit::cpu {
namespace {

std::string contents_of(const llvm::Twine& path) {
  const auto file = llvm::MemoryBuffer::getFileAsStream(path);
  return file ? (*file)->getBuffer().trim().str() : std::string();
}

// Version 2 has "quota period" in one file, and version 1 a file for each.
int quota_in(const std::string& folder, bool is_version_2) {
  const std::string text = is_version_2 ? contents_of(folder + "/cpu.max")
                                        : contents_of(folder + "/cpu.cfs_quota_us") + " " +
                                              contents_of(folder + "/cpu.cfs_period_us");
  const auto [first, second] = llvm::StringRef(text).split(' ');
  std::uint64_t quota = 0;
  std::uint64_t period = 0;
  if (!llvm::to_integer(first, quota) || !llvm::to_integer(second, period) || period == 0) return 0;
  return int(llvm::divideCeil(quota, period));
}

}  // namespace

int cgroup_quota(const std::string& groups, const std::string& root) {
  int least = 0;
  for (const llvm::StringRef line : llvm::split(groups, '\n')) {
    auto [controllers, path] = line.split(':').second.split(':');
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && !llvm::is_contained(llvm::split(controllers, ','), "cpu")) continue;
    for (; !path.empty(); path = llvm::sys::path::parent_path(path)) {
      const int quota = quota_in(root + (is_version_2 ? "" : "/cpu") + path.str(), is_version_2);
      if (quota > 0 && (least == 0 || quota < least)) least = quota;
    }
  }
  return least;
}

int available_threads() {
  static const int count = [] {
    cpu_set_t mask;
    const int cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                          ? CPU_COUNT(&mask)
                          : int(std::thread::hardware_concurrency());
    const int quota = cgroup_quota(contents_of("/proc/self/cgroup"), "/sys/fs/cgroup");
    return quota > 0 ? std::min(cores, quota) : cores;
  }();
  return count;
}

}  // namespace lambdajit::cpu
