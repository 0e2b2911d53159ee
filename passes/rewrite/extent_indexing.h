// What stands in a graph where a view's index or guard follows an extent.
#pragma once

#include "ir/graph.h"

namespace faltung {

/// By node: whether it is a whole number made of extents and coordinates alone, or a Where or a Gather by one. Such
/// a node costs about what a view does.
std::vector<bool> extent_indexing(const Graph& graph);

}  // namespace faltung
