// Writes random well-typed programs.
#pragma once

#include "tests/device/harness.h"

namespace faltung::verification {

/// A program whose output `slope` is the gradient of its output `loss` by an input.
struct Slope {
  std::string text;
  std::string input;
};

struct Generated {
  std::string text;
  std::vector<Slope> slopes;  ///< One for each `grad`.
};

/// The program is fit for `run_trial`: each step has a gain near 1, and only exact values meet a discontinuity.
Generated generate_program(Random& random, bool may_use_f64);
/// The same for transforms and convolutions over all the last axes of an array.
Generated generate_volume(Random& random, bool may_use_f64);

/// The same for many lines that are combined after their transforms, and for batches of planes.
Generated generate_batch(Random& random, bool may_use_f64);
/// The same for chains of stencils on a picture.
Generated generate_stencils(Random& random, bool may_use_f64);
/// The same for nests of loops.
Generated generate_nest(Random& random, bool may_use_f64);

}  // namespace faltung::verification
