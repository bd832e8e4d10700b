// Tells the user what verification found: in the trace, once for each site in the log, and in a count at
// exit.
#pragma once

#include <string>

#include "lambdajit/abi.hpp"
#include "runtime/model/settings.hpp"

namespace lambdajit::verify {

struct Finding {
  enum Kind : std::uint8_t { agrees, differs, dependent, not_verified };
  Kind kind = agrees;
  std::string text;
};

void publish(const Finding& finding, const lambdajit_call& call, const Settings& settings,
             std::int64_t start);

}  // namespace lambdajit::verify
