// Looks at one call's real callees, and says how its kernel could be rewritten to include them.
#pragma once

#include <set>

#include "runtime/proof/evaluate.hpp"
#include "runtime/schedule/callees/catalogue.hpp"

namespace lambdajit {

// What earlier rewrites of a kernel have dealt with.
struct Settled {
  std::vector<const void*> refused;  // Their bitcode could not be used.
  std::set<const void*> inlined;
  std::vector<const void*> switched;  // Found in the data, and already inlined.
};

// Differs between calls whose fixed targets differ. Cheap, unlike choosing.
std::uint64_t fingerprint_of_sites(const Summary& summary, const Evaluation& evaluation);
bool has_targets_in_data(const Summary& summary, const Evaluation& evaluation);

Inlining choose_inlining(const Summary& summary, Evaluation& evaluation, const Settled& settled);

}  // namespace lambdajit
