// Every algorithm.
#pragma once

#include "algorithms/copy.hpp"
#include "algorithms/count.hpp"
#include "algorithms/extremes.hpp"
#include "algorithms/fill.hpp"
#include "algorithms/filter.hpp"
#include "algorithms/find.hpp"
#include "algorithms/for_each.hpp"
#include "algorithms/numeric.hpp"
#include "algorithms/scan.hpp"
#include "algorithms/sort.hpp"
#include "algorithms/transform.hpp"
