// Loads that are clamped, reflected or guarded at the ends of a row, for the many lines that reach neither end.
#pragma once

#include "passes/lower/context.h"

namespace faltung {

/// As `evaluate` for the step's values. Where it pays they have a second, shorter code, which those lines take.
std::vector<std::vector<Number>> evaluate_step(Lowering& lowering, const kernel::Step& step,
                                               const Indices& positions);

}  // namespace faltung
