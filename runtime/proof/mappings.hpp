// What footprints cannot show, as they know only addresses: memory that is mapped twice, as in a mirrored
// ring buffer, and files that may fault.
#pragma once

#include "runtime/proof/evaluate.hpp"

namespace lambdajit {

// Whether the call writes any shared mapping, which alone can be seen at another address too.
bool writes_shared_mapping(const Summary& summary, const Evaluation& evaluation);

// Judged by the first byte.
bool is_in_shared_mapping(Span bytes);

// Whether the program has a handler for SIGBUS or SIGSEGV.
bool handles_faults();

// Gives an access that writes memory which the call also reaches at another address, or `absent`.
std::uint32_t find_mapped_twice(const Summary& summary, const Evaluation& evaluation);

// Gives an access to a mapped file if the program handles the faults that such an access can cause, or
// `absent`. Its handler expects them on its own thread, and after the earlier elements.
std::uint32_t find_guarded_file(const Summary& summary, const Evaluation& evaluation);

// For the hull of many objects, which may lie in several mappings.
bool may_meet_shared_mapping(Span hull);

}  // namespace lambdajit
