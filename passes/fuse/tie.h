// How a value hangs on the fragments of one kernel.
#pragma once

#include "ir/array.h"
#include "ir/kernel.h"
#include "ir/solve.h"
#include "passes/options.h"

namespace faltung {

/// Along one axis, a team does a run of lines in turn.
struct LineLoop {
  int axis = 0;
  int64_t runs = 1;
  int64_t trips = 1;
  /// If it is not 0, a run is of neighbours, and so many trips first repeat the end of the run before.
  int64_t lead = 0;

  int64_t reach() const { return runs * (trips - lead); }
  /// Over the kernel's variables.
  Index line() const;
  Shape spread(Shape lines) const { return with_extent(std::move(lines), axis, runs); }
  bool operator==(const LineLoop&) const = default;
};

/// The lines of a kernel that is being formed. Along an unrolled axis one thread does all the lines, one after
/// another, so that it can mix them.
struct LineSpace {
  Shape extents;
  std::vector<bool> unrolled;
  std::optional<LineLoop> loop;

  /// The extents, with 1 along the unrolled axes.
  Shape spread() const;
  int64_t unrolled_count() const { return element_count(extents) / element_count(spread()); }
  bool operator==(const LineSpace&) const = default;
};

/// What a value takes from earlier trips of a loop.
enum class Carry : uint8_t {
  None,
  Window,  ///< From a few. Its line is the newest of theirs.
  Total,   ///< From all, so it exists only in the last. Along the loop's axis its line is the run.
};

/// Each element of a tied value is computed from the fragments of one line. The indices are over the value's
/// coordinates.
struct Tie {
  int group = -1;
  Indices line;
  Indices uniform;                ///< What tells the fragments apart. All the threads of a line must agree on it.
  std::optional<Index> position;  ///< Where the element reads a transform, if it does so at a known place.
  int64_t length = 1;             ///< Of that transform or reduction.
  std::vector<NodeId> fragments;  ///< All that it reads.
  Carry carry = Carry::None;

  /// The tie of a view that reads this value at `at`.
  Tie through(const Indices& at) const;
  /// Adds the fragments that another tie to the same lines reads.
  void absorb(const Tie& other);
  bool uses(int axis) const;
};

/// A way to visit each element of an array once: for each part, at every line and position where its guard holds.
struct Cover {
  int64_t extent;
  std::vector<Solution> parts;
};

/// Covers what a store to `tensor` takes of a tied array, if possible with each element at the position that it
/// reads, so that nothing is exchanged.
std::optional<Cover> cover(const kernel::Tensor& tensor, const Tie& tie, const LineSpace& space, int64_t most_parts,
                           const Options& options);

/// Covers one axis with each index at the `position` (over variable 0) of a fragment of `length`, or else in plain
/// order.
Cover cover_axis(int64_t extent, const std::optional<Index>& position, int64_t length);

/// How many fragments each line needs if a transform or reduction along `axis` of a tied array joins the kernel.
/// Nothing if it mixes lines, or would idle on most of them.
std::optional<int64_t> fragments_to_join(const Shape& shape, int axis, const Tie& tie, const LineSpace& space);

}  // namespace faltung
