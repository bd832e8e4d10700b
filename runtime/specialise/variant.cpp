#include "runtime/specialise/variant.hpp"

#include <algorithm>

namespace lambdajit {

bool Variant::accepts(const Situation& call) const {
  const auto is_current = [&](const ConstantTable& table) {
    return std::ranges::any_of(call.verdict.tables, [&](const Table& now) {
      return now.base == table.base && now.offset == table.offset && now.bytes == table.bytes;
    });
  };
  const bool is_wide_enough = most_lanes >= 32 || call.most_lanes < 4 * most_lanes;
  return mode == call.mode && is_wide_enough && (isolated & ~call.verdict.isolated) == 0 &&
         (aligned & ~call.aligned) == 0 &&
         std::ranges::all_of(constants,
                             [&](const Constant& c) { return call.value_of(c.slot) == c.value; }) &&
         std::ranges::all_of(tables, is_current);
}

std::string Variant::key() const {
  std::string key;
  const auto add = [&](const auto&... values) {
    static_assert((std::has_unique_object_representations_v<std::remove_cvref_t<decltype(values)>> && ...));
    (key.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  };
  add(mode, isolated, aligned, tuning, most_lanes, constants.size());
  for (const Constant& constant : constants) add(constant.slot, constant.value);
  for (const ConstantTable& table : tables) {
    add(table.base, table.offset, table.takes_all, table.bytes.size());
    key += table.bytes;
  }
  return key;
}

}  // namespace lambdajit
