// The evenly spaced elements of each array that reach an output, as behind a strided slice.
#pragma once

#include "ir/array.h"

namespace faltung {

/// The integers `offset + i * step`. A step of 0 leaves one.
struct Lattice {
  int64_t offset = 0;
  int64_t step = 1;

  /// Those in [0, extent), if the offset is.
  int64_t count(int64_t extent) const { return step == 0 ? 1 : (extent - offset + step - 1) / step; }
};

/// For each node and axis, a lattice outside which its values reach no output. Its offset is its first index.
std::vector<std::vector<Lattice>> needed_lattices(const Graph& graph);

/// An array of this extent that has x's elements on the lattice, and arbitrary ones between.
Array spread_over(Array x, int axis, Lattice lattice, int64_t extent);

}  // namespace faltung
