// A device's primary context and its streams. Queued work runs only when something waits for it, and
// then only the work that the waiter is ordered after: the latest moment that the API allows.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "api.hpp"
#include "error.hpp"

namespace simulated_cuda {

class Context;
struct Stream;

// The point in a stream at which its first `count` pieces of work are done.
struct Mark {
  std::shared_ptr<Stream> stream;
  uint64_t count = 0;
  Context* context = nullptr;
};

struct Work {
  std::function<void()> run;
  std::vector<Mark> after;
};

struct Stream {
  bool blocking = true;  // Whether it is ordered with the default stream.
  std::deque<Work> queue;
  uint64_t done = 0;
};

class Context {
 public:
  explicit Context(int ordinal) : device(ordinal) {}

  // Null and the two special handles name the default streams.
  std::shared_ptr<Stream> stream(CUstream handle);
  Mark enqueue(CUstream handle, std::function<void()> run, std::vector<Mark> after = {});

  // These throw the sticky error, if there is one afterwards.
  void wait_for(const Mark& mark);
  void synchronize(CUstream handle);
  void synchronize_all();

  // Runs or, after a fault, drops all queued work.
  void drain();

  const int device;
  int retained = 0;
  bool is_active = false;  // A reset ends that, until the next retain.
  Result sticky_error = success;

 private:
  Mark end_of(const std::shared_ptr<Stream>& stream);
  void run_until(const Mark& mark);

  std::shared_ptr<Stream> default_stream_ = std::make_shared<Stream>();
  std::map<int, std::shared_ptr<Stream>> per_thread_streams_;
  std::vector<std::shared_ptr<Stream>> busy_;  // Those with queued work, the one used last at the end.
};

}  // namespace simulated_cuda
