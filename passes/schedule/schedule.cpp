#include "passes/schedule/schedule.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/arithmetic.h"
#include "passes/accesses.h"
#include "passes/cost/candidates.h"
#include "passes/costs.h"
#include "passes/schedule/task_of.h"

namespace faltung {
namespace {

using namespace kernel;

/// So many lines fill a core even with small teams.
constexpr int64_t many_lines_per_core = 256;

int64_t longest_step(const Kernel& kernel) {
  return std::ranges::max(kernel.steps, {}, &kernel::Step::extent).extent;
}

/// What is carried is touched once a trip, so it costs next to nothing to spill.
int64_t harmful_spill(Allotment allotment, const Kernel& kernel) {
  return std::max<int64_t>(allotment.spilled_bytes - 4 * carried_words(kernel) / kernel.schedule.team, 0);
}

class Scheduler {
 public:
  Scheduler(const Kernel& kernel, const Sequence& sequence, const Options& options, const Pins& pins)
      : kernel_(kernel),
        options_(options),
        limits_(options.limits),
        machine_(options.machine),
        pins_(pins),
        traffic_(study_traffic(kernel, sequence, machine_)),
        transform_(longest_transform(kernel)) {}

  Schedule run() const {
    Schedule schedule = transform_ != nullptr ? with_transforms() : without_transforms();
    schedule.order = traffic_.order;
    schedule.grid = order_groups(schedule);
    return schedule;
  }

 private:
  Schedule with_transforms() const {
    const Task task = task_of(kernel_, traffic_);
    Pins pins = pins_;
    if (!suits(pins.radices, task) || length_of(pins.radices) != task.length) pins.radices.clear();
    const Pins best = candidates(task, options_, pins, kernel_.place >= 0 ? usual_breadth : 1)[0].schedule;
    Schedule schedule{.team = best.team,
                      .radices = radices_by_step(task, best),
                      .block = fill_block(best.lines),
                      .shared_width = best.shared_width,
                      .shared_words = best.shared_bytes / 4,
                      .preloads_twiddles = best.preload == Preload::Twiddles || best.preload == Preload::Both,
                      .preloads_operands = best.preload == Preload::Operands || best.preload == Preload::Both};
    schedule.abreast = best.abreast == best.lines ? schedule.lines() : std::gcd(best.abreast, schedule.lines());
    return schedule;
  }

  /// An inverse takes the radices of the transform before it backwards, and so starts in the layout that one ends
  /// in.
  std::vector<std::vector<int>> radices_by_step(const Task& task, const Pins& best) const {
    std::vector<std::vector<int>> all(kernel_.steps.size());
    Pins rest = best;
    rest.radices.clear();
    for (size_t i = 0; i < all.size(); ++i) {
      const kernel::Step& step = kernel_.steps[i];
      if (!step.as<Transform>()) continue;
      const Task own = with_transform(task, step);
      if (const auto source = mirrored_source(step)) {
        all[i].assign(all[*source].rbegin(), all[*source].rend());
      } else {
        all[i] = own == task ? best.radices : candidates(own, options_, rest, 1)[0].schedule.radices;
      }
    }
    return all;
  }

  std::optional<int> mirrored_source(const kernel::Step& step) const {
    const int64_t rows = step.as<Transform>()->rows;
    for (const int id : kernel_.reachable(step.values)) {
      const auto* read = kernel_.expressions[id].as<Read>();
      if (read == nullptr || kernel_.steps[read->step].extent != step.extent) continue;
      const auto* source = kernel_.steps[read->step].as<Transform>();
      if (source != nullptr && (rows == 1 ? source->rows == 1 : source->rows * rows == step.extent))
        return read->step;
    }
    return std::nullopt;
  }

  /// Such a kernel has registers to spare, and any schedule that reads whole cache lines runs at memory's speed.
  Schedule without_transforms() const {
    Schedule schedule{.team = choose_team(), .radices = std::vector<std::vector<int>>(kernel_.steps.size())};
    schedule.block = choose_block(schedule.team);
    const int64_t lines = std::min<int64_t>(pins_.lines, limits_.threads / schedule.team);
    if (lines > 0 && lines != schedule.lines()) schedule.block = fill_block(lines);
    schedule.abreast = traffic_.across() && !walks_in_order() && !stores_whole_lines() ? schedule.lines() : 1;
    if (pins_.abreast > 0) schedule.abreast = std::gcd(pins_.abreast, schedule.lines());
    const int64_t bytes =
        core_shared_bytes(options_) / std::min<int64_t>(resident_groups(schedule.threads(), 0, options_), 8);
    schedule.shared_words =
        std::min(pins_.shared_bytes > 0 ? pins_.shared_bytes : std::max(bytes, 4 * least_shared_bytes),
                 limits_.shared_bytes) /
        4;
    schedule.shared_width = std::max(pins_.shared_width, 1);
    return schedule;
  }

  bool has_fragments() const {
    return std::ranges::any_of(kernel_.steps, [](const kernel::Step& step) { return step.as<Store>() == nullptr; });
  }

  /// Its threads take the elements of an array in turn, however far apart those of one thread are.
  bool walks_in_order() const { return !has_fragments() && kernel_.lines.size() == 1; }

  /// As much goes out along the lines as comes in across them, and a part of a sector costs more to store.
  bool stores_whole_lines() const {
    const Streams& streams = traffic_.streams;
    return has_fragments() &&
           streams.stored_along >= streams.loaded_across + streams.stored_across + streams.bricked;
  }

  int64_t lines_abreast() const {
    if (!traffic_.across()) return 1;
    if (pins_.abreast > 0) return std::min<int64_t>(pins_.abreast, limits_.threads);
    const Streams& streams = traffic_.streams;
    const int64_t fitting = fragments_in_a_workgroup(longest_step(kernel_) * 4, options_);
    const int64_t cache_lines = fitting * streams.element_bytes >= 4 * machine_.cache_line_bytes ? 2 : 1;
    return std::min({ceil_div(cache_lines * machine_.cache_line_bytes, streams.element_bytes), fitting, streams.gap,
                     element_count(kernel_.lines), limits_.threads, machine_.lanes});
  }

  int choose_team() const {
    if (!has_fragments()) return 1;
    if (pins_.team > 0) return static_cast<int>(std::min<int64_t>(pins_.team, limits_.threads));
    const auto held =
        std::ranges::find_if(kernel_.steps, [](const kernel::Step& step) { return step.as<Hold>() != nullptr; });
    if (held != kernel_.steps.end() && held->extent <= short_reduction * plane_team(held->extent))
      return static_cast<int>(std::min(plane_team(held->extent), limits_.threads / lines_abreast()));
    const int64_t wanted = reducing_threads(longest_step(kernel_));
    return static_cast<int>(
        std::min(static_cast<int64_t>(std::bit_ceil<uint64_t>(wanted)), limits_.threads / lines_abreast()));
  }

  /// Along a short row, a thread with only a few terms spends its time at the barriers.
  int64_t reducing_threads(int64_t extent) const {
    if (traffic_.across()) return ceil_div(extent, 32);
    const bool many_rows = element_count(kernel_.lines) >= many_lines_per_core * machine_.round_cores();
    const int64_t least =
        many_rows ? std::clamp(extent / 12, machine_.lanes / 4, machine_.lanes / 2) : machine_.lanes;
    return std::max(ceil_div(extent, 16), std::min(extent / 2, least));
  }

  /// A warp for each scheduler, or fewer if the device would then lack workgroups.
  Shape choose_block(int team) const {
    if (!has_fragments()) return pointwise_block();
    const int64_t spread = element_count(kernel_.lines) * team / (machine_.schedulers * machine_.round_cores());
    const int64_t wanted =
        std::min(std::clamp(spread, machine_.lanes, machine_.issuing_threads()), limits_.threads);
    int64_t lines = std::min(lines_abreast(), limits_.threads / team);
    while (2 * lines * team <= wanted) lines *= 2;
    return fill_block(lines);
  }

  /// Where lines read the same values, as the rows of a matrix product do, a workgroup has a warp on each of
  /// several.
  Shape pointwise_block() const {
    const int64_t threads = std::min(2 * machine_.issuing_threads(), limits_.threads);
    std::vector<int> axes = traffic_.sharing;
    for (const int axis : traffic_.order) {
      if (axis != traffic_.order[0] && lines_overlap(kernel_, axis)) axes.push_back(axis);
    }
    const auto shared = std::ranges::find_if(axes, [&](int axis) { return axis != traffic_.order[0]; });
    if (shared == axes.end() || kernel_.lines[traffic_.order[0]] < machine_.lanes) return fill_block(threads);
    const int64_t extent = kernel_.lines[*shared];
    Shape block = fill_block(machine_.lanes);
    block[*shared] = ceil_div(extent, ceil_div(extent, std::max<int64_t>(threads / machine_.lanes, 1)));
    return block;
  }

  Shape fill_block(int64_t lines) const {
    Shape block(kernel_.lines.size(), 1);
    for (const int axis : traffic_.order) {
      block[axis] = std::clamp<int64_t>(lines, 1, kernel_.lines[axis]);
      lines /= block[axis];
      // Pixels of three channels fill whole sectors only in powers of two.
      if (transform_ != nullptr && traffic_.across() && axis == traffic_.order[0] && block[axis] == 3)
        lines = static_cast<int64_t>(std::bit_floor<uint64_t>(lines));
    }
    return block;
  }

  /// Enough lines across memory to fill its cache lines. Along it they spread the reads of the filter, if they
  /// leave few workgroups idle.
  int64_t neighbours_of(const Schedule& schedule) const {
    const int64_t wanted = ceil_div(machine_.cache_line_bytes / element_bytes(Type::C64), schedule.lines());
    if (traffic_.across()) return wanted;
    const int axis = traffic_.order[0];
    if (transform_ == nullptr || axis == 0) return 1;
    const int64_t groups = ceil_div(kernel_.lines[axis], schedule.block[axis]);
    return std::ranges::max(divisors(groups), {}, [&](int64_t count) { return count <= 2 * wanted ? count : 0; });
  }

  /// Groups that share cache lines run side by side, then those that read the same part of a filter.
  std::vector<GridDigit> order_groups(const Schedule& schedule) const {
    std::vector<GridDigit> grid;
    if (!traffic_.sharing.empty() && traffic_.sharing[0] != traffic_.order[0]) {
      const int64_t neighbours = pins_.neighbours > 0 ? pins_.neighbours : neighbours_of(schedule);
      if (neighbours > 1) grid.push_back({traffic_.order[0], neighbours});
    }
    for (const int axis : traffic_.sharing) grid.push_back({axis, 0});
    for (const int axis : traffic_.order) {
      if (std::ranges::count(traffic_.sharing, axis) == 0) grid.push_back({axis, 0});
    }
    return grid;
  }

  const Kernel& kernel_;
  const Options& options_;
  const Limits& limits_;
  const Machine& machine_;
  const Pins& pins_;
  Traffic traffic_;
  const kernel::Step* transform_;
};

}  // namespace

Schedule choose_schedule(const Kernel& kernel, const Sequence& sequence, const Options& options, const Pins& pins) {
  if (const ProductTile* tile = kernel.product_tile()) {
    return {.team = static_cast<int>(tile->team()),
            .radices = std::vector<std::vector<int>>(kernel.steps.size()),
            .block = {1, 1, 1},
            .order = {2, 1, 0},
            .grid = {{2, 0}, {1, 0}, {0, 0}}};
  }
  if (const Patch* patch = kernel.patch()) {
    Schedule schedule{.team = patch->team,
                      .radices = std::vector<std::vector<int>>(kernel.steps.size()),
                      .block = Shape(kernel.lines.size(), 1)};
    for (int axis = static_cast<int>(kernel.lines.size()) - 1; axis >= 0; --axis) {
      schedule.order.push_back(axis);
      schedule.grid.push_back({axis, 0});
    }
    return schedule;
  }
  return Scheduler(kernel, sequence, options, pins).run();
}

std::vector<Pins> alternatives(const Kernel& kernel, const Sequence& sequence, const Options& options, size_t count,
                               std::vector<Pins> known) {
  const Pins own = whole_schedule(kernel);
  std::vector<Pins> others;
  if (longest_transform(kernel) != nullptr) {
    const Traffic traffic = traffic_before_layout(kernel, sequence, options.machine);
    known.push_back(own);
    // Rows are abreast only to suit the layout of a temporary.
    others =
        shortlist(task_of(kernel, traffic), options, {.abreast = traffic.across() ? 0 : own.abreast}, known, count);
  } else if (kernel.product_tile() == nullptr && kernel.patch() == nullptr) {
    for (const int lines : {own.lines / 2, 2 * own.lines}) others.push_back({.team = own.team, .lines = lines});
  }
  // Only where some workgroups share a filter are they out of memory's order.
  if (!std::ranges::equal(kernel.schedule.grid, kernel.schedule.order, {}, &GridDigit::axis)) {
    for (const int neighbours : {1, 4, 16}) others.emplace_back(own).neighbours = neighbours;
  }
  std::erase_if(others, [&](const Pins& pins) { return !is_legal(pins, kernel, options.limits); });
  return others;
}

double seconds_with(Allotment allotment, const Kernel& kernel, const Sequence& sequence, const Options& options) {
  constexpr double distaste = 1.02;  // Of two that tie, the one that does not spill wins.
  if (longest_transform(kernel) == nullptr) return 0;
  allotment.spilled_bytes = harmful_spill(allotment, kernel);
  const Task task = task_of(kernel, traffic_before_layout(kernel, sequence, options.machine));
  return seconds(task, whole_schedule(kernel), options, allotment) * (allotment.spilled_bytes > 0 ? distaste : 1);
}

// The model has proved too hopeful about this kernel's registers, so it chooses again with some in hand.
std::optional<Pins> second_choice(Allotment allotment, const Kernel& kernel, const Sequence& sequence,
                                  const Options& options) {
  if (longest_transform(kernel) == nullptr) return std::nullopt;
  const Traffic traffic = traffic_before_layout(kernel, sequence, options.machine);
  const Task task = task_of(kernel, traffic);
  const Pins own = whole_schedule(kernel);
  const double worth_compiling = harmful_spill(allotment, kernel) > 0 ? 1 : 1.1;
  const double bar = seconds_with(allotment, kernel, sequence, options) / worth_compiling;
  if (bar < seconds(task, own, options)) return std::nullopt;
  Options wary = options;
  wary.machine.register_factor *= 1.2;
  std::vector<Pins> others = shortlist(task, wary, {.abreast = traffic.across() ? 0 : own.abreast}, {own}, 1);
  // The kernels beside it were scheduled for bricks that fill a sector.
  const int least =
      std::min(own.abreast, static_cast<int>(options.machine.sector_bytes / task.streams.element_bytes));
  if (!others.empty() && others[0].abreast < least) others = shortlist(task, wary, {.abreast = least}, {own}, 1);
  return !others.empty() && seconds(task, others[0], options) < bar ? std::optional(others[0]) : std::nullopt;
}

}  // namespace faltung
