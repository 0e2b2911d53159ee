// Shares out the elements of a kernel that has no fragments.
#pragma once

#include "passes/fuse/tie.h"
#include "passes/options.h"

namespace faltung {

bool has_sums(const kernel::Kernel& kernel);

/// A thread is a line, and its elements are the positions.
struct PointwisePlan {
  Shape lines;
  Cover cover;
};

/// Each thread gets a few neighbours in C order, so that its loads and stores are wide and it owns whole words.
/// Or they are `apart`, with those of the neighbouring threads between them.
PointwisePlan plan_elements(const Shape& shape, int element_bytes, int64_t apart = 1);

/// An array that ends inside a thread's 16 bytes is all moved an element at a time, so a warp fills its sectors
/// only if a thread's elements are a warp apart. That pays unless neighbours share many loads.
bool is_better_apart(const kernel::Kernel& kernel, const Shape& shape, int element_bytes);

/// A thread's elements along the last axis and one other, which share their loads.
struct Block {
  int64_t rows;
  int64_t columns;
  int64_t apart = 1;  ///< The columns are this far apart, with those of the neighbouring threads between them.
  int row_axis = -1;  ///< If the rows are not those of the second last axis.
  bool spans_channels =
      false;  ///< It takes all of a short last axis too, and its columns are those of the one before.
};

/// A block, if a kernel written by `plan_elements` would gain by one: a matrix product, a stencil or a transpose.
/// A `compact` one keeps to the last two axes.
std::optional<Block> better_block(const kernel::Kernel& kernel, const kernel::Sequence& sequence,
                                  const Shape& shape, int element_bytes, bool compact);

/// A smaller block, if this one would leave too few threads to fill the device.
Block shrink_to_fill(Block block, const Shape& shape, int element_bytes, const Machine& machine);

PointwisePlan plan_blocks(const Shape& shape, Block wanted);

/// An element a thread, as in the kernel `elements`, but with an axis for each digit that its sums cut their own
/// into. That undoes a reshape of a product. Nothing if they cut none.
std::optional<PointwisePlan> plan_digits(const kernel::Kernel& elements);

}  // namespace faltung
