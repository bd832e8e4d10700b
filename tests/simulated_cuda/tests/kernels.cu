// Kernels with known results, which nvcc turns into PTX for compiled_test.cpp.
#include "formulas.hpp"

extern "C" __global__ void evaluate(const formulas::Word* __restrict__ in, formulas::Word* out) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  formulas::evaluate(in[index], in[index + 1], out + index * formulas::results_per_input);
}

// An inclusive prefix sum in one pass: shuffles in a warp, shared memory in a block, and each block
// waits for the total of those before it. A total of 0 means "not yet".
extern "C" __global__ void scan(int* values, int* totals) {
  __shared__ int warp_sums[32];
  __shared__ int before_block;
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned lane = threadIdx.x % 32;
  int sum = values[index];
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    const int lower = __shfl_up_sync(~0U, sum, distance);
    if (lane >= distance) sum += lower;
  }
  if (lane == 31) warp_sums[threadIdx.x / 32] = sum;
  __syncthreads();
  for (unsigned warp = 0; warp < threadIdx.x / 32; ++warp) sum += warp_sums[warp];
  if (threadIdx.x == blockDim.x - 1) {
    int before = 0;
    while (blockIdx.x > 0 && before == 0) before = atomicAdd(&totals[blockIdx.x - 1], 0);
    __threadfence();
    atomicExch(&totals[blockIdx.x], before + sum);
    before_block = before;
  }
  __syncthreads();
  values[index] = before_block + sum;
}

__constant__ int weights[3] = {1, 10, 100};
__device__ int lock;

extern "C" __global__ void count_under_lock(volatile int* total) {
  while (atomicCAS(&lock, 0, 1) != 0) {
  }
  *total = *total + weights[threadIdx.x % 3];
  __threadfence();
  atomicExch(&lock, 0);
}

template <typename Float>
__device__ void maths(Float* values) {
  const Float x = values[0];
  const Float results[] = {sin(x),  exp(x / 1000), log(x),           pow(x, Float{0.3}),
                           atan(x), cbrt(x),       fmod(x, Float{7})};
  for (const Float result : results) *values++ = result;
}

extern "C" __global__ void single_maths(float* values) { maths(values); }
extern "C" __global__ void double_maths(double* values) { maths(values); }
