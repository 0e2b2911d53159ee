// Gives a kernel of matrix products its tiles.
#pragma once

#include "ir/kernel.h"
#include "passes/options.h"

namespace faltung {

/// `kernel` has only stores, and a line for each element. In the result a line is a tile, and each Sum a Product.
/// Nothing unless all its Sums are matrix products with the same rows and columns.
std::optional<kernel::Kernel> tile_products(const kernel::Kernel& kernel, const kernel::Sequence& sequence,
                                            const Options& options);

}  // namespace faltung
