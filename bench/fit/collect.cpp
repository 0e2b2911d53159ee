#include "bench/fit/collect.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <future>

#include "api/agreement.h"
#include "api/machine_of.h"
#include "api/measure.h"
#include "base/arithmetic.h"
#include "base/drafts.h"
#include "base/parallel.h"
#include "base/stopwatch.h"
#include "bench/fit/table.h"
#include "compiler/compile.h"
#include "passes/accesses.h"
#include "passes/schedule/schedule.h"
#include "passes/schedule/task_of.h"

namespace faltung::bench {
namespace {

/// The program with another schedule for each of its kernels.
struct Sample {
  size_t plan;
  Options options;
  Compiled compiled;
  std::optional<Executable> executable;  ///< Nothing if it is past a limit.
};

struct Batch {
  std::vector<TimedRow> plans;
  std::vector<Sample> samples;  ///< Each plan's start with the cost model's own.
};

auto find_row(auto& rows, const TimedRow& row) {
  return std::ranges::find_if(rows, [&](const TimedRow& x) {
    return x.program == row.program && x.sizes == row.sizes && x.transforms == row.transforms;
  });
}

/// Takes over the schedules of the kernels that have not changed.
TimedRow with_tasks(TimedRow row, const kernel::Sequence& sequence, const Machine& machine, const Table& known) {
  const auto old = find_row(known.rows, row);
  for (const kernel::Kernel* kernel : tunable_kernels(sequence)) {
    if (longest_transform(*kernel) == nullptr) continue;
    TimedKernel& timed = row.kernels[kernel->place] = {
        signature_of(*kernel, sequence), task_of(*kernel, traffic_before_layout(*kernel, sequence, machine))};
    if (old != known.rows.end() && old->kernels.contains(kernel->place) &&
        old->kernels.at(kernel->place).signature == timed.signature)
      timed.schedules = old->kernels.at(kernel->place).schedules;
  }
  return row;
}

void add_samples(Batch& batch, const Plan& plan, const Options& options, size_t count) {
  const size_t first = batch.samples.size() + 1;
  batch.samples.resize(first + count, {batch.plans.size() - 1, options});
  for (const auto& [place, timed] : batch.plans.back().kernels) {
    std::vector<Pins> known;
    known.reserve(timed.schedules.size());
    for (const TimedSchedule& x : timed.schedules) known.push_back(x.schedule);
    const std::vector<Pins> others =
        alternatives(*tunable_kernels(*plan.sequence).at(place), *plan.sequence, options, count, known);
    for (size_t i = 0; i < std::min(count, others.size()); ++i)
      batch.samples[first + i].options.tuning.kernels[place] = others[i];
  }
}

Batch prepare(const Row& row, const Device& device, const Collection& collection, const Table& known) {
  const Graph graph = dsl::elaborate(dsl::parse(source_of(row)), {.sizes = row.sizes});
  size_t hash = 0;
  for (const auto& [name, size] : row.sizes) hash = hash_combine(hash, size);
  // Most rows are drawn, so this is a fifth of them all.
  const bool held_out = row.group == Group::Awkward && (hash >> 32U) % 4 == 0;
  Options options{.limits = device.limits(), .machine = machine_of(device)};
  options.machine.quirks.lacks_waiting = true;  // The kernels of a ring cannot be timed apart.
  Batch batch;
  const auto add_plan = [&](const Shape& transforms, size_t count) {
    if (!transforms.empty()) options.tuning.convolutions[0] = transforms;
    const Plan plan = compile(graph, options).plan;
    batch.plans.push_back(with_tasks({row.name, row.program, row.sizes, transforms, held_out}, *plan.sequence,
                                     options.machine, known));
    add_samples(batch, plan, options, count);
  };
  const std::vector<ConvolutionSite> sites = compile(graph, options).plan.convolutions;
  add_plan(sites.empty() ? Shape() : sites[0].sizes, collection.samples);
  for (size_t i = 0; !sites.empty() && i < std::min(sites[0].rivals.size(), collection.rivals); ++i) {
    if (!sites[0].rivals[i].empty()) add_plan(sites[0].rivals[i], collection.samples / 4);
  }
  parallel_for(std::ssize(batch.samples), [&](int64_t i) {
    Sample& sample = batch.samples[i];
    try {
      sample.compiled = compile(graph, sample.options);
      sample.executable.emplace(device, sample.compiled.program);
    } catch (const Error&) {
      if (i == 0) throw;
    }
  });
  return batch;
}

/// By place. The dispatches of one kernel count together.
std::map<int, KernelTiming> times_of(Runner& runner, const Plan& plan, const TimingOptions& timing) {
  std::map<int, KernelTiming> times;
  for (const KernelTiming& dispatch : time_kernels(runner, plan, timing)) {
    const auto [entry, fresh] = times.try_emplace(plan.sequence->kernels[dispatch.plan.kernel].place, dispatch);
    if (!fresh) entry->second.ms += dispatch.ms;
  }
  return times;
}

/// Columns that fill less than a sector of a temporary slow the rows beside them, through no fault of those.
bool has_narrow_columns(const TimedRow& row, const kernel::Sequence& sequence, const Machine& machine) {
  return std::ranges::any_of(row.kernels, [&](const auto& entry) {
    const Streams& streams = entry.second.task.streams;
    return streams.bricked > 0 &&
           tunable_kernels(sequence).at(entry.first)->schedule.abreast * streams.element_bytes <
               machine.sector_bytes;
  });
}

void add_times(TimedRow& row, const Sample& sample, const std::map<int, KernelTiming>& times) {
  const kernel::Sequence& sequence = *sample.compiled.plan.sequence;
  const bool narrow = has_narrow_columns(row, sequence, sample.options.machine);
  for (auto& [place, known] : row.kernels) {
    Pins schedule = whole_schedule(*tunable_kernels(sequence).at(place));
    schedule.neighbours = 0;
    if (known.find(schedule) != nullptr || (narrow && known.task.streams.gap == 0 && schedule.abreast == 1))
      continue;
    const auto& [plan, statistics, ms] = times.at(place);
    known.schedules.push_back(
        {schedule, statistics.registers.value_or(-1), statistics.local_bytes.value_or(-1), 1000 * ms});
  }
}

/// A card slows down while it waits, and takes about as long to recover.
void time_batch(Batch& batch, TimingOptions timing, const Stopwatch& idle) {
  Runner lender(*batch.samples[0].executable);
  give_random_data(lender);
  lender.time({.warm_up_ms = std::min(timing.warm_up_ms, idle.elapsed_ms() / 2),
               .batch_ms = timing.batch_ms,
               .batches = 1});
  timing.warm_up_ms /= 300;
  for (const Sample& sample : batch.samples) {
    if (!sample.executable) continue;
    Runner runner(*sample.executable, &lender);
    add_times(batch.plans[sample.plan], sample, times_of(runner, sample.compiled.plan, timing));
  }
}

/// Returns the number of its schedules.
size_t add_row(Table& table, TimedRow row) {
  size_t count = 0;
  std::erase_if(row.kernels, [](const auto& entry) { return entry.second.schedules.empty(); });
  for (const auto& [place, kernel] : row.kernels) count += kernel.schedules.size();
  const auto old = find_row(table.rows, row);
  if (count > 0) (old == table.rows.end() ? table.rows.emplace_back() : *old) = std::move(row);
  return count;
}

}  // namespace

void collect(const std::vector<Row>& rows, const Device& device, const Collection& collection,
             const std::filesystem::path& file, std::ostream& report) {
  constexpr size_t rows_ahead = 6;  // The driver compiles those while this one is timed.
  std::ifstream text(file);
  const Table known = read_table(text);
  if (!known.rows.empty() && (known.device.name != device.info().name || known.device.backend != device.backend()))
    throw Error(Fault::Usage, fmt::format("{} has the timings of another device or back end", file.string()));
  Table table{{device.info().name, device.backend(), device.limits().shared_bytes, machine_of(device).cores},
              known.rows};
  std::deque<std::future<Batch>> coming;
  for (size_t i = 0; i < rows.size(); ++i, coming.pop_front()) {
    for (size_t next = i + coming.size(); next < std::min(rows.size(), i + rows_ahead); ++next)
      coming.push_back(
          std::async(std::launch::async, [&, next] { return prepare(rows[next], device, collection, known); }));
    const Stopwatch idle;
    Batch batch = coming.front().get();
    time_batch(batch, collection.timing, idle);
    size_t count = 0;
    for (TimedRow& plan : batch.plans) count += add_row(table, std::move(plan));
    Drafts drafts;
    drafts.write(file, {to_text(table)});
    drafts.commit();
    report << rows[i].name << ": " << count << " schedules\n" << std::flush;
  }
}

}  // namespace faltung::bench
