#include "bench/peers/cufft_kernels.h"

namespace faltung::bench {
namespace {

constexpr unsigned threads = 256;
/// Loads in flight for each thread. With one, the memory is not kept busy.
constexpr unsigned unroll = 4;

template <class... Parameters, class... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), unsigned blocks, dim3 block, Arguments... arguments) {
  kernel<<<blocks, block>>>(arguments...);
  return cudaGetLastError();
}

unsigned blocks_for(unsigned count, unsigned each) { return (count + each - 1) / each; }

/// Takes the lowest digit off a mixed-radix number.
__device__ int take(unsigned& number, unsigned radix) {
  const unsigned digit = number % radix;
  number /= radix;
  return static_cast<int>(digit);
}

/// threadIdx.y picks a row of the window, and threadIdx.x walks along it.
template <class Unit, bool to_tiles>
__global__ void copy_rows(const Unit* __restrict__ from, Unit* __restrict__ to, Window w) {
  unsigned rest = blockIdx.x * blockDim.y + threadIdx.y;
  const int py = w.y.first + take(rest, w.y.count);
  const int pz = w.z.first + take(rest, w.z.count);
  const size_t tile = rest;
  const int x = take(rest, w.x.tiles) * w.x.step + w.x.shift;
  const int y = take(rest, w.y.tiles) * w.y.step + w.y.shift + py;
  const int z = take(rest, w.z.tiles) * w.z.step + w.z.shift + pz;
  const size_t item = rest;
  if (item >= w.batch || y < 0 || y >= w.y.signal || z < 0 || z >= w.z.signal) return;

  const int begin = max(w.x.first, -x);
  const int count = min(w.x.first + w.x.count, w.x.signal - x) - begin;
  const size_t in_tiles = ((tile * w.z.tile + pz) * w.y.tile + py) * w.x.tile + begin;
  const size_t in_signal = ((item * w.z.signal + z) * w.y.signal + y) * w.x.signal + (x + begin);
  from += to_tiles ? in_signal : in_tiles;
  to += to_tiles ? in_tiles : in_signal;
  const int lanes = blockDim.x;
  for (int start = threadIdx.x; start < count; start += unroll * lanes) {
    Unit values[unroll] = {};
#pragma unroll
    for (int i = 0; i < unroll; ++i) {
      if (start + i * lanes < count) values[i] = from[start + i * lanes];
    }
#pragma unroll
    for (int i = 0; i < unroll; ++i) {
      if (start + i * lanes < count) to[start + i * lanes] = values[i];
    }
  }
}

template <class Unit, bool to_tiles>
cudaError_t copy_in_units(const float* from, float* to, Window w) {
  constexpr int floats = sizeof(Unit) / sizeof(float);
  const AxisWindow x = w.x;
  w.x = {x.signal / floats, x.tile / floats,  x.tiles,         x.step / floats,
         x.first / floats,  x.count / floats, x.shift / floats};
  unsigned lanes = 32;
  while (lanes < threads && 2 * lanes * unroll <= static_cast<unsigned>(w.x.count)) lanes *= 2;
  const unsigned rows = w.batch * w.z.tiles * w.y.tiles * w.x.tiles * w.z.count * w.y.count;
  return launch(copy_rows<Unit, to_tiles>, blocks_for(rows, threads / lanes), dim3(lanes, threads / lanes),
                reinterpret_cast<const Unit*>(from), reinterpret_cast<Unit*>(to), w);
}

/// In the widest units that every row is aligned to.
template <bool to_tiles>
cudaError_t copy(const float* from, float* to, const Window& w) {
  const int bits = w.x.signal | w.x.tile | w.x.step | w.x.first | w.x.count | w.x.shift;
  if ((bits & 3) == 0) return copy_in_units<float4, to_tiles>(from, to, w);
  if ((bits & 1) == 0) return copy_in_units<float2, to_tiles>(from, to, w);
  return copy_in_units<float, to_tiles>(from, to, w);
}

__device__ float2 times(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

__device__ float2 dot(float2 a, float2 b, float2 c, const float2 (&v)[3]) {
  const float2 p = times(a, v[0]);
  const float2 q = times(b, v[1]);
  const float2 r = times(c, v[2]);
  return {p.x + q.x + r.x, p.y + q.y + r.y};
}

__global__ void multiply_elements(float2* __restrict__ spectrum, const float2* __restrict__ filter, unsigned count,
                                  unsigned period) {
  const unsigned start = blockIdx.x * threads * unroll + threadIdx.x;
  float2 values[unroll] = {};
  float2 gains[unroll] = {};
#pragma unroll
  for (unsigned i = 0; i < unroll; ++i) {
    const unsigned at = min(start + i * threads, count - 1);
    values[i] = spectrum[at];
    gains[i] = filter[at % period];
  }
#pragma unroll
  for (unsigned i = 0; i < unroll; ++i) {
    if (start + i * threads < count) spectrum[start + i * threads] = times(values[i], gains[i]);
  }
}

__global__ void square_pairs(float2* pairs, unsigned count, float scale) {
  const unsigned start = blockIdx.x * threads * unroll + threadIdx.x;
  float2 values[unroll] = {};
#pragma unroll
  for (unsigned i = 0; i < unroll; ++i) values[i] = pairs[min(start + i * threads, count - 1)];
#pragma unroll
  for (unsigned i = 0; i < unroll; ++i) {
    const float x = values[i].x * scale, y = values[i].y * scale;
    if (start + i * threads < count) pairs[start + i * threads] = {x * x, y * y};
  }
}

__global__ void multiply_vectors(float2* __restrict__ spectra, const float2* __restrict__ filters, size_t count) {
  const size_t at = blockIdx.x * threads + threadIdx.x;
  if (at >= count) return;
  const float2 v[3] = {spectra[at], spectra[count + at], spectra[2 * count + at]};
  float2 k[6];
#pragma unroll
  for (int i = 0; i < 6; ++i) k[i] = filters[i * count + at];
  spectra[at] = dot(k[0], k[1], k[2], v);
  spectra[count + at] = dot(k[1], k[3], k[4], v);
  spectra[2 * count + at] = dot(k[2], k[4], k[5], v);
}

}  // namespace

cudaError_t copy_to_tiles(const float* signal, float* tiles, const Window& window) {
  return copy<true>(signal, tiles, window);
}

cudaError_t copy_from_tiles(const float* tiles, float* signal, const Window& window) {
  return copy<false>(tiles, signal, window);
}

cudaError_t multiply(float2* spectrum, const float2* filter, unsigned count, unsigned period) {
  return launch(multiply_elements, blocks_for(count, threads * unroll), threads, spectrum, filter, count, period);
}

cudaError_t square(float2* pairs, unsigned count, float scale) {
  return launch(square_pairs, blocks_for(count, threads * unroll), threads, pairs, count, scale);
}

cudaError_t multiply_by_tensor(float2* spectra, const float2* filters, unsigned count) {
  return launch(multiply_vectors, blocks_for(count, threads), threads, spectra, filters, size_t{count});
}

}  // namespace faltung::bench
