#include "bench/problem.h"

#include <algorithm>

namespace faltung::bench {

Extents coordinates_of(int64_t index, const Extents& extents) {
  return {index / extents[2] / extents[1] % extents[0], index / extents[2] % extents[1], index % extents[2]};
}

int64_t Problem::least_size(int axis) const {
  if (convolution->cyclic) return convolution->size[axis];
  const int64_t support = convolution->support[axis];
  const int64_t offset = convolution->offset[axis];
  return std::max(support, extent[axis] + std::max(offset, support - 1 - offset));
}

int64_t fast_size(int64_t n) {
  if (n == 1) return 1;
  for (n += n % 2;; n += 2) {
    int64_t rest = n;
    for (const int prime : {2, 3, 5, 7}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return n;
  }
}

Data spread(const Kernel& kernel, Storage storage, const Extents& size, int64_t pitch, const Extents& shift,
            double scale) {
  Data array = zero_data(storage, size[0] * size[1] * pitch);
  const int floats = storage == Storage::C64 ? 2 : 1;
  for (const Taps& taps : kernel) {
    const int64_t row = wrap(taps.at[0] - shift[0], size[0]) * size[1] + wrap(taps.at[1] - shift[1], size[1]);
    for (int64_t i = 0; i < std::ssize(taps.weights); ++i) {
      const int64_t column = wrap(taps.at[2] + i - shift[2], size[2]);
      array.as<float>()[(row * pitch + column) * floats] += static_cast<float>(taps.weights[i] * scale);
    }
  }
  return array;
}

}  // namespace faltung::bench
