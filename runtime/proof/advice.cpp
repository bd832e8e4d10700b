// Advice is true or absent. `par` is named only where no element is seen to touch what another does, and
// together with what the user would vouch for.
#include <llvm/ADT/STLExtras.h>

#include "runtime/proof/prove.hpp"

namespace lambdajit {
namespace {

// Such as a random generator, or a running total.
bool updates_variable(const Summary& summary) {
  return llvm::any_of(summary.accesses, [&](const Access& access) {
    return access.writes() && summary.nodes[access.address].uniform;
  });
}

std::string under_par_if(const char* condition, const Summary& summary, const lambdajit_call& call) {
  const bool is_loop = (call.flags & lambdajit_call_loop) != 0;
  if (updates_variable(summary) || llvm::any_of(summary.effects, std::not_fn(&Effect::is_rare)) ||
      (is_loop && call.skeleton == lambdajit_search))
    return {};
  return std::string("if ") + condition + (is_loop ? ", write `#pragma lambdajit loop par`" : ", pass `par`");
}

std::string advise_on_overlap(const Summary& summary, const Obstacle& obstacle, const lambdajit_call& call) {
  const Access& write = summary.accesses[obstacle.first];
  const Access& other = summary.accesses[obstacle.second];
  const bool is_read_too = llvm::any_of(
      summary.accesses, [&](const Access& read) { return !read.writes() && read.base == write.base; });
  if (summary.nodes[write.address].uniform && write.is_floating)
    return (call.flags & lambdajit_call_loop) != 0
               ? ""
               : "if it is a sum and any order will do, use `reduce` with `par`";
  if (write.depends_on_data || other.depends_on_data)
    return is_read_too ? "" : under_par_if("no two indices are equal", summary, call);
  return obstacle.distance == 0 ? under_par_if("none really does", summary, call) : "";
}

std::string advise(const Summary& summary, const Obstacle& obstacle, const lambdajit_call& call) {
  switch (obstacle.kind) {
    case Obstacle::unreadable: return "make an unused pointer null";
    case Obstacle::unknown_address: {
      const Access& access = summary.accesses[obstacle.first];
      return access.base != absent && !access.writes() ? "test the index against the array's length" : "";
    }
    case Obstacle::writes_slot: return "if that does not change, capture it by value";
    case Obstacle::overlap: return advise_on_overlap(summary, obstacle, call);
    case Obstacle::not_associative: return under_par_if("any grouping will do", summary, call);
    case Obstacle::no_key: return under_par_if("it is one, and ties may go either way", summary, call);
    case Obstacle::no_equivalence: return under_par_if("it is an equivalence", summary, call);
    case Obstacle::ties: return "if any order of those will do, use `stable_sort`";
    case Obstacle::compares_ahead: return under_par_if("all may be compared", summary, call);
    case Obstacle::guarded_file: return under_par_if("no fault is expected", summary, call);
    case Obstacle::sets_errno: return "build with -fno-math-errno";
    case Obstacle::may_trap:
    case Obstacle::reads_ahead: return under_par_if("all may be tested", summary, call);
    default: return {};
  }
}

}  // namespace

std::string explain_and_advise(const Summary& summary, const Obstacle& obstacle, const lambdajit_call& call) {
  const std::string advice = advise(summary, obstacle, call);
  return explain(summary, obstacle) + (advice.empty() ? "" : "; ") + advice;
}

}  // namespace lambdajit
