// Graphs that are made from a pattern.
#pragma once

#include "dsl/extents/pattern.h"

namespace faltung::dsl {

/// Throws a Misfit unless the pattern, at these extents, is the program as it was elaborated there.
void require_instance(const Pattern& pattern, const Extents& extents, const Elaboration& exact);

/// A graph with the largest shapes, whose last params are the extents. In a run, each of its nodes holds the
/// program's values up to the shape in use, and anything beyond. Throws a Misfit if the pattern has no such graph.
Graph at_capacity(const Pattern& pattern, const std::vector<Parameter>& extents);

}  // namespace faltung::dsl
