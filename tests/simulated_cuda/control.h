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

#ifdef __cplusplus
}
#endif
