// The phases of a ring as one dispatch.
#pragma once

#include "passes/lower/lower_kernel.h"

namespace faltung {

/// A kernel of a ring, lowered by itself for a dispatch of so many workgroups along its first axis.
struct LoweredPhase {
  LoweredKernel kernel;
  int64_t groups;
};

LoweredPhase join_phases(const kernel::Ring& ring, const std::vector<LoweredPhase>& phases,
                         const kernel::Tensor& counters, const Options& options);

}  // namespace faltung
