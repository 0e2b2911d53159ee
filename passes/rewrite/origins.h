// Which line of a transform each element of a value comes from.
#pragma once

#include "ir/graph.h"

namespace faltung {

/// The indices are over the value's coordinates.
struct Origin {
  NodeId transform;
  Indices line;  ///< By axis of the transform's result, with 0 along its own.
  Index position;

  bool line_depends_on(int axis) const;
};

/// By node, for those that only views and maps part from a whole transform of their own phase. Of several
/// transforms it is the largest, and then the latest.
std::vector<std::optional<Origin>> origins_of(const Graph& graph);

}  // namespace faltung
