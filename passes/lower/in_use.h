// The tests that keep a kernel within the extents of a run.
#pragma once

#include "ir/kernel.h"
#include "passes/lower/index_code.h"

namespace faltung {

/// Holds for the elements that a tensor has in this run.
Guard in_use(const kernel::Tensor& tensor, const Indices& at);

/// Whether any of the `block` of lines from `first` on may store an element that the run needs. The constant true
/// for a program without extents.
scalar::Scalar any_needed(const kernel::Kernel& kernel, const kernel::Sequence& sequence, const Indices& first,
                          const Shape& block, IndexCode& indices);

}  // namespace faltung
