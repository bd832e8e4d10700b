// Memory that is mapped at two addresses, as in a mirrored ring buffer. Footprints know only addresses.
#pragma once

#include "runtime/proof/evaluate.hpp"

namespace lambdajit {

// Whether the call writes any shared mapping, which alone can be seen at another address too.
bool writes_shared_mapping(const Summary& summary, const Evaluation& evaluation);

// Gives an access that writes memory which the call also reaches at another address, or `absent`.
std::uint32_t find_mapped_twice(const Summary& summary, const Evaluation& evaluation);

}  // namespace lambdajit
