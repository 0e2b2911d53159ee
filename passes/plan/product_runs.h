// A reduction of the results of a matrix product starts in the tiles that make them.
#pragma once

#include "ir/array.h"
#include "passes/options.h"

namespace faltung {

/// The terms of a reduction, and the runs of them that one tile makes.
struct ProductRuns {
  Array terms;  ///< All that they are made from is in memory, but for the product.
  int axis;
  int64_t length;
};

/// Nothing unless only maps and views lie between a product and the reduction, and it pays not to store the terms.
std::optional<ProductRuns> find_product_runs(Array reduction, const Options& options);

}  // namespace faltung
