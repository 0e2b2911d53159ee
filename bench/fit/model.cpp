// The cost model over a table of timings, for fit.py to call with weights of its own.
#include <fstream>

#include "bench/fit/table.h"
#include "faltung/visibility.h"
#include "passes/cost/work.h"

namespace faltung::bench {
namespace {

/// As fit.py reads it.
struct Comparison {
  double kernel, held_out, named, true_seconds;
  Estimate guessed;
  Estimate told;  ///< Of the registers that the driver allotted, where it said.
};

Comparison compare(const Task& task, const TimedSchedule& timed, const Options& options, const Weights& weights) {
  const auto allotment = timed.registers < 0
                             ? std::nullopt
                             : std::optional<Allotment>({timed.registers, std::max<int64_t>(timed.local_bytes, 0)});
  return {.true_seconds = 1e-6 * timed.microseconds,
          .guessed = estimate(task, timed.schedule, options, weights),
          .told = estimate(task, timed.schedule, options, weights, allotment)};
}

}  // namespace

/// The table lives as long as the process.
extern "C" FALTUNG_API const Table* open_table(const char* path) {
  std::ifstream text(path);
  return new Table(read_table(text));
}

/// Returns the number of schedules, and fills `comparisons` unless it is null.
extern "C" FALTUNG_API int compare_table(const Table* table, const Weights* weights, Comparison* comparisons) {
  const Options options = table->device.options();
  int count = 0, kernels = 0;
  for (const TimedRow& row : table->rows) {
    for (const auto& [place, kernel] : row.kernels) {
      for (const TimedSchedule& timed : kernel.schedules) {
        if (comparisons != nullptr) {
          comparisons[count] = compare(kernel.task, timed, options, *weights);
          comparisons[count].kernel = kernels;
          comparisons[count].named = row.name.starts_with("odd-") ? 0 : 1;
          comparisons[count].held_out = row.held_out ? 1 : 0;
        }
        ++count;
      }
      ++kernels;
    }
  }
  return count;
}

}  // namespace faltung::bench
