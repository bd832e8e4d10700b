// oneTBB starts a worker from whichever thread first wants it, with that thread's signals, cores and
// priority, and ends the process if that fails. So the runtime has them all started beforehand, on its own
// terms.
#pragma once

#include <pthread.h>

#include <optional>

namespace lambdajit {

// It takes about a millisecond, in which the call that wants them can get on alone.
class WorkerStart {
 public:
  WorkerStart() = default;
  ~WorkerStart() { finish(); }
  WorkerStart(const WorkerStart&) = delete;
  WorkerStart& operator=(const WorkerStart&) = delete;

  // Does nothing if another has begun. Until it has ended, there is one thread.
  void begin();
  bool is_under_way() const;
  void finish();

 private:
  std::optional<pthread_t> thread_;
};

// Gives how many threads can share a call, the caller included.
int start_workers();
// The same, or zero if they have not been started.
int started_threads();

// Whether a start that this thread has begun is under way.
bool is_starting_workers();

}  // namespace lambdajit
