#include "runtime/device/host_steps.hpp"

#include <cstring>

#include "runtime/device/cpu/tiles.hpp"
#include "runtime/model/cpu/whole_call.hpp"

namespace lambdajit {

HostSteps::HostSteps(const Task& task)
    : own_(task.call.run), entry_(task.code.entry), arguments_(task.call.arguments), streams_(task.streams) {
  if (entry_ == nullptr) return;
  words_.assign(task.slots);
  if (!is_stencil(task.call)) return;
  const cpu::Tile tile = cpu::tile_for(task);
  words_.append(sizeof tile / 8, 0);
  std::memcpy(words_.end() - sizeof tile / 8, &tile, sizeof tile);
}

void HostSteps::run(std::int64_t begin, std::int64_t end, void* total, bool fresh) const {
  if (entry_ == nullptr) return own_(arguments_, begin, end, total, fresh);
  reinterpret_cast<cpu::Entry>(entry_)(words_.data(), arguments_, begin, end, total, fresh || streams_);
}

void HostSteps::prefetch(std::int64_t first, std::int64_t second) {
  static_assert(offsetof(cpu::Tile, ahead) + sizeof(cpu::Tile::ahead) == sizeof(cpu::Tile));
  words_.end()[-2] = first;
  words_.end()[-1] = second;
}

}  // namespace lambdajit
