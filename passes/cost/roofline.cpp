#include "passes/cost/roofline.h"

#include <algorithm>
#include <cmath>

namespace faltung {
namespace {

/// As the sum if `sharpness` is 1, and ever more like the largest as it grows.
double join(std::initializer_list<double> times, double sharpness) {
  const double largest = std::max(times);
  float sum = 0;  // Searches spend much of their time here.
  for (const double time : times)
    sum += time == largest ? 1 : std::pow(static_cast<float>(time / largest), static_cast<float>(sharpness));
  return largest > 0 ? largest * std::pow(sum, static_cast<float>(1 / sharpness)) : 0;
}

}  // namespace

// A core's work overlaps only in part, but nothing is quicker than memory.
double seconds(const Work& work, const Machine& machine, const Weights& weights, double sharpness) {
  const double memory = work.bytes * machine.byte_cost();
  const double waiting = work.path * static_cast<double>(machine.cores * machine.issuing_threads());
  const double core = join({weights.exposed * memory, work.instructions, waiting}, weights.overlap);
  return weights.launch * machine.launch_seconds +
         join({memory, core}, sharpness) / machine.instructions_per_second;
}

}  // namespace faltung
