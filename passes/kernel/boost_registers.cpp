// A tile lives in registers, and shared memory only has to carry it between threads. It can do that a part at a
// time: real parts and then imaginary ones, and half a line and then the other half.
#include <algorithm>

#include "passes/costs.h"
#include "passes/kernel/kernel_passes.h"
#include "passes/kernel/schedule.h"

namespace faltung {
namespace {

using namespace kernel;

/// With this much in its tiles a multiprocessor keeps memory busy. More only scatters the accesses.
constexpr int64_t streaming_words = 20480;

void boost(Kernel& kernel, const Limits& limits, const Preference& preference) {
  Schedule& schedule = kernel.schedule;
  int64_t length = schedule.team;
  int width = 1;
  for (const kernel::Step& step : kernel.steps) {
    if (!step.as<Transform>()) continue;
    length = std::max(length, step.extent);
    width = std::max(width, element_bytes(kernel.expressions[step.values[0]].type) / 4);
  }
  const int64_t elements = length * schedule.lines();
  const bool busy = is_busy(kernel);
  const int64_t useful =
      busy || schedule.abreast > 2 ? 16 : std::max<int64_t>(2, streaming_words / (elements * live_words(kernel)));
  const int64_t resident =
      std::clamp<int64_t>(fitting_groups(kernel, schedule.lines()), 1, std::min<int64_t>(useful, 16));
  // Under Vulkan, NVIDIA's multiprocessors have no more shared memory for all their workgroups than one may
  // declare. The driver knows it, and spends on fewer workgroups the registers that more would have shared.
  const int64_t wanted = preference.shared_bytes > 0 ? preference.shared_bytes
                                                     : std::max<int64_t>(limits.shared_bytes / resident, 4400);
  schedule.shared_words = std::min(wanted, limits.shared_bytes) / 4;
  const int64_t padded = elements + elements / 16;
  // Whole elements take fewer instructions and a few more registers, which could cost one of two workgroups its
  // place.
  int64_t most_stretches = busy && resident > 2 ? 4 : busy && resident > 1 && reads_tile_twice(kernel) ? 3 : 1;
  // An odd length goes in thirds even a word at a time.
  if (length % 2 != 0 && padded > schedule.shared_words) most_stretches = std::max<int64_t>(most_stretches, 3);
  while (width > 1 && padded * width > most_stretches * schedule.shared_words) width /= 2;
  schedule.shared_width = preference.shared_width > 0 ? preference.shared_width : width;
}

}  // namespace

void boost_registers(Pipeline& pipeline, const Options& options) {
  const std::vector<Preference> preferred = preferences(pipeline, options.tuning);
  for (size_t i = 0; i < pipeline.kernels.size(); ++i) boost(pipeline.kernels[i], options.limits, preferred[i]);
}

}  // namespace faltung
