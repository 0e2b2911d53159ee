// Compares a compiled program with a plain evaluation of its graph.
#pragma once

#include "tests/device/harness.h"

namespace faltung::verification {

/// The limits, methods and placements, as comments.
std::string describe(const Options& options);

/// Fails unless the evaluator's output `slope` agrees with finite differences of its output `loss` by that input.
void check_slope(Bench& bench, const std::string& text, const std::string& input, uint64_t seed);

/// The program must keep its values near 1 and amplify no rounding error, for it is held to a fixed tolerance.
/// Real inputs lie in [-1.7, 1.7], narrow integers fill their range, and an i32 is in [-3, 40].
/// Also fails if a byte outside the outputs changes, or if a second run gives other bits without atomic sums of
/// floats.
Lowered run_trial(Bench& bench, const std::string& text, Options options, uint64_t seed);

}  // namespace faltung::verification
