// From a graph to scalar code.
#pragma once

#include "passes/lower/lower.h"

namespace faltung {

/// Runs every pass in order. Throws an Error for a program that the limits cannot hold.
Lowered run_passes(const Graph& graph, const Options& options);

}  // namespace faltung
