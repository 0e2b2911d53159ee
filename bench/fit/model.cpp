// The cost model over a table of timings, for fit.py to call with weights of its own.
#include <cmath>
#include <fstream>

#include "bench/fit/table.h"
#include "faltung/visibility.h"
#include "passes/cost/candidates.h"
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

bool is_named(const TimedRow& row) { return !row.name.starts_with("odd-"); }

/// Of the schedule that the planner would take, or NaN if that was never timed.
double seconds_of_pick(const TimedKernel& kernel, const Options& options, const Weights& weights) {
  const Pins pins{.abreast = kernel.task.streams.gap > 0 ? 0 : kernel.schedules[0].schedule.abreast};
  const Candidate pick = candidates(kernel.task, options, pins, usual_breadth, weights)[0];
  for (const TimedSchedule& timed : kernel.schedules) {
    Pins same = timed.schedule;
    same.shared_bytes = pick.schedule.shared_bytes;  // Room to spare changes nothing.
    if (same == pick.schedule && estimate(kernel.task, timed.schedule, options, weights).seconds == pick.seconds)
      return 1e-6 * timed.microseconds;
  }
  return NAN;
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
          comparisons[count].named = is_named(row) ? 1 : 0;
          comparisons[count].held_out = row.held_out ? 1 : 0;
        }
        ++count;
      }
      ++kernels;
    }
  }
  return count;
}

/// Fills in `seconds_of_pick` by kernel, for those that are `wanted`.
extern "C" FALTUNG_API void time_picks(const Table* table, const Weights* weights, const bool* wanted,
                                       double* seconds) {
  const Options options = table->device.options();
  int number = 0;
  for (const TimedRow& row : table->rows) {
    for (const auto& [place, kernel] : row.kernels) {
      if (wanted[number]) seconds[number] = seconds_of_pick(kernel, options, *weights);
      ++number;
    }
  }
}

}  // namespace faltung::bench
