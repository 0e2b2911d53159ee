// The one cost. Every choice between schedules, and between algorithms, compares these seconds.
#pragma once

#include "passes/cost/weights.h"

namespace faltung {

/// What one kernel asks of the whole device.
struct Work {
  double bytes = 0;         ///< To and from memory.
  double instructions = 0;  ///< Of all threads together. `function_cost` has those of the pointwise functions.
  /// The instructions that one thread could have issued while it, and those that follow in its place, wait for
  /// memory or for their own results. This decides when too few threads run.
  double path = 0;
};

/// With its launch.
double seconds(const Work& work, const Machine& machine, const Weights& weights, double sharpness);
inline double seconds(const Work& work, const Machine& machine) {
  return seconds(work, machine, weights_for(machine), weights_for(machine).caution);
}

/// Whether a kernel that moves so many bytes takes only a few times its launch.
inline bool is_brief(int64_t bytes, const Machine& machine) {
  return seconds({.bytes = static_cast<double>(bytes)}, machine) <= 3 * seconds({}, machine);
}

}  // namespace faltung
