#include "runtime/base/machine.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <sched.h>
#include <unistd.h>

#include <bit>
#include <thread>

#define _Bool bool  // NOLINT(bugprone-reserved-identifier): the header is for C.
#include <sys/platform/x86.h>

#include "runtime/base/bytes.hpp"
#include "runtime/base/guest.hpp"
#include "runtime/base/rank.hpp"

namespace lambdajit {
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

// `sysconf` gives the whole socket's, of which a core may reach only a twelfth.
std::int64_t read_last_level_cache() {
  const auto property = [](const char* name) {
    return contents_of(llvm::Twine("/sys/devices/system/cpu/cpu0/cache/index3/") + name);
  };
  std::int64_t kilobytes = 32 << 10;
  llvm::to_integer(llvm::StringRef(property("size")).rtrim('K'), kilobytes);
  int sharing = 0;
  for (const char digit : property("shared_cpu_map")) {
    if (llvm::isHexDigit(digit)) sharing += std::popcount(llvm::hexDigitValue(digit));
  }
  return (kilobytes << 10) * (sharing > 0 ? (available_threads() + sharing - 1) / sharing : 1);
}

// The C library has asked the processor already, and asking again is slow in a virtual machine.
int level_of_processor() {
  const bool has_v3 = CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(FMA) && CPU_FEATURE_ACTIVE(BMI1) &&
                      CPU_FEATURE_ACTIVE(BMI2) && CPU_FEATURE_ACTIVE(F16C) && CPU_FEATURE_ACTIVE(LZCNT) &&
                      CPU_FEATURE_ACTIVE(MOVBE);
  const bool has_v4 = CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512BW) &&
                      CPU_FEATURE_ACTIVE(AVX512CD) && CPU_FEATURE_ACTIVE(AVX512DQ) &&
                      CPU_FEATURE_ACTIVE(AVX512VL);
  return !has_v3 ? 1 : has_v4 ? 4 : 3;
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

std::int64_t last_level_cache() {
  static const std::int64_t bytes = read_last_level_cache();
  return bytes;
}

std::int64_t second_level_cache() {
  static const std::int64_t bytes = std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), 256L << 10);
  return bytes;
}

int parse_vector_level(llvm::StringRef text) {
  std::string word = text.trim().lower();
  std::erase(word, '-');
  return llvm::StringSwitch<int>(word)
      .Cases({"", "auto", "avx512", "v4", "x8664v4"}, 4)
      .Cases({"avx2", "v3", "x8664v3"}, 3)
      .Cases({"sse2", "v1", "x8664"}, 1)
      .Default(0);
}

int vector_level() {
  static const int cap = parse_vector_level(std::getenv("LAMBDAJIT_ISA"));
  return std::clamp(cap, 1, level_of_processor());
}

bool is_vector_level_capped() { return vector_level() < level_of_processor(); }

std::string processor_identity() {
  std::string identity =
      to_bytes(vector_level(), __x86_get_cpuid_feature_leaf(CPUID_INDEX_1)->cpuid_array[0]);
  for (unsigned leaf = CPUID_INDEX_1; leaf <= CPUID_INDEX_7_ECX_1; ++leaf) {
    for (const unsigned features : __x86_get_cpuid_feature_leaf(leaf)->active_array)
      append_bytes(identity, features);
  }
  return identity;
}

bool has_debugger() {
  const std::string status = contents_of("/proc/self/status");
  const llvm::StringRef tracer = llvm::StringRef(status).split("TracerPid:\t").second;
  return !tracer.empty() && !tracer.starts_with("0");
}

}  // namespace lambdajit
