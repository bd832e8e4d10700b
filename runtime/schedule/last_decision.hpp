#pragma once

#include "lambdajit/decisions.hpp"

namespace lambdajit {

// Makes it this thread's last.
void remember(decision made);

}  // namespace lambdajit
