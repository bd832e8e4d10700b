// LambdaJIT: the standard algorithms, compiled again at run time for the values and devices at hand.
#pragma once

#include "algorithms.hpp"
#include "decisions.hpp"
#include "error.hpp"
#include "options.hpp"
#include "region.hpp"
#include "stencil.hpp"
#include "tuning.hpp"
