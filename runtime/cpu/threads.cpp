#include "runtime/cpu/threads.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <sched.h>
#include <unistd.h>

#include <thread>

#include "runtime/support/guest.hpp"
#include "runtime/support/rank.hpp"

namespace lambdajit::cpu {
namespace {

std::string contents_of(const llvm::Twine& path) {
  const Uncancellable uncancellable;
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

// With zero, of this process. Its threads may have been pinned since it began.
int cores_of(pid_t process) {
  cpu_set_t mask = cores_of_process();
  const bool is_known =
      process == 0 ? CPU_COUNT(&mask) > 0 : sched_getaffinity(process, sizeof mask, &mask) == 0;
  return is_known ? CPU_COUNT(&mask) : int(std::thread::hardware_concurrency());
}

// A launcher may bind its ranks, so only its own mask shows what they have between them. It makes each rank
// a process group, which lets us see past a wrapper script.
int cores_of_job() {
  const std::string status = contents_of("/proc/" + llvm::Twine(getpgrp()) + "/status");
  pid_t launcher = 0;
  llvm::StringRef(status).split("\nPPid:").second.ltrim().consumeInteger(10, launcher);
  return std::max(cores_of(launcher), cores_of(0));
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
    const Rank& rank = this_rank();
    int cores = rank.local_count > 1 ? cores_of_job() : cores_of(0);
    const int quota = cgroup_quota(contents_of("/proc/self/cgroup"), "/sys/fs/cgroup");
    if (quota > 0) cores = std::min(cores, quota);
    const int share = cores / rank.local_count + int(rank.local_index < cores % rank.local_count);
    return std::clamp(share, 1, cores_of(0));
  }();
  return count;
}

}  // namespace lambdajit::cpu
