#include "runtime/proof/read_ahead.hpp"

namespace lambdajit {
namespace {

constexpr std::int64_t most_bytes_probed = 1 << 20;

}  // namespace

// Steps after a match or a throw never run in order, so their bounds and assumptions say nothing. What they
// would read is taken from the form of the address, which nothing has clipped.
bool can_read_ahead(const Summary& summary, Evaluation& evaluation, const Access& access,
                    const Footprint& print, const lambdajit_call& call) {
  const bool ranges_are_whole = (call.flags & lambdajit_call_open_ended) == 0;
  if (access.base == absent || access.depends_on_data || !print.is_known) return false;
  const Base& base = summary.bases[access.base];
  const std::int64_t within =
      print.offset - std::int64_t(evaluation.value(base.node)) - std::min<std::int64_t>(print.step, 0);
  if (ranges_are_whole && base.is_range && within >= 0 &&
      within + print.spread + print.width <= std::abs(print.step))
    return true;
  const std::int64_t at_first = print.step * print.first + print.offset;
  const std::int64_t at_last = print.step * print.last + print.offset;
  const std::int64_t low = std::min(at_first, at_last);
  const std::int64_t high = std::max(at_first, at_last) + print.spread + print.width;
  if (base.storage_end != absent && print.step != 0 && low >= std::int64_t(evaluation.value(base.node)) &&
      high <= std::int64_t(evaluation.value(base.storage_end))) {
    return true;
  }
  return (print.step != 0 || access.is_table) && high - low <= most_bytes_probed &&
         evaluation.memory.contains(low, high - low);
}

bool is_all_readable(const Summary& summary, Evaluation& evaluation, const Access& access,
                     const Footprint& print) {
  return print.is_empty() || summary.bases[access.base].storage_end != absent ||
         (print.span().size() <= most_bytes_probed &&
          evaluation.memory.contains(print.low, print.span().size()));
}

}  // namespace lambdajit
