// How large values can be.
#pragma once

#include "ir/graph.h"

namespace faltung {

/// For each node, whether its values are finite whatever the program is given, as those made from bytes may be.
std::vector<bool> always_finite(const Graph& graph);

}  // namespace faltung
