// LambdaJIT: the standard algorithms, compiled again at run time for the values and devices at hand.
#pragma once

#include "algorithms.hpp"
#include "algorithms/by_key.hpp"
#include "algorithms/gather.hpp"
#include "critical_vector.hpp"
#include "decisions.hpp"
#include "error.hpp"
#include "options.hpp"
#include "region.hpp"
#include "stencil.hpp"
#include "transform_iterator.hpp"
#include "tuning.hpp"
#include "zip_iterator.hpp"
