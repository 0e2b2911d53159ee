// The method behind every time that we report.
#pragma once

#include <functional>

namespace faltung {

struct TimingOptions {
  /// After a pause a GPU runs up to four times slower for some hundreds of milliseconds.
  double warm_up_ms = 700;
  double batch_ms = 8;  ///< A batch has as many runs as fill about this long.
  int batches = 9;
};

/// Milliseconds for one run.
struct Timing {
  double median_ms = 0;
  double min_ms = 0;
  double max_ms = 0;
};

/// Warms up, then times batches. `batch(runs)` runs that often back to back and returns the device's milliseconds.
Timing measure(const std::function<double(int runs)>& batch, const TimingOptions& options = {});

}  // namespace faltung
