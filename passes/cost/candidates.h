// The one enumerator of schedules for kernels with a transform.
#pragma once

#include "passes/cost/task.h"
#include "passes/cost/weights.h"
#include "passes/options.h"

namespace faltung {

struct Candidate {
  Pins schedule;  ///< Whole, but for its neighbours.
  double seconds = 0;
};

/// Legal schedules that keep to the pins, the quickest first. A greater `breadth` takes longer, and finds more.
std::vector<Candidate> candidates(const Task& task, const Options& options, const Pins& pins, size_t breadth,
                                  const Weights& weights);
inline std::vector<Candidate> candidates(const Task& task, const Options& options, const Pins& pins,
                                         size_t breadth) {
  return candidates(task, options, pins, breadth, weights_for(options.machine));
}

/// That of a kernel that runs.
constexpr size_t usual_breadth = 3;

/// The best few to time. They differ from each other, and from those that are `known`, in as many parts as may be.
std::vector<Pins> shortlist(const Task& task, const Options& options, const Pins& pins, std::vector<Pins> known,
                            size_t count);

/// Whether a transform of a plane, or of a part of a pruned line, allows its radices in this order.
bool suits(const std::vector<int>& radices, const Task& task);

}  // namespace faltung
