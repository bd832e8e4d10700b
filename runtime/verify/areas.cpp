#include "runtime/verify/areas.hpp"

#include <llvm/ADT/STLExtras.h>

#include "runtime/proof/range.hpp"

namespace lambdajit::verify {
namespace {

// Of a plain pointer whose index comes from the data. Beyond this, the bound is only that of its type.
constexpr std::int64_t largest_believable_table = 1 << 20;
constexpr std::int64_t deepest_frames = 1 << 20;
constexpr auto page = std::int64_t(page_size);

llvm::Error unknown(const Summary& summary, std::uint32_t name) {
  const std::string text = summary.text(name);
  return llvm::createStringError("it is not known what it writes through " +
                                 (text.empty() ? "a pointer" : "`" + text + "`"));
}

// Whether the footprints depend on the slot's value, rather than the code alone.
bool steers(const Summary& summary, const Slot& slot) {
  const NodeId id = slot.node;
  return llvm::any_of(summary.nodes, [&](const Node& n) { return n.a == id || n.b == id || n.c == id; }) ||
         llvm::any_of(summary.accesses, [&](const Access& a) { return a.address == id || a.size == id; });
}

// Keeps the pages around the pointer itself. What may be written can reach past its object.
void clip_to_readable(Footprint& print, std::int64_t origin) {
  const std::int64_t inside = std::clamp(origin, print.low, print.high - 1) & -page;
  std::int64_t low = inside;
  std::int64_t high = inside;
  while (high < print.high && is_page_readable(high)) high += page;
  while (low > print.low && is_page_readable(low - page)) low -= page;
  print.low = std::max(print.low, low);
  print.high = std::min(print.high, high);
}

}  // namespace

bool Area::is_dense() const {
  const double per_step = print.stride > 0 ? double(print.spread / print.stride + 1) : 1;  // NOLINT: whole.
  const double steps = print.step != 0 ? double(print.last - print.first + 1) : 1;
  return steps * per_step * double(print.width) >= double(print.high - print.low);
}

std::int64_t Area::step_at(const char* address) const {
  const std::int64_t from_start = reinterpret_cast<std::int64_t>(address) - print.offset;
  if (print.spread + print.width > std::abs(print.step)) return -1;
  const std::int64_t steps = floor_div(from_start, std::abs(print.step));
  return print.step > 0 ? steps : -steps;
}

llvm::Expected<std::vector<Area>> find_areas(const lambdajit_call& call, const Summary& summary,
                                             Evaluation& evaluation, const void* frame) {
  std::vector<Area> areas;
  if (const auto size = std::int64_t(size_of_result(call)); size != 0) {
    const auto at = reinterpret_cast<std::int64_t>(call.total);
    const Footprint print{.low = at, .high = at + size, .offset = at, .width = size};
    areas.push_back({nullptr, print, call.skeleton == lambdajit_reduce ? size : 8, at, true, true});
  }
  for (const auto [access, given] : llvm::zip(summary.accesses, evaluation.footprints)) {
    if (!access.writes() || given.is_empty()) continue;
    if (access.base == absent || !given.is_known) return unknown(summary, access.name);
    const Base& base = summary.bases[access.base];
    const bool is_certain =
        access.unconditional && given.is_exact && given.spread == 0 && !fills_only_start(call);
    Area area{.access = &access,
              .print = given,
              .unit = summary.nodes[access.size].uniform ? std::int64_t(evaluation.value(access.size)) : 1,
              .origin = std::int64_t(evaluation.value(base.node)),
              .is_certain = is_certain,
              .is_own = is_certain || base.storage_end != absent || base.is_arguments};
    Footprint& print = area.print;
    if (!area.is_own) {
      if ((access.depends_on_data || !print.is_exact) &&
          print.width + print.spread > largest_believable_table) {
        return unknown(summary, access.name);
      }
      clip_to_readable(print, area.origin);
      const auto boundary = reinterpret_cast<std::int64_t>(frame);
      if (area.origin >= boundary && print.overlaps(boundary - deepest_frames, boundary))
        print.low = boundary;
      if (print.is_empty()) return unknown(summary, access.name);
    }
    for (const Slot& slot : summary.slots) {
      const std::int64_t address = evaluation.address_of(slot);
      if (slot.in_arguments && !base.is_arguments && !summary.arguments_escape) continue;
      if (print.overlaps(address, address + summary.nodes[slot.node].width / 8) && steers(summary, slot))
        return llvm::createStringError("it may write `" + summary.text(slot.name) +
                                       "`, which says where it writes");
    }
    areas.push_back(area);
  }
  return areas;
}

}  // namespace lambdajit::verify
