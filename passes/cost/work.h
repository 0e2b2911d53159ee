// The work of a kernel with a transform, under one schedule.
#pragma once

#include <optional>

#include "passes/cost/roofline.h"
#include "passes/cost/task.h"
#include "passes/cost/weights.h"
#include "passes/options.h"

namespace faltung {

/// What a driver gave each thread of a kernel.
struct Allotment {
  int64_t registers = 0;
  int64_t spilled_bytes = 0;
};

struct Estimate {
  double seconds = 0;
  double resident = 1;  ///< The workgroups that a core holds.
  double spilled = 0;   ///< Words of a thread.
};

/// `schedule` has every part but its neighbours. Without an allotment, the model guesses it.
Estimate estimate(const Task& task, const Pins& schedule, const Options& options, const Weights& weights,
                  std::optional<Allotment> allotment = std::nullopt);

inline double seconds(const Task& task, const Pins& schedule, const Options& options,
                      std::optional<Allotment> allotment = std::nullopt) {
  return estimate(task, schedule, options, weights_for(options.machine), allotment).seconds;
}

/// A quick and rough part of that: one thread's butterflies and exchanges, in one transform.
double thread_instructions(const Task& task, const std::vector<int>& radices, int64_t team);

/// The most values that a thread holds in any stage.
int64_t values_per_thread(const std::vector<int>& radices, int team);

}  // namespace faltung
