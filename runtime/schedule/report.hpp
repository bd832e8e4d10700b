// Tells the user where a call ran and why: in the trace, the log, the table at exit, and a warning.
#pragma once

#include <cstdint>
#include <string>

#include "runtime/model/code.hpp"
#include "runtime/model/settings.hpp"
#include "runtime/schedule/explanation.hpp"

namespace lambdajit {

struct Outcome {
  lambdajit::device device = device::serial;
  Code::Kind code = Code::own;
  Explanation why;
  std::int64_t start = 0;
  int threads = 1;
  std::int64_t footprint = 0;     // Bytes read plus bytes written, or zero if that is not known.
  std::int64_t instructions = 0;  // Roughly, and at least.
  double own_time = 0;  // What the program's own code would take on one thread, or zero if it was not timed.
  bool is_dependent = false;  // Its proof has failed.
};

// Of a call that ran on its own thread, in the program's own code.
Outcome in_order(std::string why, std::int64_t start);

const char* name_of(device where);
std::string site_of(const lambdajit_call& call);

// Since the process began.
std::uint64_t calls_reported();

void report(const Settings& settings, const lambdajit_call& call, const Outcome& outcome);

}  // namespace lambdajit
