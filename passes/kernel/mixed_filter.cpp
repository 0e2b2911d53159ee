// The weights were fitted to the times of some 3,700 schedules on an H100.
#include "passes/kernel/mixed_filter.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/arithmetic.h"
#include "passes/costs.h"
#include "passes/kernel/demands.h"
#include "passes/kernel/radices.h"
#include "passes/kernel/traffic.h"

namespace faltung {
namespace {

using namespace kernel;

/// Shorter lines are bound by memory under most schedules.
constexpr int64_t shortest_filter = 129;
constexpr int64_t most_registers = 255;
constexpr int64_t most_resident = 32;
/// Warps are dealt to the four quarters of a multiprocessor, and each quarter has its own registers.
constexpr int64_t quarters = 4;
constexpr int64_t registers_of_lane = register_words / quarters / warp_lanes;

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }
double excess(int64_t value, int64_t allowed) { return std::max(ratio(value, allowed) - 1, 0.0); }

class Model {
 public:
  Model(const std::vector<int>& radices, int team, int64_t lines, int64_t shared_bytes)
      : radices_(radices),
        team_(team),
        lines_(lines),
        shared_bytes_(shared_bytes),
        length_(length_of(radices)),
        warps_(ceil_div(lines * team, warp_lanes)),
        words_(2 * values_per_thread(radices, team)) {}

  /// More workgroups hide each other's waiting, but each has less shared memory. Its exchanges then take more
  /// rounds, and those take more registers.
  FilterFit fit() const {
    const double stages = stages_cost();
    FilterFit best{INFINITY};
    for (int64_t share = 1; share == 1 || share * least_shared_bytes <= shared_bytes_; ++share) {
      const int64_t stretch = round_length(length_, shared_bytes_ / share / bytes_of_position());
      const int64_t rounds = ceil_div(length_, stretch);
      const int64_t registers = registers_for(rounds);
      if (share > fitting(registers)) break;
      const int64_t resident = std::clamp(sharing(stretch), share, fitting(registers));
      const double cost =
          (stages + exchanges_cost(rounds)) * waiting_penalty(resident) * register_penalty(registers);
      if (cost < best.cost) best = {cost, resident};
    }
    return {best.cost * lane_penalty(), best.resident};
  }

 private:
  /// A lone warp exchanges a word at a time.
  int64_t width() const { return warps_ == 1 ? 1 : 2; }
  int64_t bytes_of_position() const { return 4 * width() * lines_; }

  /// The fewest that the driver will give a thread. Between rounds it holds what it has fetched and what it has yet
  /// to send.
  int64_t registers_for(int64_t rounds) const {
    const int64_t doubled = std::ranges::count_if(radices_, [&](int radix) { return length_ / radix > team_; });
    return words_ * 7 / 4 - words_ / rounds + std::ranges::max(radices_) / 2 + 4 * doubled + 7;
  }

  /// The workgroups that have room in the registers,
  int64_t fitting(int64_t registers) const {
    const int64_t warps = registers_of_lane / round_up(std::min(registers, most_registers), 8) * quarters;
    return std::clamp<int64_t>(warps / warps_, 1, most_resident);
  }
  /// and those that have room in shared memory.
  int64_t sharing(int64_t stretch) const {
    return shared_bytes_ / ((stretch + stretch / 32) * bytes_of_position());
  }

  /// For one element. Idle threads compute too, and need guards. A small team reads memory in scraps.
  double stages_cost() const {
    double total = 22 * excess(16, team_);
    for (const int radix : radices_) {
      const int64_t slots = round_up(length_ / radix, team_) * radix;
      total += 11 + butterfly_cost(radix) * ratio(slots, length_) + (slots != length_ ? 3.5 : 0);
    }
    return total;
  }

  double exchanges_cost(int64_t rounds) const { return 4 * ratio(rounds * (std::ssize(radices_) - 1), width()); }
  double waiting_penalty(int64_t resident) const {
    return 1 + 0.65 * ratio(1, resident) + 1.5 * ratio(1, resident * warps_);
  }

  /// For what spills even from a workgroup that is alone, and for long code.
  double register_penalty(int64_t registers) const {
    const int64_t available = std::min(registers_of_lane / ceil_div(warps_, quarters) / 8 * 8, most_registers);
    return 1 + 0.8 * excess(registers, available) + 0.3 * excess(words_, 64);
  }

  /// For idle lanes, and for teams that straddle warps.
  double lane_penalty() const {
    return std::sqrt(ratio(warps_ * warp_lanes, lines_ * team_)) * (warps_ > 1 && lines_ > 1 ? 1.1 : 1);
  }

  const std::vector<int>& radices_;
  int team_;
  int64_t lines_;
  int64_t shared_bytes_;
  int64_t length_;
  int64_t warps_;
  int64_t words_;  ///< Of its tile that a thread holds.
};

}  // namespace

bool is_mixed_filter(const Kernel& kernel, const Pipeline& pipeline, const Options& options) {
  if (options.tuning.vintage < Vintage::Sixth || !is_busy(kernel)) return false;
  const int64_t length = longest_transform(kernel)->extent;
  const auto is_other_tile = [&](const kernel::Step& step) {
    const auto* transform = step.as<Transform>();
    return transform != nullptr ? transform->rows > 1 || step.extent != length : step.as<Store>() == nullptr;
  };
  return length >= shortest_filter && !std::has_single_bit(static_cast<uint64_t>(length)) &&
         std::ranges::none_of(kernel.steps, is_other_tile) && live_words(kernel) == 2 &&
         !reads_tile_twice(kernel) && !study_traffic(kernel, pipeline).across;
}

FilterFit fit_filter(const std::vector<int>& radices, int team, int64_t lines, int64_t shared_bytes) {
  return Model(radices, team, lines, shared_bytes).fit();
}

}  // namespace faltung
