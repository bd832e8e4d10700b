// The cache key names the build of the runtime, so the structures are stored as they lie in memory.
#include "runtime/proof/summary.hpp"

#include <cstring>

namespace lambdajit {
namespace {

constexpr bool Summary::* flags[] = {&Summary::fast_maths,       &Summary::arguments_escape,
                                     &Summary::writes_arguments, &Summary::has_effects,
                                     &Summary::is_associative,   &Summary::step_may_trap};

template <class AnySummary, class Visit>
void for_each_part(AnySummary& summary, Visit visit) {
  visit(summary.nodes);
  visit(summary.slots);
  visit(summary.bases);
  visit(summary.accesses);
  visit(summary.effects);
  visit(summary.sites);
  visit(summary.taps);
  visit(summary.cells);
  visit(summary.signed_divisors);
  visit(summary.texts);
}

}  // namespace

std::string serialise(const Summary& summary) {
  std::string bytes;
  for (const auto flag : flags) bytes += char(summary.*flag);
  bytes.append(reinterpret_cast<const char*>(&summary.key), sizeof summary.key);
  for_each_part(summary, [&](const auto& part) {
    const std::size_t count = part.size();
    bytes.append(reinterpret_cast<const char*>(&count), sizeof count);
    bytes.append(reinterpret_cast<const char*>(part.data()), count * sizeof(part[0]));
  });
  return bytes;
}

std::optional<Summary> deserialise(std::string_view bytes) {
  bool whole = true;
  const auto take = [&](void* into, std::size_t size) {
    whole = whole && size <= bytes.size();
    if (!whole || size == 0) return;
    std::memcpy(into, bytes.data(), size);
    bytes.remove_prefix(size);
  };
  Summary summary;
  for (const auto flag : flags) take(&(summary.*flag), 1);
  take(&summary.key, sizeof summary.key);
  for_each_part(summary, [&](auto& part) {
    std::size_t count = 0;
    take(&count, sizeof count);
    whole = whole && count <= bytes.size();
    if (whole) part.resize(count);
    take(part.data(), part.size() * sizeof(part[0]));
  });
  return whole && bytes.empty() ? std::optional(std::move(summary)) : std::nullopt;
}

}  // namespace lambdajit
