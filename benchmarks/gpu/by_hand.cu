// CUDA as a careful programmer writes it when sizes and tables come at run time: vector-wide accesses,
// shared-memory tiles, tables in the constant bank, and a solver step fused with its residual.
// Sums, scans, selects, sorts and histograms have no entry, since such a programmer calls the library for
// those.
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

// A thread walks down four columns, and keeps the rows above and below in registers.
constexpr int strip = 4;
const dim3 warps_by_rows(32, 8);

__device__ float4 four_at(const float* first) { return *reinterpret_cast<const float4*>(first); }

// The grids' sides are multiples of four.
__global__ void stencil_kernel(const float* __restrict__ in, float* __restrict__ out, int side) {
  const int x = 4 * (blockIdx.x * 32 + threadIdx.x), top = strip * (blockIdx.y * 8 + threadIdx.y);
  if (x >= side || top >= side) return;
  float4 up = four_at(in + max(top - 1, 0) * side + x), at = four_at(in + top * side + x);
#pragma unroll
  for (int y = top; y < top + strip; ++y) {
    const float* row = in + y * side;
    const float4 down = four_at(in + min(y + 1, side - 1) * side + x);
    *reinterpret_cast<float4*>(out + y * side + x) = {
        smooth(at.x, up.x, down.x, row[max(x - 1, 0)], at.y), smooth(at.y, up.y, down.y, at.x, at.z),
        smooth(at.z, up.z, down.z, at.y, at.w), smooth(at.w, up.w, down.w, at.z, row[min(x + 4, side - 1)])};
    up = at;
    at = down;
  }
}

double stencil(const Problem& p) {
  stencil_kernel<<<dim3((p.n + 127) / 128, (p.n + 8 * strip - 1) / (8 * strip)), warps_by_rows>>>(
      static_cast<float*>(p.first), static_cast<float*>(p.output), p.n);
  return finish();
}

// Likewise, through the planes.
__global__ void stencil_3d_kernel(const float* __restrict__ in, float* __restrict__ out, int side) {
  const int x = 4 * (blockIdx.x * 32 + threadIdx.x), y = blockIdx.y * 8 + threadIdx.y,
            first = strip * blockIdx.z;
  if (x >= side || y >= side) return;
  const auto row = [=](int z, int y) {
    return (min(max(z, 0), side - 1) * side + min(max(y, 0), side - 1)) * side;
  };
  float4 front = four_at(in + row(first - 1, y) + x), at = four_at(in + row(first, y) + x);
#pragma unroll
  for (int z = first; z < first + strip; ++z) {
    const float4 back = four_at(in + row(z + 1, y) + x);
    const float4 up = four_at(in + row(z, y - 1) + x), down = four_at(in + row(z, y + 1) + x);
    const float left = in[row(z, y) + max(x - 1, 0)], right = in[row(z, y) + min(x + 4, side - 1)];
    *reinterpret_cast<float4*>(out + row(z, y) + x) = {
        diffuse(at.x, front.x, back.x, up.x, down.x, left, at.y),
        diffuse(at.y, front.y, back.y, up.y, down.y, at.x, at.z),
        diffuse(at.z, front.z, back.z, up.z, down.z, at.y, at.w),
        diffuse(at.w, front.w, back.w, up.w, down.w, at.z, right)};
    front = at;
    at = back;
  }
}

double stencil_3d(const Problem& p) {
  stencil_3d_kernel<<<dim3((p.n + 127) / 128, (p.n + 7) / 8, p.n / strip), warps_by_rows>>>(
      static_cast<float*>(p.first), static_cast<float*>(p.output), p.n);
  return finish();
}

// A block makes 64 x 64 of the product from panels in shared memory, and a thread 4 x 4 of that in registers.
// The side is a multiple of 64.
__global__ void product_kernel(const float* __restrict__ a, const float* __restrict__ b,
                               float* __restrict__ c, int n) {
  __shared__ alignas(16) float left[16][64 + 4], right[16][64];
  const int x = threadIdx.x % 16 * 4, y = threadIdx.x / 16 * 4;
  a += (blockIdx.y * 64 + threadIdx.x / 4) * n + threadIdx.x % 4 * 4;
  b += threadIdx.x / 16 * n + blockIdx.x * 64 + x;
  float sums[4][4] = {};
  for (int first = 0; first < n; first += 16) {
    const float4 across = four_at(a + first);
    const float turned[] = {across.x, across.y, across.z, across.w};
    for (int k = 0; k < 4; ++k) left[threadIdx.x % 4 * 4 + k][threadIdx.x / 4] = turned[k];
    *reinterpret_cast<float4*>(&right[threadIdx.x / 16][x]) = four_at(b + first * n);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      const float4 p = four_at(&left[k][y]), q = four_at(&right[k][x]);
      const float column[] = {p.x, p.y, p.z, p.w}, row[] = {q.x, q.y, q.z, q.w};
      for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] += column[i / 4] * row[i % 4];
    }
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i) {
    *reinterpret_cast<float4*>(c + (blockIdx.y * 64 + y + i) * n + blockIdx.x * 64 + x) = {
        sums[i][0], sums[i][1], sums[i][2], sums[i][3]};
  }
}

double matrix_product(const Problem& p) {
  product_kernel<<<dim3(p.n / 64, p.n / 64), block>>>(
      static_cast<float*>(p.first), static_cast<float*>(p.second), static_cast<float*>(p.output), p.n);
  return finish();
}

// A warp for each row. It regroups the sum, which the other contender may not.
__global__ void row_dots_kernel(const float* __restrict__ matrix, const float* __restrict__ x,
                                float* __restrict__ out, int n) {
  const int row = thread_index() / 32;
  if (row >= n) return;
  float sum = 0;
#pragma unroll 4
  for (int k = threadIdx.x % 32 * 4; k < n; k += 128) {
    const float4 a = four_at(matrix + row * n + k), b = four_at(x + k);
    sum += a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
  }
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) out[row] = sum;
}

double row_dots(const Problem& p) {
  row_dots_kernel<<<blocks_for(32 * p.n), block>>>(
      static_cast<float*>(p.first), static_cast<float*>(p.second), static_cast<float*>(p.output), p.n);
  return finish();
}

}  // namespace

const Contender peer = [] {
  Contender hand{};
  hand.triad = triad, hand.dot = dot, hand.stencil = stencil, hand.stencil_3d = stencil_3d;
  hand.matrix_product = matrix_product, hand.row_dots = row_dots;
  hand.fir = fir, hand.polynomial = polynomial, hand.nbody = nbody, hand.option_price = option_price;
  hand.solver = solver;
  return hand;
}();
