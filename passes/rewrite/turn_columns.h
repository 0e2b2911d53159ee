// Transforms of columns as transforms of rows, between transposing copies.
#pragma once

#include <map>

#include "ir/graph.h"

namespace faltung {

/// The work around transforms that all run one way through their arrays.
struct Columns {
  std::map<NodeId, int> axes;  ///< By node, the axis that the lines run along.
  /// Of those nodes, the inputs that the lines run across, and the results that are wanted so.
  std::vector<NodeId> inputs, results;
};

/// `nodes` (ascending) are some transforms and all the work around them. Nothing if they are along several axes.
std::optional<Columns> find_columns(const Graph& graph, const std::vector<NodeId>& nodes);

/// Stores each input and each result with its axis last, and does the work between them so too.
Graph turn_columns(const Graph& graph, const std::vector<Columns>& all);

}  // namespace faltung
