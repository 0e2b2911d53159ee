// How a kernel's lines run through memory.
#pragma once

#include "ir/kernel.h"
#include "ir/machine.h"
#include "passes/cost/task.h"

namespace faltung {

/// A temporary with shorter rows stays in C order.
constexpr int64_t shortest_bricked_row = 32;

struct Traffic {
  std::vector<int> order;    ///< The axes of the lines, from the one with the shortest stride.
  std::vector<int> sharing;  ///< The axes along which lines read the same part of a large array.
  int64_t near_lines = 1;    ///< Along the first of those, and the next if that follows on in a port.
  Streams streams;

  bool across() const { return streams.gap > 0; }
};

Traffic study_traffic(const kernel::Kernel& kernel, const kernel::Sequence& sequence, const Machine& machine);

/// As it was before the temporaries were laid out to suit one schedule. Only that is fair to the others.
Traffic traffic_before_layout(const kernel::Kernel& kernel, const kernel::Sequence& sequence,
                              const Machine& machine);

}  // namespace faltung
