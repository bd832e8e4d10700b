// CUDA as a careful programmer writes it when sizes and tables come at run time: vector-wide accesses,
// shared-memory tiles, tables in the constant bank, and a solver step fused with its residual.
// Scan, select and sort have no entry, since such a programmer calls the library for those.
#include <utility>

#include "peers.cuh"

namespace {

constexpr int block = 256;
constexpr int most_reducing_blocks = 2048;

int blocks_for(int threads) { return (threads + block - 1) / block; }
__device__ int thread_index() { return blockIdx.x * block + threadIdx.x; }

// The problems' sizes are multiples of four.
template <class Function>
__global__ void map_fours(const float4* __restrict__ x, const float4* __restrict__ y,
                          float4* __restrict__ out, int fours, Function f) {
  const int i = thread_index();
  if (i >= fours) return;
  const float4 a = x[i], b = y[i];
  out[i] = {f(a.x, b.x), f(a.y, b.y), f(a.z, b.z), f(a.w, b.w)};
}

template <class Function>
double map(const Problem& p, Function f) {
  map_fours<<<blocks_for(p.n / 4), block>>>(static_cast<float4*>(p.first), static_cast<float4*>(p.second),
                                            static_cast<float4*>(p.output), p.n / 4, f);
  return finish();
}

double triad(const Problem& p) {
  return map(p, [factor = p.factor] __device__(float x, float y) { return x + factor * y; });
}

double option_price(const Problem& p) {
  return map(p, [volatility = p.factor] __device__(float spot, float years) {
    return call_price(spot, years, volatility);
  });
}

__device__ void add_block_sum(double value, double* total) {
  __shared__ double of_warps[block / 32];
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0U, value, distance);
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < block / 32; ++warp) value += of_warps[warp];
  atomicAdd(total, value);
}

template <class... Arguments>
double sum_by(void (*kernel)(double*, int, Arguments...), int n, Arguments... arguments) {
  static double* total = nullptr;
  if (total == nullptr) check(cudaMalloc(&total, sizeof *total));
  check(cudaMemsetAsync(total, 0, sizeof *total));
  kernel<<<min(blocks_for(n), most_reducing_blocks), block>>>(total, n, arguments...);
  double sum = 0;
  check(cudaMemcpyAsync(&sum, total, sizeof sum, cudaMemcpyDeviceToHost));
  finish();
  return sum;
}

__global__ void dot_kernel(double* total, int pairs, double2* __restrict__ x, double2* __restrict__ y) {
  double sum = 0;
  for (int i = thread_index(); i < pairs; i += gridDim.x * block) {
    const double2 a = x[i], b = y[i];
    sum += a.x * b.x + a.y * b.y;
  }
  add_block_sum(sum, total);
}

double dot(const Problem& p) {
  return sum_by(dot_kernel, p.n / 2, static_cast<double2*>(p.first), static_cast<double2*>(p.second));
}

__global__ void fir_kernel(const float* __restrict__ in, float* __restrict__ out, int n,
                           const __grid_constant__ Terms taps) {
  __shared__ float tile[4 * block + Problem::most_terms];
  const int first = 4 * block * blockIdx.x;
  for (int k = threadIdx.x; k < min(4 * block, n - first) + taps.count - 1; k += block)
    tile[k] = in[first + k];
  __syncthreads();
  float sums[4] = {};
  for (int k = 0; k < taps.count; ++k) {
    for (int j = 0; j < 4; ++j) sums[j] += taps.values[k] * tile[j * block + threadIdx.x + k];
  }
  for (int j = 0; j < 4; ++j) {
    if (const int i = first + j * block + threadIdx.x; i < n) out[i] = sums[j];
  }
}

double fir(const Problem& p) {
  fir_kernel<<<blocks_for(p.n / 4), block>>>(static_cast<float*>(p.first), static_cast<float*>(p.output), p.n,
                                             Terms(p));
  return finish();
}

__global__ void polynomial_kernel(const float4* __restrict__ in, float4* __restrict__ out, int fours,
                                  const __grid_constant__ Terms coefficients) {
  const int i = thread_index();
  if (i >= fours) return;
  const float4 x = in[i];
  float4 y{};
  for (int k = 0; k < coefficients.count; ++k) {
    const float c = coefficients.values[k];
    y = {y.x * x.x + c, y.y * x.y + c, y.z * x.z + c, y.w * x.w + c};
  }
  out[i] = y;
}

double polynomial(const Problem& p) {
  polynomial_kernel<<<blocks_for(p.n / 4), block>>>(static_cast<float4*>(p.first),
                                                    static_cast<float4*>(p.output), p.n / 4, Terms(p));
  return finish();
}

__global__ void nbody_kernel(const Body* __restrict__ bodies, float* __restrict__ pulls, int n) {
  __shared__ Body tile[block];
  const int i = thread_index();
  const Body body = bodies[min(i, n - 1)];
  float sum = 0;
  for (int first = 0; first < n; first += block) {
    tile[threadIdx.x] = first + threadIdx.x < n ? bodies[first + threadIdx.x] : Body{};
    __syncthreads();
#pragma unroll 8
    for (int k = 0; k < block; ++k) sum += pull_on(body, tile[k]);
    __syncthreads();
  }
  if (i < n) pulls[i] = sum;
}

double nbody(const Problem& p) {
  nbody_kernel<<<blocks_for(p.n), block>>>(static_cast<Body*>(p.first), static_cast<float*>(p.output), p.n);
  return finish();
}

__global__ void solver_step(double* total, int n, float* __restrict__ right_side, float* __restrict__ guess,
                            float* __restrict__ next) {
  double change = 0;
  for (int i = thread_index(); i < n; i += gridDim.x * block) {
    next[i] = relax(right_side, guess, i, n);
    change += squared_change(guess[i], next[i]);
  }
  add_block_sum(change, total);
}

double solver(const Problem& p) {
  float *guess = static_cast<float*>(p.output), *next = static_cast<float*>(p.second);
  double changes = 0;
  for (int step = 0; step < p.steps; ++step, std::swap(guess, next)) {
    changes += sum_by(solver_step, p.n, static_cast<float*>(p.first), guess, next);
  }
  return changes;
}

// A thread walks down a column, and keeps the rows above and below in registers.
constexpr int strip_rows = 8;

__global__ void stencil_kernel(const float* __restrict__ in, float* __restrict__ out, int side) {
  const int x = thread_index(), top = blockIdx.y * strip_rows;
  if (x >= side) return;
  float up = in[max(top - 1, 0) * side + x], centre = in[top * side + x];
  for (int y = top; y < min(top + strip_rows, side); ++y) {
    const float* row = in + y * side;
    const float down = in[min(y + 1, side - 1) * side + x];
    out[y * side + x] = smooth(centre, up, down, row[max(x - 1, 0)], row[min(x + 1, side - 1)]);
    up = centre;
    centre = down;
  }
}

double stencil(const Problem& p) {
  stencil_kernel<<<dim3(blocks_for(p.n), (p.n + strip_rows - 1) / strip_rows), block>>>(
      static_cast<float*>(p.first), static_cast<float*>(p.output), p.n);
  return finish();
}

}  // namespace

const Contender by_hand{triad,   dot,     fir,     polynomial, nbody,  option_price,
                        nullptr, nullptr, nullptr, solver,     stencil};
