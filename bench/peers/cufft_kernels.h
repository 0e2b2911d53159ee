// The kernels that a user of cuFFT writes around it. Each launches on the default stream and returns the launch's
// status.
#pragma once

#include <cuda_runtime_api.h>

namespace faltung::bench {

/// Along one axis: position p of tile t, for `count` values of p from `first`, pairs with position
/// t * step + p + shift of the signal, where the signal has that.
struct AxisWindow {
  int signal = 1;
  int tile = 1;
  int tiles = 1;
  int step = 0;
  int first = 0;
  int count = 1;
  int shift = 0;
};

/// Pairs a signal [batch, z, y, x] with its tiles [batch, tiles z, tiles y, tiles x, z, y, x]. x counts floats.
struct Window {
  int batch = 1;
  AxisWindow z;
  AxisWindow y;
  AxisWindow x;
};

cudaError_t copy_to_tiles(const float* signal, float* tiles, const Window& window);
cudaError_t copy_from_tiles(const float* tiles, float* signal, const Window& window);

/// spectrum[i] *= filter[i % period]
cudaError_t multiply(float2* spectrum, const float2* filter, unsigned count, unsigned period);
/// Each float of `count` pairs becomes the square of `scale` times itself.
cudaError_t square(float2* pairs, unsigned count, float scale);
/// Multiplies three spectra of `count` by the symmetric matrix of six filters: xx, xy, xz, yy, yz, zz.
cudaError_t multiply_by_tensor(float2* spectra, const float2* filters, unsigned count);

}  // namespace faltung::bench
