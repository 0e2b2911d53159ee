// Writes random programs of the kinds that the algebraic rewrites look for, and near misses of them.
#pragma once

#include "tests/device/generator.h"

namespace faltung::verification {

/// The program is fit for `run_trial`.
Generated generate_textbook(Random& random, bool may_use_f64);

}  // namespace faltung::verification
