#include "runtime/device/cuda/residence.hpp"

#include <cstring>

#include "runtime/device/cuda/programs_use.hpp"
#include "runtime/proof/copies.hpp"

namespace lambdajit::cuda {
namespace {

// A pointer may lie outside its array, as may any part of a footprint that no element really touches. So the
// footprint's middle decides, then the pointer, and then whatever part of the footprint the host cannot read.
std::optional<Allocation> allocation_for(const Access& access, const Footprint& print, Address pointer) {
  constexpr std::int64_t smallest_allocation = 256, most_probes = 4096;
  if (is_certain(access, print)) return allocation_of(print.low);
  const std::int64_t size = print.high - print.low;
  const bool is_close =
      print.is_known && (!access.depends_on_data || size <= smallest_allocation * most_probes);
  if (const auto found = is_close ? allocation_of(print.low + size / 2) : std::nullopt) return found;
  if (const auto found = allocation_of(pointer); found || !is_close || is_page_readable(print.low + size / 2))
    return found;
  const std::int64_t stride = std::max(smallest_allocation, size / most_probes);
  for (std::int64_t at = print.low & -smallest_allocation; at < print.high; at += stride) {
    if (const auto found = allocation_of(at)) return found;
  }
  return std::nullopt;
}

}  // namespace

Residence find_resident(int device, const Summary& summary, Evaluation& evaluation) {
  Residence found;
  for (const auto [access, print] : llvm::zip(summary.accesses, evaluation.footprints)) {
    if (print.is_empty() || access.base >= most_bases) continue;
    const bool is_vague = !print.is_known || access.depends_on_data;
    if (has(found.bases, access.base) && !is_vague) continue;
    const auto allocation = allocation_for(access, print, evaluation.value(summary.bases[access.base].node));
    if (!allocation) continue;
    found.bases |= std::uint64_t{1} << access.base;
    found.is_beyond_host = found.is_beyond_host || !allocation->is_managed;
    found.on_another_device =
        found.on_another_device || (!allocation->is_managed && allocation->device != device);
    if (!is_vague) continue;
    const std::int64_t low = std::max(print.low, allocation->span.low);
    const std::int64_t high = std::min(print.high, allocation->span.high);
    print = {.low = low,
             .high = high,
             .first = print.first,
             .last = print.last,
             .offset = low,
             .width = high - low,
             .is_exact = false};
  }
  return found;
}

bool mentions_device_memory(const lambdajit_call& call) {
  for (std::size_t at = 0; at + sizeof(Address) <= call.arguments_size; at += sizeof(Address)) {
    Address word = 0;
    std::memcpy(&word, static_cast<const char*>(call.arguments) + at, sizeof word);
    if (const auto allocation = allocation_of(word); allocation && !allocation->is_managed) return true;
  }
  return false;
}

}  // namespace lambdajit::cuda
