// A row as a user of an FFT library would state it.
#pragma once

#include <array>
#include <optional>

#include "bench/data.h"

namespace faltung::bench {

/// Along three axes, outermost first. Fewer axes are the last ones.
using Extents = std::array<int64_t, 3>;

inline int64_t volume(const Extents& extents) { return extents[0] * extents[1] * extents[2]; }
Extents coordinates_of(int64_t index, const Extents& extents);

/// Neighbouring values of a kernel along the last axis, from `at`.
struct Taps {
  Extents at{};
  std::vector<float> weights;
};

using Kernel = std::vector<Taps>;

/// Which of six kernels is at each place of a symmetric 3 x 3 matrix.
constexpr std::array<std::array<int, 3>, 3> symmetric_tensor{{{0, 1, 2}, {1, 3, 4}, {2, 4, 5}}};

/// y[n] = sum over m of kernel[m] x[n + offset - m], with x zero outside its extent.
struct Convolution {
  std::vector<Kernel> kernels;  ///< The items of the batch take them in turn.
  bool tensor = false;          ///< Instead, three items are mixed by a `symmetric_tensor` of kernels.
  Extents size{1, 1, 1};     ///< Of the transforms. Where it is less than `least_size`, the input is cut in tiles.
  bool cyclic = false;       ///< x repeats with the period `size`.
  Extents support{1, 1, 1};  ///< The kernels' extent, if not cyclic.
  Extents offset{};
  std::optional<float> clip;  ///< Bounds the result's magnitude. The peers get this step for free.
};

/// A forward transform of each item, unless it is a convolution or a square.
struct Problem {
  Data input;  ///< F32, C64 or C128.
  int rank = 1;
  int64_t batch = 1;
  Extents extent{1, 1, 1};
  std::optional<Convolution> convolution;
  bool squares = false;  ///< The input is the spectrum of a real signal, and the result that of its square.

  bool real() const { return squares || input.storage() == Storage::F32; }
  /// The extents of the transform of an array of that size.
  Extents spectrum(const Extents& size) const { return {size[0], size[1], real() ? size[2] / 2 + 1 : size[2]}; }
  /// The shortest cyclic convolution along an axis that leaves the result untouched by wrapping.
  int64_t least_size(int axis) const;
};

/// The least even number from n up with no prime factor over 7; 1 for 1.
int64_t fast_size(int64_t n);

/// A kernel times `scale`, moved back by `shift`, in an array of that size whose rows are `pitch` elements apart.
Data spread(const Kernel& kernel, Storage storage, const Extents& size, int64_t pitch, const Extents& shift,
            double scale);

}  // namespace faltung::bench
