// Finds which pixels of the temporaries before it a kernel needs for a tile of its results.
#pragma once

#include <map>

#include "ir/kernel.h"
#include "passes/cost/stencil_tile.h"

namespace faltung {

/// The axes of an array as those of a picture. One that it lacks is negative.
struct PictureAxes {
  std::array<int, 2> sides{-1, -1};
  int channels = -1;
  bool operator==(const PictureAxes&) const = default;
};

/// One picture of what a kernel stores. Its pixels are counted from those of the last kernel's.
struct Layer {
  const kernel::Kernel* kernel;  ///< With a line for each element.
  std::vector<int> values;
  PictureAxes axes;
  Indices others;                 ///< Its coordinates along the other axes, over the lines of the last kernel.
  std::array<Interval, 2> reach;  ///< A result needs the pixels that are so far from its own,
  std::array<bool, 2> wraps{};    ///< perhaps round the end of the array.
  std::map<int, int> reads;       ///< By Load: the layer that takes its place.
  int stage = 0;
};

struct StencilChain {
  std::vector<Layer> layers;  ///< The last kernel's is the first. Each comes before those that it reads,
  StencilProblem problem;     ///< and so does its stage.
  std::vector<std::array<int64_t, 2>> corners;  ///< By stage: where its region starts, from the tile's corner.
};

/// The columns and channels of an array. It has no columns if it is a single pixel.
PictureAxes picture_axes(const Shape& shape);

/// `kernels` have a line for each element and are in the reverse of their order. The first one's rows are along
/// `row_axis`, if that is not negative. Nothing unless all that the others store is read, and only as by a stencil.
std::optional<StencilChain> study_chain(const std::vector<const kernel::Kernel*>& kernels, int row_axis,
                                        const kernel::Sequence& sequence);

}  // namespace faltung
