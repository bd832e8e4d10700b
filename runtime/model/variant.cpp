#include "runtime/model/variant.hpp"

#include "runtime/base/bytes.hpp"

namespace lambdajit {

std::string Variant::key() const {
  std::string key = to_bytes(mode, isolated, aligned, tuning, most_lanes, shuffled, constants);
  for (const ConstantTable& table : tables)
    append_bytes(key, table.base, table.offset, table.takes_all, table.bytes);
  return key;
}

}  // namespace lambdajit
