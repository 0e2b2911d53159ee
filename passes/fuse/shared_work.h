// Finds the elements of a kernel without fragments that have work in common, so that one thread can do them.
#pragma once

#include "passes/fuse/pointwise.h"

namespace faltung {

/// `kernel` has a line for each element. There is a block if its sums have terms that take more than a product, or
/// if it reads its coefficients by a phase that repeats along the last axis, as a change of rate does.
std::optional<Block> block_for_shared_work(const kernel::Kernel& kernel, int element_bytes, const Machine& machine);

}  // namespace faltung
