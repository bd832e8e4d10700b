#pragma once

#include "lambdajit/stencil_abi.hpp"

namespace lambdajit::stencil {

// Gives the message of an error in the grids, or null. It lasts until this thread's next error.
const char* check(const lambdajit_stencil& stencil);

}  // namespace lambdajit::stencil
