// A program's loop makes the same call again and again. Looking up its last proof is quicker than making it
// anew, and with hundreds of accesses far quicker.
#pragma once

#include <atomic>

#include "runtime/proof/prove.hpp"

namespace lambdajit {

// Of one kernel. While one thread uses it, the others do without.
class LastProof {
 public:
  // Gives `evaluation`, which has read its slots, the extents of steps [begin, end).
  Verdict prove(const Summary& summary, Evaluation& evaluation, const lambdajit_call& call,
                std::int64_t begin, std::int64_t end);

  static bool can_keep(const lambdajit_call& call);

 private:
  bool still_holds(const Summary& summary, Evaluation& evaluation, const lambdajit_call& call) const;

  std::atomic<bool> is_in_use_ = false;
  std::vector<NodeId> inputs_;  // The loads and addresses that the extents and the verdict follow from.
  std::vector<std::uint64_t> values_;
  std::tuple<std::int64_t, std::int64_t, std::uint32_t, lambdajit_policy> call_{};
  bool is_valid_ = false;
  Extents extents_;
  Verdict verdict_;
};

}  // namespace lambdajit
