// The ordering of queued work, and the entry points for streams and events.
#include <unistd.h>

#include <cstdio>
#include <ctime>

#include "driver/driver.hpp"

namespace simulated_cuda {
namespace {

constexpr uintptr_t legacy_stream_handle = 1;
constexpr uintptr_t per_thread_stream_handle = 2;
constexpr unsigned stream_non_blocking = 1;
constexpr unsigned event_disable_timing = 2;
constexpr unsigned event_interprocess = 4;
// A real queue is finite too: when it is full, the caller waits for the oldest work.
constexpr size_t max_queued = 4096;

struct Event {
  bool timed = true;
  Mark mark;
  std::shared_ptr<double> milliseconds;  // Shared with the queued work that sets it.
};

double milliseconds_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

}  // namespace

std::shared_ptr<Stream> Context::stream(CUstream handle) {
  const auto number = reinterpret_cast<uintptr_t>(handle);
  if (number <= legacy_stream_handle) return default_stream_;
  if (number == per_thread_stream_handle) {
    return per_thread_streams_.try_emplace(gettid(), std::make_shared<Stream>()).first->second;
  }
  require(&driver().handles.owner(handle) == this, invalid_handle);
  return driver().handles.get<Stream>(handle);
}

Mark Context::end_of(const std::shared_ptr<Stream>& stream) {
  return {stream, stream->done + stream->queue.size(), this};
}

Mark Context::enqueue(CUstream handle, std::function<void()> run, std::vector<Mark> after) {
  const auto target = stream(handle);
  std::erase_if(busy_, [&](const auto& other) { return other == target || other->queue.empty(); });
  for (const auto& other : busy_) {
    const bool one_is_default = target == default_stream_ || other == default_stream_;
    if (one_is_default && target->blocking && other->blocking) after.push_back(end_of(other));
  }
  busy_.push_back(target);
  target->queue.push_back({std::move(run), std::move(after)});
  if (target->queue.size() > max_queued) run_until({target, target->done + 1});
  return end_of(target);
}

void Context::run_until(const Mark& mark) {
  Stream& stream = *mark.stream;
  while (stream.done < mark.count) {
    const Work work = std::move(stream.queue.front());
    stream.queue.pop_front();
    ++stream.done;
    for (const Mark& earlier : work.after) earlier.context->run_until(earlier);
    if (sticky_error != success || !work.run) continue;
    try {
      work.run();
    } catch (const Error& error) {
      std::fprintf(stderr, "simulated CUDA: error %d: %s\n", error.code, error.cause.c_str());
      sticky_error = error.code;
    }
  }
}

void Context::wait_for(const Mark& mark) {
  if (mark.stream) run_until(mark);
  require(sticky_error == success, sticky_error);
}

void Context::synchronize(CUstream handle) { wait_for(enqueue(handle, nullptr)); }

void Context::synchronize_all() {
  drain();
  wait_for({});
}

void Context::drain() {
  // Newest first, so a consumer that forgot to wait for its producer overtakes it.
  for (; !busy_.empty(); busy_.pop_back()) run_until(end_of(busy_.back()));
}

}  // namespace simulated_cuda

using namespace simulated_cuda;

CUresult cuCtxSynchronize() {
  return enter(__func__, Needs::context, [] { current_context().synchronize_all(); });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return enter(__func__, Needs::context, [&] {
    require(flags <= stream_non_blocking);
    const auto created = std::make_shared<Stream>();
    created->blocking = flags == 0;
    driver().handles.add(stream, created, current_context());
  });
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  return enter(__func__, Needs::init, [&] { driver().handles.remove(stream); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return enter(__func__, Needs::context, [&] { current_context().synchronize(stream); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return enter(__func__, Needs::context, [&] {
    require(flags == 0);
    const Mark mark = driver().handles.get<Event>(event)->mark;
    current_context().enqueue(stream, nullptr, std::vector<Mark>(mark.stream ? 1 : 0, mark));
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return enter(__func__, Needs::context, [&] {
    const auto created = std::make_shared<Event>();
    created->timed = (flags & event_disable_timing) == 0;
    require(flags < 2 * event_interprocess && !(created->timed && flags >= event_interprocess));
    driver().handles.add(event, created, current_context());
  });
}

CUresult cuEventDestroy_v2(CUevent event) {
  return enter(__func__, Needs::init, [&] { driver().handles.remove(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return enter(__func__, Needs::context, [&] {
    require(&driver().handles.owner(event) == &current_context(), invalid_handle);
    const auto recorded = driver().handles.get<Event>(event);
    const auto time = std::make_shared<double>();
    recorded->mark = current_context().enqueue(stream, [time] { *time = milliseconds_now(); });
    recorded->milliseconds = time;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return enter(__func__, Needs::init,
               [&] { driver().handles.owner(event).wait_for(driver().handles.get<Event>(event)->mark); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return enter(__func__, Needs::init, [&] {
    const auto time_of = [](CUevent handle) {
      const auto event = driver().handles.get<Event>(handle);
      require(event->timed && event->mark.stream, invalid_handle);
      require(event->mark.stream->done >= event->mark.count, not_ready);
      driver().handles.owner(handle).wait_for(event->mark);
      return *event->milliseconds;
    };
    put(milliseconds, time_of(end) - time_of(start));
  });
}
