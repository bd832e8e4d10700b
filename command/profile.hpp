// Traces, summed by call site. Times are in microseconds.
#pragma once

#include <llvm/Support/Error.h>

#include <cstdint>
#include <map>
#include <string>

namespace lambdajit::command {

// The calls of one site that ran on one device, in one kind of code.
struct Calls {
  std::string device;
  std::string code;
  std::int64_t count = 0;
  std::int64_t warm = 0;  // Those during which their code was not being compiled.
  double time = 0;
  double copied = 0;  // Bytes between host and GPU.
  // Of the latest.
  std::string reason;
  std::string policy;
  int threads = 1;
  bool leads_others = false;  // Calls were fused with it, and their time is counted here.
  // Of the one that moved memory fastest, which is the one that start-up disturbed least. Zero if unknown.
  double footprint = 0;
  double bytes_per_microsecond = 0;
};

struct Site {
  std::string place;
  double time = 0;
  std::map<std::pair<std::string, std::string>, Calls> kinds;

  const Calls& longest() const;
};

struct Profile {
  std::map<std::string, Site> sites;
  std::int64_t calls = 0;
  std::int64_t compilations = 0;
  double compile_time = 0;

  llvm::Error add_trace(const std::string& path);
};

}  // namespace lambdajit::command
