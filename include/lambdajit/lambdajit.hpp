// LambdaJIT: the standard algorithms, compiled again at run time for the values and devices at hand.
#pragma once

#include "algorithms/copy.hpp"
#include "algorithms/count.hpp"
#include "algorithms/fill.hpp"
#include "algorithms/for_each.hpp"
#include "algorithms/numeric.hpp"
#include "algorithms/transform.hpp"
#include "error.hpp"
#include "options.hpp"
