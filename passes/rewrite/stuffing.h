// Finds the zeros that a change of rate puts between samples.
#pragma once

#include "passes/rewrite/lattices.h"

namespace faltung {

/// A lattice along the axis outside which x is zero. Its step is at least 1.
Lattice nonzero_lattice(Array x, int axis);

/// A scatter onto zeros at evenly spaced places, as a view. Any other node stays.
Array scatter_as_view(Array x);

}  // namespace faltung
