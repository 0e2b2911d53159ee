// A long transform as two shorter ones.
#pragma once

#include "passes/graph/primes.h"

namespace faltung {

/// `n1` divides the length, and is that of the transform that strides the furthest.
Array four_step(Array x, int axis, bool inverse, int64_t n1, const Dft& dft);

/// A line for the plan.
std::string four_step_choice(int64_t n, int64_t n1);

}  // namespace faltung
