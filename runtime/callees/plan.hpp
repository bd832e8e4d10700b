// Looks at one call's real callees, and says how its kernel could be rewritten to include them.
#pragma once

#include <map>
#include <set>

#include "runtime/callees/catalogue.hpp"
#include "runtime/proof/evaluate.hpp"

namespace lambdajit {

struct Plan {
  struct Peel {
    std::uint32_t site, loops_up, count;
  };
  struct Inline {
    std::uint32_t site;
    const void* target;
    bool is_sampled;
  };
  std::vector<Peel> peels;  // A loop over a list of callees, so that each gets a site of its own.
  std::vector<Inline> inlines;
  std::map<const void*, Callee> callees;

  bool is_empty() const { return peels.empty() && inlines.empty(); }
};

// What earlier rewrites of a kernel have dealt with.
struct Settled {
  std::vector<const void*> refused;  // Their bitcode could not be used.
  std::set<const void*> inlined;
  std::vector<const void*> switched;  // Found in the data, and already inlined.
};

// Differs between calls whose fixed targets differ. Cheap, unlike making the plan.
std::uint64_t fingerprint_of_sites(const Summary& summary, const Evaluation& evaluation);
bool has_targets_in_data(const Summary& summary, const Evaluation& evaluation);

Plan make_plan(const Summary& summary, Evaluation& evaluation, const Settled& settled);

}  // namespace lambdajit
