// Each kernel is scheduled by itself. Then the kernels on the two sides of a temporary agree on who fills its
// sectors.
#include <cmath>
#include <set>

#include "passes/accesses.h"
#include "passes/cost/candidates.h"
#include "passes/schedule/schedule.h"
#include "passes/schedule/schedule_passes.h"
#include "passes/schedule/task_of.h"
#include "passes/schedule/walks.h"

namespace faltung {
namespace {

using namespace kernel;

/// Under its best schedule with so many lines abreast.
double seconds_abreast(const Kernel& kernel, const Sequence& sequence, const Options& options, int abreast) {
  const Task task = task_of(kernel, study_traffic(kernel, sequence, options.machine));
  const Candidate best = candidates(task, options, {.abreast = abreast}, 1)[0];
  return best.schedule.abreast == abreast ? best.seconds : INFINITY;
}

bool is_tuned(const Kernel& kernel, const Options& options) {
  const Pins pins = pins_for(kernel, options.tuning);
  return pins.lines > 0 || pins.abreast > 0 || pins.team > 0;
}

/// Where a column kernel has half a sector abreast, the kernel beside it has to take two rows. If that has no rows,
/// or if it is quicker, the columns fill the sector instead.
void share_sectors(Kernel& columns, Kernel* rows, const Sequence& sequence, const Options& options) {
  const auto seconds = [&](int column_count, int row_count) {
    return seconds_abreast(columns, sequence, options, column_count) +
           (rows != nullptr ? seconds_abreast(*rows, sequence, options, row_count) : 0);
  };
  const double halves = rows != nullptr ? seconds(columns.schedule.abreast, 2) : INFINITY;
  const bool widens = seconds(2 * columns.schedule.abreast, 1) < halves && !is_tuned(columns, options);
  if (!widens && (std::isinf(halves) || is_tuned(*rows, options) || rows->schedule.abreast > 1)) return;
  Kernel& kernel = widens ? columns : *rows;
  Pins pins = pins_for(kernel, options.tuning);
  pins.abreast = 2 * kernel.schedule.abreast;
  kernel.schedule = choose_schedule(kernel, sequence, options, pins);
}

void fill_sectors(Sequence& sequence, const Options& options) {
  const std::vector<Usage> usage = study_usage(sequence);
  for (int id = 0; id < std::ssize(usage); ++id) {
    const Usage& use = usage[id];
    if (sequence.tensors[id].role != Role::Scratch || !use.writer || !use.reader) continue;
    for (const auto& [column, row] : {std::pair(*use.writer, *use.reader), std::pair(*use.reader, *use.writer)}) {
      Kernel &columns = sequence.kernels[column.kernel], &rows = sequence.kernels[row.kernel];
      const int64_t abreast = columns.schedule.abreast == column.abreast ? column.abreast : 0;
      const bool half =
          abreast > 1 && 2 * abreast * bytes_of(sequence.tensors[id].storage) == options.machine.sector_bytes;
      const bool crossed = row.along == column.across && row.across == column.along && row.abreast == 1;
      if (half && longest_transform(columns) != nullptr)
        share_sectors(columns, crossed && longest_transform(rows) != nullptr ? &rows : nullptr, sequence, options);
    }
  }
}

}  // namespace

void schedule_kernels(Sequence& sequence, const Options& options) {
  int place = 0;
  for (const int number : kernels_in(sequence.run)) sequence.kernels[number].place = place++;
  for (Kernel& kernel : sequence.kernels)
    kernel.schedule = choose_schedule(kernel, sequence, options, pins_for(kernel, options.tuning));
  schedule_rings(sequence, options);
  if (!options.savings.c_order) fill_sectors(sequence, options);
}

void follow_layouts(Sequence& sequence, const Options& options) {
  std::set<int> stale;
  for (const Usage& use : study_usage(sequence)) {
    if (use.writer && use.reader && use.reader->blocked) stale.insert({use.writer->kernel, use.reader->kernel});
  }
  for (int number = 0; number < std::ssize(sequence.kernels); ++number) {
    Kernel& kernel = sequence.kernels[number];
    const Schedule& schedule = kernel.schedule;
    if (schedule.radices.empty() || (stale.contains(number) && schedule.abreast == 1 && schedule.team > 1))
      kernel.schedule = choose_schedule(kernel, sequence, options, pins_for(kernel, options.tuning));
  }
}

}  // namespace faltung
