// Writes random well-typed programs.
#pragma once

#include "tests/device/harness.h"

namespace faltung::verification {

/// The program is fit for `run_trial`: each step has a gain near 1, and only exact values meet a discontinuity.
std::string generate_program(Random& random, bool may_use_f64);
/// The same for transforms and convolutions over all the last axes of an array.
std::string generate_volume(Random& random, bool may_use_f64);

/// The same for many lines that are combined after their transforms, and for batches of planes.
std::string generate_batch(Random& random, bool may_use_f64);

}  // namespace faltung::verification
