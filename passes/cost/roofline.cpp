#include "passes/cost/roofline.h"

#include <cmath>

namespace faltung {

double seconds(const Work& work, const Machine& machine) {
  const double thread_rate =
      machine.instructions_per_second / static_cast<double>(machine.cores * machine.issuing_threads());
  return machine.launch_seconds + std::hypot(work.bytes / machine.bytes_per_second,
                                             work.instructions / machine.instructions_per_second,
                                             work.path / thread_rate);
}

}  // namespace faltung
