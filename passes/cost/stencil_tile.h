// Chooses the tile that a workgroup takes through a chain of stencils.
#pragma once

#include <array>
#include <optional>

#include "passes/options.h"

namespace faltung {

/// Down the rows, then along them.
using Sides = std::array<int64_t, 2>;

/// An array that a stage reads at a few places around each result.
struct StencilSource {
  int64_t taps = 1;
  Sides span{};  ///< From the first tap to the last, in pixels.
  int64_t channels = 1;
  int bytes = 4;
  bool held = false;    ///< An earlier stage makes it.
  bool across = false;  ///< Its rows do not run along memory.
};

/// Arrays, or *layers*, that are made together, over the same pixels.
struct StencilStage {
  int64_t layers = 0;
  int64_t channels = 1;
  Sides halo{};             ///< The pixels that it needs beyond a tile's own.
  int64_t unit = 1;         ///< A thread's run along a row is a multiple of so many elements.
  int64_t bytes = 0;        ///< Of an element of all its arrays,
  int64_t words = 0;        ///< and the registers for that.
  double instructions = 0;  ///< For an element, beside its loads.
  std::vector<StencilSource> sources;
};

struct StencilProblem {
  int64_t items = 1;
  Sides pixels{1, 1};
  std::vector<StencilStage> stages;  ///< The one that stores, and then those that are held.
};

struct StencilTile {
  Sides pixels;
  int64_t team;
  std::vector<Sides> blocks;  ///< By stage: the rows of a thread, and its run of elements along them.
  double seconds;
};

/// The rows of a stage's part of a tile, and the elements of each.
Sides region_of(const StencilStage& stage, Sides pixels);
/// The most shared memory, in words, that a region takes for each word of an element.
int64_t padded_size(Sides region);

/// Nothing if none fits shared memory and the registers.
std::optional<StencilTile> best_tile(const StencilProblem& problem, const Options& options);

/// With a kernel for each layer, and memory between them.
double seconds_apart(const StencilProblem& problem, const Options& options);

}  // namespace faltung
