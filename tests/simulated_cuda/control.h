/* What a test can ask of the simulated driver beyond the CUDA API. Look these up with dlsym.
   A function may be named with or without its "_v2". */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes the nth call of `function` from now (1 = the next, 0 = every one) return `code` and do nothing.
   The name "kernel" makes the nth launch succeed, then fault with a sticky `code` half way through. */
void simulated_cuda_fail(const char* function, int nth, int code);

/* Clears injections and sticky errors. Work queued behind a fault is dropped. */
void simulated_cuda_reset(void);

/* Calls of `function` since the process began, failed ones included. "kernel" counts accepted launches. */
long simulated_cuda_calls(const char* function);

/* Sets the capacity of every device. Existing allocations stay. */
void simulated_cuda_set_memory(size_t bytes);

/* What kernels did. A request is one instruction of one warp. */
struct simulated_cuda_counts {
  long launches;
  long bytes_read, bytes_written;     /* By plain accesses to global memory, for each thread. */
  long sectors_read, sectors_written; /* The 32-byte sectors of those, for each request. */
  long signal_bytes;                  /* Of atomic, relaxed and volatile accesses to global memory. */
  long shared_requests;               /* A request of more than 128 bytes counts once for each 128. */
  long bank_conflicts;                /* The further turns that those need. */
  long barriers;                      /* For each block. */
  long fences;                        /* For each thread, with the atomics that acquire or release. */
};

/* Adds to `counts` what the kernels that are launched from now on do, or only those named `kernel` if that is
   not null. They must have run before `counts` is read or ends. A null `counts` stops the counting. */
void simulated_cuda_count(const char* kernel, struct simulated_cuda_counts* counts);

#ifdef __cplusplus
}
#endif
