// Traces, summed by call site. Times are in microseconds.
#pragma once

#include <llvm/Support/Error.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "timeline.hpp"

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
  std::string details;
  std::string policy;
  int threads = 1;
  bool leads_others = false;  // Calls were fused with it, and their time is counted here.
  // Of the one that moved memory fastest, which is the one that start-up disturbed least. Zero if unknown.
  double footprint = 0;
  double instructions = 0;
  double bytes_per_microsecond = 0;
};

struct Site {
  std::string call;   // "file:line".
  std::string place;  // With that of the lambda, if it is elsewhere.
  double time = 0;
  // Of the calls for which the program's own code had been timed: what they took, and what that would have.
  double compared_time = 0, own_time = 0;
  Timeline timeline;
  std::map<std::pair<std::string, std::string>, Calls> kinds;

  const Calls& longest() const;
};

struct Compiling {
  std::int64_t count = 0;
  double time = 0;
  Timeline timeline;
};

struct Profile {
  std::map<std::string, Site> sites;
  std::int64_t calls = 0;
  double time = 0;
  Compiling compiling;
  std::map<std::string, Compiling> compiling_by_call;

  llvm::Error add_trace(const std::string& path);
  std::vector<const Site*> costliest(std::size_t most) const;
};

}  // namespace lambdajit::command
