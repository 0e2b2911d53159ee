// A kernel that runs at memory's speed by itself has registers and instructions to spare. As a phase of a ring it
// has neither: its workgroups also wait for their turn, which only many
// threads on a core can hide.
#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "passes/costs.h"
#include "passes/schedule/pins.h"
#include "passes/schedule/schedule.h"
#include "passes/schedule/schedule_passes.h"
#include "passes/schedule/task_of.h"

namespace faltung {
namespace {

using namespace kernel;

double spilled(const Kernel& kernel, const Sequence& sequence, const Options& options) {
  const Task task = task_of(kernel, study_traffic(kernel, sequence, options.machine));
  return estimate(task, whole_schedule(kernel), options, weights_for(options.machine)).spilled;
}

/// What a ring tries for its phases.
struct Budget {
  int64_t registers;
  /// A line whose length is a power of two takes the team whose fragments fill half of those. The model cannot tell
  /// teams apart where memory sets the pace, as it does for the kernel by itself.
  bool fills_half;
};

/// A team grows until its fragments leave over a third of the registers free. A ring's spare threads need a team of
/// more than one.
Schedule lean_schedule(Kernel kernel, Budget budget, const Sequence& sequence, const Options& lean) {
  Pins pins = pins_for(kernel, lean.tuning);
  const bool is_tuned = pins.team > 0;
  const Task task = task_of(kernel, study_traffic(kernel, sequence, lean.machine));
  const auto registers = static_cast<double>(budget.registers);
  const auto values = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(registers / 2 / task.live_words)));
  if (budget.fills_half && !is_tuned && std::has_single_bit(static_cast<uint64_t>(task.length)) && values > 0)
    pins.team = static_cast<int>(std::min(task.length / values, lean.limits.threads));
  for (;; pins.team = 2 * kernel.schedule.team) {
    kernel.schedule = choose_schedule(kernel, sequence, lean, pins);
    const int team = kernel.schedule.team;
    const bool fits =
        team > 1 && 8 * task.live_words * static_cast<double>(ceil_div(task.length, team)) <= 5 * registers;
    if (fits || is_tuned || team < pins.team || 2 * team > std::min(task.length, lean.limits.threads))
      return kernel.schedule;
  }
}

/// The lines that give all the phases about the same workgroup, which is large enough to be worth a ticket. Lines
/// abreast come in powers of two, to fill sectors, and rows make up the same threads.
std::vector<int> lines_to_match(const std::vector<Kernel>& phases, const Sequence& sequence,
                                const Options& options) {
  const Machine& machine = options.machine;
  const int64_t wanted =
      std::min(std::max(machine.registers / (machine.thread_registers + 1), machine.lanes), options.limits.threads);
  const auto abreast = [&](const Schedule& schedule) {
    auto count =
        std::max<int64_t>(schedule.abreast, static_cast<int64_t>(std::bit_floor<uint64_t>(wanted / schedule.team)));
    // A workgroup that is alone on its core leaves it idle while it waits.
    while (count > 2 && count * schedule.team > 2 * wanted) count /= 2;
    return count;
  };
  int64_t threads = 0;
  for (const Kernel& phase : phases) {
    const Schedule& schedule = phase.schedule;
    threads = std::max(threads, schedule.team * (schedule.abreast > 1 ? abreast(schedule) : 1));
  }
  threads = std::min(round_up(2 * threads > wanted ? threads : wanted, machine.lanes), options.limits.threads);
  std::vector<int> lines;
  for (const Kernel& phase : phases) {
    const Schedule& schedule = phase.schedule;
    const int64_t count = schedule.abreast > 1 ? abreast(schedule) : threads / schedule.team;
    lines.push_back(static_cast<int>(std::min(count, study_traffic(phase, sequence, machine).near_lines)));
  }
  return lines;
}

/// Nothing unless every phase keeps to so many registers, give or take the few that the model cannot tell.
std::optional<std::vector<Kernel>> phases_within(Budget budget, const Ring& ring, const Sequence& sequence,
                                                 const Options& options) {
  const Machine& machine = options.machine;
  Options lean = options;
  lean.machine.thread_registers = budget.registers;
  std::vector<Kernel> phases;
  for (const int number : ring.kernels) {
    Kernel& phase = phases.emplace_back(sequence.kernels[number]);
    phase.schedule = lean_schedule(phase, budget, sequence, lean);
  }
  const std::vector<int> lines = lines_to_match(phases, sequence, options);
  for (size_t i = 0; i < phases.size(); ++i) {
    Kernel& phase = phases[i];
    Pins pins = pins_for(phase, options.tuning);
    if (pins.team == 0 && pins.lines == 0 && pins.abreast == 0) {
      pins.team = phase.schedule.team;
      pins.lines = lines[i];
      pins.abreast = phase.schedule.abreast > 1 ? lines[i] : 1;
    }
    // A workgroup's part of the shared memory tells the driver how many must fit.
    const int64_t threads = round_up(int64_t{phase.schedule.team} * lines[i], machine.lanes);
    const int64_t resident = std::max<int64_t>(machine.registers / budget.registers / threads, 1);
    if (pins.shared_bytes == 0)
      pins.shared_bytes = std::min(core_shared_bytes(options) / resident, options.limits.shared_bytes);
    phase.schedule = choose_schedule(phase, sequence, lean, pins);
    if (spilled(phase, sequence, lean) >
        spilled(sequence.kernels[ring.kernels[i]], sequence, options) + static_cast<double>(machine.register_step))
      return std::nullopt;
  }
  return phases;
}

int64_t threads_of(const std::vector<Kernel>& phases, const Machine& machine) {
  int64_t threads = 0;
  for (const Kernel& phase : phases) threads = std::max(threads, round_up(phase.schedule.threads(), machine.lanes));
  return threads;
}

/// Whether some phase has so little in its workgroups that a core would have too few bytes on their way.
bool starves(const std::vector<Kernel>& phases, Budget budget, const Sequence& sequence, const Machine& machine) {
  const int64_t resident = std::max<int64_t>(machine.registers / budget.registers / threads_of(phases, machine), 1);
  return std::ranges::any_of(phases, [&](const Kernel& phase) {
    const Task task = task_of(phase, study_traffic(phase, sequence, machine));
    return 8 * resident * phase.schedule.lines() * task.length * task.element_words < machine.registers;
  });
}

/// Where workgroups of so many threads leave some of a core's registers over, one step fewer for each thread may
/// let in another.
std::optional<std::vector<Kernel>> with_one_more_group(int64_t threads, Budget budget, const Ring& ring,
                                                       const Sequence& sequence, const Options& options) {
  const Machine& machine = options.machine;
  const int64_t room = machine.registers / budget.registers, fewer = budget.registers - machine.register_step;
  if (room % threads == 0 || machine.registers_each((room / threads + 1) * threads) < fewer) return std::nullopt;
  const std::optional<std::vector<Kernel>> phases = phases_within({fewer, false}, ring, sequence, options);
  return phases && threads_of(*phases, machine) == threads ? phases : std::nullopt;
}

}  // namespace

void schedule_rings(Sequence& sequence, const Options& options) {
  const int64_t most = options.machine.thread_registers + 1;
  // As the interleaved channels of a long line are.
  const auto takes_items_together = [&](int number) { return sequence.kernels[number].schedule.order[0] == 0; };
  std::erase_if(sequence.rings, [&](const Ring& ring) {
    if (std::ranges::any_of(ring.kernels, takes_items_together)) return true;
    for (const Budget budget : {Budget{most / 4, true}, {most / 4, false}, {most / 2, true}, {most / 2, false}}) {
      std::optional<std::vector<Kernel>> phases = phases_within(budget, ring, sequence, options);
      if (!phases) continue;
      if (starves(*phases, budget, sequence, options.machine)) return true;
      if (auto leaner = with_one_more_group(threads_of(*phases, options.machine), budget, ring, sequence, options))
        phases = std::move(leaner);
      for (size_t i = 0; i < phases->size(); ++i)
        sequence.kernels[ring.kernels[i]].schedule = (*phases)[i].schedule;
      return false;
    }
    return true;
  });
}

}  // namespace faltung
