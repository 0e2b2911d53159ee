// Long sums whose terms are many more than the values that they are made from.
#pragma once

#include "ir/array.h"
#include "passes/cost/product_tile.h"

namespace faltung {

/// By node: the most elements that its formula reads of one array. A node that is no formula reads itself.
std::vector<int64_t> largest_sources(const Graph& graph);

/// Nothing unless the sum is of the product of two factors, each of which is the same for several results.
std::optional<ProductProblem> as_matrix_product(const Graph& graph, const Node& sum);

/// By node: whether it only serves the terms of serial sums, is larger than what it is made from, and would not
/// stay in the cache that they would read it from. A thread then computes it once for its whole block of results,
/// which beats memory.
std::vector<bool> recomputed_in_sums(const Graph& graph, const Machine& machine);

}  // namespace faltung
