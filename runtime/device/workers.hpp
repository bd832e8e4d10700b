// oneTBB starts a worker from whichever thread first wants it, with that thread's signals, cores and
// priority, and ends the process if that fails. So the runtime has them all started beforehand, on its own
// terms.
#pragma once

namespace lambdajit {

// Gives how many threads can share a call, the caller included.
int start_workers();
// The same, or zero if they have not been started.
int started_threads();

}  // namespace lambdajit
