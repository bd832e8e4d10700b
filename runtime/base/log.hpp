// Lines for the user, on stderr or through the program's own handler.
#pragma once

#include <string>

#include "lambdajit/decisions.hpp"

namespace lambdajit {

// Runs user code, so hold no lock.
void log(log_level level, const std::string& line);

}  // namespace lambdajit
