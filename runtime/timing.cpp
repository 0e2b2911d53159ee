#include "runtime/timing.h"

#include <algorithm>
#include <chrono>
#include <vector>

namespace faltung {
namespace {

constexpr double most_runs = 256;

int runs_to_fill(double batch_ms, double run_ms) {
  return static_cast<int>(std::clamp(batch_ms / std::max(run_ms, 1e-6), 1.0, most_runs));
}

}  // namespace

Timing measure(const std::function<double(int runs)>& batch, const TimingOptions& options) {
  using Clock = std::chrono::steady_clock;
  int runs = runs_to_fill(options.batch_ms, batch(1));  // Some drivers compile now, so this is no warm-up.
  const auto warm = Clock::now() + std::chrono::duration<double, std::milli>(options.warm_up_ms);
  do {
    runs = runs_to_fill(options.batch_ms, batch(runs) / runs);
  } while (Clock::now() < warm);

  std::vector<double> times(std::max(options.batches, 1));
  for (double& time : times) time = batch(runs) / runs;
  std::ranges::sort(times);
  const double median = (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
  return {.median_ms = median, .min_ms = times.front(), .max_ms = times.back()};
}

}  // namespace faltung
