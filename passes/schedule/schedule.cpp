#include "passes/schedule/schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "passes/accesses.h"
#include "passes/cost/radices.h"
#include "passes/cost/row_cost.h"
#include "passes/costs.h"
#include "passes/schedule/columns.h"
#include "passes/schedule/demands.h"
#include "passes/schedule/special_rows.h"
#include "passes/schedule/traffic.h"

namespace faltung {
namespace {

using namespace kernel;

constexpr int64_t enough_groups_per_core = 4;
/// So many lines fill a core even with small teams.
constexpr int64_t many_lines_per_core = 256;
/// A workgroup with less work is done before the next can be started.
constexpr int64_t least_group_elements = 128;
/// Five workgroups with fragments of this size can each exchange all of it in one round.
constexpr double unfused_fragment_bytes = 8192;

int64_t longest_step(const Kernel& kernel) {
  return std::ranges::max(kernel.steps, {}, &kernel::Step::extent).extent;
}

int64_t bytes_stored_per_line(const Kernel& kernel, const Sequence& sequence) {
  int64_t bytes = 0;
  for (const kernel::Step& step : kernel.steps) {
    if (const auto* store = step.as<Store>()) bytes += step.extent * stored_bytes(sequence.tensors[store->tensor]);
  }
  return bytes;
}

/// Whether some lines have padding where others do not, as the tiles of overlap-save have.
bool guards_lines(const Kernel& kernel) {
  return std::ranges::any_of(kernel.expressions, [](const Expression& expression) {
    const auto* test = expression.as<Test>();
    return test != nullptr && std::ranges::any_of(test->guard, [](const Condition& condition) {
             return condition.index.depends_on(position_id) && condition.index.variables().size() > 1;
           });
  });
}

class Scheduler {
 public:
  Scheduler(const Kernel& kernel, const Sequence& sequence, const Options& options, const Pins& pins,
            int64_t most_threads)
      : kernel_(kernel),
        options_(options),
        limits_(options.limits),
        machine_(options.machine),
        most_threads_(most_threads),
        pins_(pins),
        traffic_(study_traffic(kernel, sequence, machine_)),
        transform_(longest_transform(kernel)),
        words_(live_words(kernel)),
        stored_bytes_(bytes_stored_per_line(kernel, sequence)),
        unfused_(only_transforms(kernel, sequence)),
        mixed_filter_(is_mixed_filter(kernel, sequence, machine_)),
        long_row_(long_row_of(kernel, sequence, options)) {}

  Schedule run() const {
    Schedule schedule{.team = choose_team(), .order = traffic_.order};
    schedule.radices = choose_radices(schedule.team);
    if (pins_.team == 0 && pairs_butterflies(schedule)) schedule.team /= 2;
    // A stored number of lines may have been for a smaller team than the model now takes.
    const int64_t lines = std::min<int64_t>(pins_.lines, limits_.threads / schedule.team);
    schedule.block = choose_block(schedule.team);
    if (lines > 0 && lines != schedule.lines()) schedule.block = fill_block(lines);
    schedule.abreast = traffic_.across && !walks_in_order() ? schedule.lines() : 1;
    if (pins_.abreast > 0) schedule.abreast = std::gcd(pins_.abreast, schedule.lines());
    schedule.grid = order_groups(schedule);
    return schedule;
  }

  std::optional<ColumnShare> better_share(const Schedule& schedule) const {
    const bool untuned = pins_.abreast == 0 && pins_.lines == 0 && pins_.team == 0;
    if (!untuned || transform_ == nullptr) return std::nullopt;
    return share_columns(kernel_, traffic_, schedule, options_);
  }

 private:
  bool has_fragments() const {
    return std::ranges::any_of(kernel_.steps, [](const kernel::Step& step) { return step.as<Store>() == nullptr; });
  }

  /// Its threads take the elements of an array in turn, however far apart those of one thread are.
  bool walks_in_order() const { return !has_fragments() && kernel_.lines.size() == 1; }

  int64_t fragment_bytes() const {
    return transform_ != nullptr ? transform_->extent * words_ * 4 : longest_step(kernel_) * 4;
  }

  /// A temporary is bricked to suit, so a sector's worth will do. In the caller's layout it pays to fill a cache
  /// line even if then only one workgroup fits a core, and two if several do.
  int64_t lines_abreast() const {
    if (!traffic_.across) return 1;
    if (pins_.abreast > 0) return std::min<int64_t>(pins_.abreast, limits_.threads);
    int64_t fitting = fragments_in_a_workgroup(fragment_bytes(), options_);
    if (reads_fragment_twice(kernel_)) fitting = std::max(fitting / 2, std::min<int64_t>(fitting, 4));
    if (tiles_interleaved_image()) fitting = channels_abreast(traffic_.gap, fitting);
    const int64_t bytes = !traffic_.across_port && transform_ != nullptr ? bricked_bytes(fitting)
                          : fitting * traffic_.element_bytes >= 4 * machine_.cache_line_bytes
                              ? 2 * machine_.cache_line_bytes
                              : machine_.cache_line_bytes;
    return std::min({ceil_div(narrow_to_fill(bytes), traffic_.element_bytes), fitting, traffic_.gap,
                     element_count(kernel_.lines), limits_.threads, machine_.lanes});
  }

  bool tiles_interleaved_image() const {
    return traffic_.gap <= most_channels && transform_ != nullptr && transform_->as<Transform>()->rows > 1 &&
           guards_lines(kernel_);
  }

  /// Few columns are in the device's cache. A second workgroup for most cores is then worth more
  /// than whole cache lines, and a first more than a second sector.
  int64_t narrow_to_fill(int64_t bytes) const {
    if (transform_ == nullptr) return bytes;
    const int64_t most = machine_.round_cores() * 3 / 4;
    const int64_t all_bytes = element_count(kernel_.lines) * traffic_.element_bytes;
    while (bytes > machine_.sector_bytes &&
           all_bytes / bytes < (bytes > 2 * machine_.sector_bytes ? 2 * most : most))
      bytes /= 2;
    return bytes;
  }

  /// A compute-bound kernel must leave room for a second workgroup, and then shares its sectors between two rows. A
  /// short transform on its own can afford two sectors, if that is no more than eight lines.
  int64_t bricked_bytes(int64_t fitting) const {
    if (!is_compute_bound(kernel_))
      return fitting >= 32 && traffic_.element_bytes >= 8 ? 2 * machine_.sector_bytes : machine_.sector_bytes;
    return fitting * traffic_.element_bytes <= 2 * machine_.sector_bytes ? machine_.sector_bytes / 2
                                                                         : machine_.sector_bytes;
  }

  TeamProblem problem_of(const kernel::Step& step) const {
    const int64_t most = most_threads_ / element_count(fill_block(lines_abreast()));
    const int64_t least =
        std::min(most, std::max(ceil_div(longest_step(kernel_), 128), long_row_ ? least_row_team : 1));
    // Many lines abreast leave a real transform few registers for its mirrored copy.
    const int64_t words = traffic_.across && reads_fragment_twice(kernel_) ? words_ * 3 / 2 : words_;
    const Transform& transform = *step.as<Transform>();
    TeamProblem problem{.machine = machine_,
                        .length = step.extent,
                        .rows = transform.rows,
                        .element_words = words,
                        .least = least,
                        .most = most,
                        .compute_bound = is_compute_bound(kernel_),
                        .along = !traffic_.across,
                        .mixed_filter = mixed_filter_,
                        .shared_bytes = core_shared_bytes(options_),
                        .pruning = transform.pruning,
                        .long_row = long_row_};
    const std::vector<int>& pinned = pins_.radices;
    if (suits(pinned, transform) && length_of(pinned) == step.extent) problem.radices = pinned;
    return problem;
  }

  int choose_team() const {
    if (!has_fragments()) return 1;
    if (pins_.team > 0) return static_cast<int>(std::min<int64_t>(pins_.team, limits_.threads));
    if (transform_ != nullptr) return spread(problem_of(*transform_));
    if (const auto held = std::ranges::find_if(kernel_.steps,
                                               [](const kernel::Step& step) { return step.as<Hold>() != nullptr; });
        held != kernel_.steps.end() && held->extent <= short_reduction * plane_team(held->extent))
      return static_cast<int>(std::min(plane_team(held->extent), limits_.threads / lines_abreast()));
    const int64_t wanted = reducing_threads(longest_step(kernel_));
    return static_cast<int>(
        std::min(static_cast<int64_t>(std::bit_ceil<uint64_t>(wanted)), limits_.threads / lines_abreast()));
  }

  /// Along a short row, a thread with only a few terms spends its time at the barriers.
  int64_t reducing_threads(int64_t extent) const {
    if (traffic_.across) return ceil_div(extent, 32);
    const bool many_rows = element_count(kernel_.lines) >= many_lines_per_core * machine_.round_cores();
    const int64_t least = many_rows ? std::clamp<int64_t>(extent / 12, 8, 16) : 32;
    return std::max(ceil_div(extent, 16), std::min(extent / 2, least));
  }

  /// A line of one butterfly has work for one thread, whose stores would each fill a part of a sector. A few
  /// threads do better to repeat the butterfly and share out the stores.
  int storing_threads() const {
    if (traffic_.across || transform_->extent < 5 || stored_bytes_ < 28) return 1;
    return stored_bytes_ < 2 * machine_.sector_bytes || is_compute_bound(kernel_) ? 2 : 4;
  }

  bool underfills(int64_t team) const {
    return element_count(kernel_.lines) * team < machine_.round_cores() * machine_.issuing_threads();
  }

  /// While a core has no warp for each of its quarters, a kernel takes as long as one thread does. More
  /// threads then beat fewer stages.
  int spread(const TeamProblem& problem) const {
    const int64_t least_values = problem.compute_bound && problem.length <= 256 ? 4 : 7;
    const int64_t most = std::min({problem.most, problem.length / least_values, machine_.issuing_threads()});
    int team = best_team(problem);
    if (team == 1) team = static_cast<int>(std::min<int64_t>(storing_threads(), problem.most));
    while (2 * team <= most && underfills(team)) team *= 2;
    return team;
  }

  /// Two butterflies a thread halve the warps that wait at each barrier, and share twiddles and the rounds of an
  /// exchange. Overlap-save tiles need the warps, to wait for their guarded loads, unless several are abreast.
  /// Any other plane gains nothing by it, and inside a loop loses up to a tenth.
  bool pairs_butterflies(const Schedule& schedule) const {
    if (!has_roomy_threads(machine_) || !is_compute_bound(kernel_) || words_ != 2 || schedule.team < 256 ||
        reads_fragment_twice(kernel_) || (guards_lines(kernel_) && !traffic_.across) ||
        underfills(schedule.team / 2))
      return false;
    const bool pairs_planes = tiles_interleaved_image() && lines_abreast() > 1;
    for (size_t i = 0; i < kernel_.steps.size(); ++i) {
      const auto* transform = kernel_.steps[i].as<Transform>();
      const auto is_other = [](int radix) { return radix != 16; };
      if (transform == nullptr) continue;
      if ((transform->rows > 1 && !pairs_planes) || kernel_.steps[i].extent != 16 * schedule.team ||
          std::ranges::any_of(schedule.radices[i], is_other))
        return false;
    }
    return true;
  }

  /// An inverse takes the radices of the transform before it backwards, and so starts in the layout that one ends
  /// in.
  std::vector<std::vector<int>> choose_radices(int team) const {
    std::vector<std::vector<int>> all(kernel_.steps.size());
    for (size_t i = 0; i < all.size(); ++i) {
      const kernel::Step& step = kernel_.steps[i];
      if (!step.as<Transform>()) continue;
      if (const auto source = mirrored_source(step)) {
        all[i].assign(all[*source].rbegin(), all[*source].rend());
      } else {
        all[i] = best_radices(problem_of(step), team);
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

  /// Rows that come from the cache spend less of their time waiting for memory, and more at barriers.
  double best_threads() const {
    const bool cached = element_count(kernel_.lines) <= machine_.cached_bytes() / fragment_bytes();
    return cached && transform_ != nullptr && !traffic_.across ? 64 : 128;
  }

  /// In whole warps, and fewer threads if the device would otherwise lack workgroups.
  Shape choose_block(int team) const {
    if (!has_fragments()) return pointwise_block();
    if (long_row_) return fill_block(1);
    const int64_t abreast = std::max<int64_t>(lines_abreast(), pins_.abreast);
    if (is_compute_bound(kernel_) && !traffic_.across) return smallest_block(team, abreast);
    double wanted = std::min(static_cast<double>(element_count(kernel_.lines) * team) /
                                 static_cast<double>(enough_groups_per_core * machine_.round_cores()),
                             best_threads());
    if (unfused_) wanted = std::min(wanted, team * unfused_fragment_bytes / static_cast<double>(fragment_bytes()));
    wanted = std::max(wanted, static_cast<double>(machine_.lanes));
    const auto waste = [&](int64_t lines) {
      const auto threads = static_cast<double>(lines * team);
      return static_cast<double>(round_up(lines * team, machine_.lanes)) / threads +
             0.25 * std::abs(std::log2(threads / wanted));
    };
    int64_t best = std::min(abreast, limits_.threads / team);
    for (int64_t lines = best; lines * team <= std::min<int64_t>(256, limits_.threads);
         lines += traffic_.across ? lines : abreast) {
      if (waste(lines) < waste(best)) best = lines;
    }
    return fill_block(best);
  }

  /// A compute-bound kernel has many barriers, and a warp that is alone in its workgroup waits at none. Where a
  /// subgroup's size is not known it may be two of our warps.
  Shape smallest_block(int team, int64_t abreast) const {
    const int64_t lanes = limits_.subgroup > 0 ? std::max(limits_.subgroup, machine_.lanes) : 2 * machine_.lanes;
    const int64_t lines = abreast * teams_in_fewest_warps(abreast * team, lanes);
    const int64_t enough = round_up(ceil_div(least_group_elements, transform_->extent), lines);
    return fill_block(std::min(enough, limits_.threads / team));
  }

  /// Where lines read the same values, as the rows of a matrix product do, a workgroup has a warp on each of
  /// several.
  Shape pointwise_block() const {
    const int64_t threads = std::min<int64_t>(256, limits_.threads);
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
    }
    return block;
  }

  /// Sixteen lines across memory fill its cache lines. Along it they spread the reads of the filter, if they leave
  /// few workgroups idle.
  int64_t neighbours_of(const Schedule& schedule) const {
    const int64_t wanted = ceil_div(16, schedule.lines());
    if (traffic_.across) return wanted;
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
  int64_t most_threads_;  ///< For the teams of the lines abreast.
  const Pins& pins_;
  Traffic traffic_;
  const kernel::Step* transform_;
  int64_t words_;
  int64_t stored_bytes_;  ///< By one line.
  bool unfused_;
  bool mixed_filter_;
  std::optional<LongRow> long_row_;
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
  const Scheduler scheduler(kernel, sequence, options, pins, options.limits.threads);
  Schedule schedule = scheduler.run();
  const std::optional<ColumnShare> share = scheduler.better_share(schedule);
  if (!share) return schedule;
  Pins revised = pins;
  revised.abreast = share->abreast;
  return Scheduler(kernel, sequence, options, revised, share->most_threads).run();
}

}  // namespace faltung
