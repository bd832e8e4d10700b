// Where the next steps of a call run, in which code, and why. Words are made only when somebody asks.
#pragma once

#include <string>

#include "runtime/dispatch/kernel.hpp"

namespace lambdajit {

enum class Placement : std::uint8_t {
  // On the calling thread.
  too_small,
  sequenced_policy,
  serial_asked_for,
  one_thread,
  forked,
  no_bitcode,
  unanalysed,
  analysis_failed,
  dependent,
  cells_need_jit,
  // On several.
  vouched,
  may_block,
  proven,
};

enum class CodeChoice : std::uint8_t {
  jit,
  // Ahead-of-time code.
  not_worth_it,
  jit_off,
  no_bitcode,
  being_prepared,
  analysis_failed,
  compiler_failed,
  may_throw,
  needs_own_copies,
  too_many_versions,
};

struct Decision {
  lambdajit::device device = device::serial;
  Placement placement = Placement::too_small;
  CodeChoice code = CodeChoice::not_worth_it;
  int threads = 1;
  Obstacle obstacle;
  Version* version = nullptr;
  bool provisional = false;  // Something better may be on its way, so run a slice and decide again.
};

std::string reason_for(const Decision& decision, const lambdajit_call& call, const Kernel& kernel);

// Null if the descriptor has bitcode that this runtime can read.
const char* why_no_bitcode(const lambdajit_kernel& descriptor);

}  // namespace lambdajit
