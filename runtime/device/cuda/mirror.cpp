#include "runtime/device/cuda/mirror.hpp"

#include <llvm/ADT/ScopeExit.h>

#include <cstring>

#include "runtime/device/cuda/conveyor.hpp"

namespace lambdajit::cuda {
namespace {

char* on_host(std::int64_t address) { return reinterpret_cast<char*>(address); }

}  // namespace

template <class Visit>
llvm::Error DeviceMirror::for_each_part(const SpanSet& bytes, Visit visit) const {
  for (const Block& block : blocks_) {
    for (const Span span : bytes& block.host) {
      if (llvm::Error error = visit(block, span)) return error;
    }
  }
  return llvm::Error::success();
}

llvm::Error DeviceMirror::finish(llvm::Error queueing) const {
  llvm::Error error =
      in_turn([&] { return std::move(queueing); }, [&] { return driver().synchronise(stream()); });
  if (error)
    driver().synchronise.address(stream());  // No copy may land later, in a buffer that has a new use.
  return error;
}

llvm::Error DeviceMirror::check(Turn& turn) {
  if (llvm::Error error = turn.check()) return error;
  if (blocks_.empty()) connection_ = device_.connections;
  return connection_ == device_.connections ? llvm::Error::success()
                                            : llvm::createStringError("the program has reset the device");
}

llvm::Error DeviceMirror::place(Span hull) {
  Turn turn(device_);
  if (llvm::Error error = check(turn)) return error;
  Block larger{hull};
  for (const Block& block : blocks_) {
    if (block.host.contains(hull)) return llvm::Error::success();
    if (block.host.overlaps(hull)) larger.host.include(block.host);
  }
  larger.snapshot.reset(new (std::nothrow) char[larger.host.size()]);
  if (larger.snapshot == nullptr) return llvm::make_error<DriverError>("new", DriverError::out_of_memory);
  if (llvm::Error error = device_.pool.borrow(larger.buffer, larger.host.high - larger.start())) return error;
  if (llvm::Error error = move_into(larger)) {
    larger.buffer.release();
    return error;
  }
  std::erase_if(blocks_, [&](Block& block) {
    if (block.host.overlaps(hull)) device_.pool.take_back(block.buffer, device_.memory / 4);
    return block.host.overlaps(hull);
  });
  blocks_.push_back(std::move(larger));
  return llvm::Error::success();
}

llvm::Error DeviceMirror::move_into(const Block& larger) {
  const auto move = [&](const Block& block, Span span) {
    for (const Span unsure : SpanSet(span) - sure)
      std::memcpy(larger.in_snapshot(unsure.low), block.in_snapshot(unsure.low), unsure.size());
    return driver().copy(larger.on_device(span.low), block.on_device(span.low), span.size(), stream());
  };
  return finish(for_each_part(valid & larger.host, move));
}

std::int64_t DeviceMirror::shift_at(std::int64_t address) const {
  const auto holds = [&](const Block& block) { return block.host.contains({address, address + 1}); };
  return std::int64_t(std::ranges::find_if(blocks_, holds)->on_device(address)) - address;
}

llvm::Error DeviceMirror::send(const SpanSet& bytes) {
  if (bytes.is_empty()) return llvm::Error::success();
  Turn turn(device_);
  if (llvm::Error error = check(turn)) return error;
  const Conveyor conveyor(device_.pool, transfer_, stream());
  const auto from_host = [&](const Block& block, Span span) {
    return conveyor.send(block.on_device(span.low), on_host(span.low), span.size());
  };
  const auto from_snapshot = [&](const Block& block, Span span) {
    transfer_.copy(block.in_snapshot(span.low), on_host(span.low), span.size());
    return conveyor.send(block.on_device(span.low), block.in_snapshot(span.low), span.size());
  };
  llvm::Error error = finish(in_turn([&] { return for_each_part(bytes & sure, from_host); },
                                     [&] { return for_each_part(bytes - sure, from_snapshot); }));
  if (!error) valid |= bytes;
  return error;
}

llvm::Error DeviceMirror::fetch(const SpanSet& bytes) {
  if (bytes.is_empty()) return llvm::Error::success();
  Turn turn(device_);
  if (llvm::Error error = check(turn)) return error;
  StagingBuffer& staging = device_.pool.lanes.front().out;
  const llvm::scope_exit trim([&] { device_.pool.trim(device_.memory / 8); });
  const bool is_staged = std::size_t(bytes.size()) <= StagingBuffer::largest;
  llvm::sys::OwningMemoryBlock held;
  if (llvm::Error error =
          is_staged ? staging.reserve(bytes.size()) : holding_area(bytes.size()).moveInto(held))
    return error;

  char* const start = is_staged ? staging.data() : static_cast<char*>(held.base());
  char* next = start;
  const Conveyor conveyor(device_.pool, transfer_, stream());
  llvm::Error queued = for_each_part(bytes, [&](const Block& block, Span span) {
    char* to = std::exchange(next, next + span.size());
    return is_staged ? transfer_.download(to, block.on_device(span.low), span.size(), stream())
                     : conveyor.fetch(to, block.on_device(span.low), span.size());
  });
  if (llvm::Error error = finish(std::move(queued))) return error;

  next = start;
  llvm::cantFail(for_each_part(bytes, [&](const Block& block, Span span) {
    const char* data = std::exchange(next, next + span.size());
    for (const Span part : sure& span)
      transfer_.copy(on_host(part.low), data + (part.low - span.low), part.size());
    for (const Span part : SpanSet(span) - sure)
      transfer_.copy_changes(on_host(part.low), data + (part.low - span.low), block.in_snapshot(part.low),
                             part.size());
    return llvm::Error::success();
  }));
  dirty -= bytes;
  return llvm::Error::success();
}

void DeviceMirror::forget(const SpanSet& bytes) {
  for (SpanSet* set : {&valid, &dirty, &sure}) *set -= bytes;
  std::erase_if(blocks_, [&](Block& block) {
    if (valid.overlaps(block.host)) return false;
    Turn turn(device_);
    if (!llvm::errorToBool(check(turn))) device_.pool.take_back(block.buffer, device_.memory / 4);
    return true;
  });
}

bool DeviceMirror::has_host_changed(const SpanSet& bytes) const {
  bool has_changed = false;
  llvm::cantFail(for_each_part(bytes, [&](const Block& block, Span span) {
    has_changed =
        has_changed || std::memcmp(on_host(span.low), block.in_snapshot(span.low), span.size()) != 0;
    return llvm::Error::success();
  }));
  return has_changed;
}

}  // namespace lambdajit::cuda
