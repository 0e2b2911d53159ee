#include "passes/plan/convolution_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

#include "base/arithmetic.h"
#include "passes/costs.h"
#include "passes/plan/convolution_cost.h"

namespace faltung {
namespace {

using enum ConvolveMethod;

struct Costed {
  double cost;
  ConvolveMethod method;
  ConvolutionPlan plan;
};

/// The best few lengths that take the whole axis, then the sizes of tile.
std::vector<Blocking> blockings(const ConvolutionProblem& problem, int index, const Machine& machine) {
  const ConvolvedAxis& axis = problem.axes[index];
  const int64_t pack = problem.packing(index);
  // What wraps round must miss the wanted outputs.
  const int64_t least = ceil_div(std::max(axis.signal + axis.taps - 1 - axis.start, axis.start + axis.count), pack);
  std::vector<int64_t> lengths = smooth_numbers(least, static_cast<int64_t>(std::bit_ceil<uint64_t>(least)), 7);
  std::ranges::stable_sort(lengths, {}, [&](int64_t n) {
    return static_cast<double>(n) *
           (transform_cost(n, problem.type) + 4 * machine.byte_cost() * element_bytes(problem.type));
  });
  lengths.resize(std::min<size_t>(lengths.size(), problem.rank() > 3 ? 1 : 4));
  std::vector<Blocking> result;
  result.reserve(lengths.size());
  for (const int64_t n : lengths) result.push_back({n * pack, 1});
  const auto add_tiles = [&](int64_t size, int64_t most) {
    for (; size < least * pack && std::ssize(result) < most; size *= 2) {
      if (size >= axis.taps + axis.taps / 8) result.push_back({size, ceil_div(axis.count, size - axis.taps + 1)});
    }
  };
  add_tiles(2, problem.rank() > 3 ? 3 : 16);
  if (problem.rank() <= 2) add_tiles(48, std::ssize(result) + 5);
  return result;
}

bool is_plane(const ConvolutionProblem& problem, const std::vector<Blocking>& axes, const Options& options) {
  if (problem.rank() != 2) return false;
  const int64_t row = axes[1].size / problem.packing(1);
  return row > 1 && axes[0].size * row <= fragment_capacity(problem.type, options);
}

/// Each way along each axis, with each along the others.
std::vector<std::vector<Blocking>> all_blockings(const ConvolutionProblem& problem, const Machine& machine) {
  std::vector<std::vector<Blocking>> all(1);
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const std::vector<Blocking> ways = blockings(problem, axis, machine);
    for (const std::vector<Blocking>& before : std::exchange(all, {})) {
      for (const Blocking way : ways) all.emplace_back(before).push_back(way);
    }
  }
  return all;
}

/// Every plan, the cheapest first.
std::vector<Costed> ranked_plans(const ConvolutionProblem& problem, Pricer& pricer) {
  const Options& options = pricer.options();
  std::vector<Costed> plans{{convolution_cost(problem, {}, pricer), Direct, {}}};
  for (const std::vector<Blocking>& axes : all_blockings(problem, options.machine)) {
    const bool whole = std::ranges::all_of(axes, [](Blocking b) { return b.blocks == 1; });
    const ConvolutionPlan plan{axes, is_plane(problem, axes, options)};
    // Whole transforms of a filter that is no constant may serve its gradient too, so they win a tie.
    const double handicap = !whole && problem.filters > 0 ? 1.05 : 1;
    plans.push_back({handicap * convolution_cost(problem, plan, pricer), whole ? Padded : Tiles, plan});
  }
  std::ranges::stable_sort(plans, {}, [](const Costed& x) { return std::pair(x.cost, x.method); });
  return plans;
}

Shape sizes_of(const Costed& x) {
  Shape sizes;
  for (const Blocking& axis : x.plan.axes) sizes.push_back(axis.size);
  return sizes;
}

std::string describe(const Costed& x) {
  if (x.method == Direct) return "a direct sum";
  const std::string size = fmt::format("{}", fmt::join(sizes_of(x), " x "));
  if (x.method == Padded) return "one transform padded to " + size;
  int64_t blocks = 1;
  for (const Blocking& axis : x.plan.axes) blocks *= axis.blocks;
  return fmt::format("{} overlap-save tiles of {}", blocks, size);
}

/// The plan to take, and the words for why.
std::pair<const Costed&, std::string_view> choose(std::span<const Costed> plans, ConvolveMethod method,
                                                  const std::optional<Shape>& tuned) {
  if (const auto found = tuned ? std::ranges::find(plans, *tuned, sizes_of) : plans.end(); found != plans.end())
    return {*found, "as tuned"};
  if (method == Cheapest) return {plans.front(), "the cheapest"};
  if (const auto found = std::ranges::find(plans, method, &Costed::method); found != plans.end())
    return {*found, "as asked"};
  return {*std::ranges::find(plans, Padded, &Costed::method), "since the signal is too short for tiles"};
}

/// The smallest of the plans that are not too much slower than `chosen`.
const Costed& smallest(const Costed& chosen, std::span<const Costed> plans, const ConvolutionProblem& problem,
                       Pricer& pricer) {
  const Options& options = pricer.options();
  const auto bytes = [&](const Costed& x) {
    const bool allowed = options.convolve == Cheapest || x.method == chosen.method;
    const bool quick = x.cost <= options.savings.convolution_slowdown * chosen.cost;
    return allowed && quick ? convolution_bytes(problem, x.plan, pricer) : INFINITY;
  };
  return *std::ranges::min_element(plans, {}, bytes);
}

/// Stored tunings hold it, so a change loses them.
std::string signature_of(const ConvolutionProblem& problem, ConvolveMethod method) {
  std::string text(name_of(problem.type));
  for (const auto& [signal, taps, start, count] : problem.axes)
    text += fmt::format(", {} of {} * {} from {}", count, signal, taps, start);
  if (problem.channels > 1) text += fmt::format(", {} channels", problem.channels);
  if (problem.filters == 0) text += ", constant filter";
  return text + std::array{"", ", direct", ", tiles", ", padded"}[static_cast<size_t>(method)];
}

/// The model is seldom wrong by a factor of two. Padded lengths differ little, and would crowd out the tiles.
std::vector<Shape> rivals_of(const Costed& chosen, std::span<const Costed> plans, bool any_method) {
  std::map<ConvolveMethod, int> room{{Direct, 1}, {Tiles, 6}, {Padded, 3}};
  std::vector<Shape> rivals;
  for (const Costed& other : plans) {
    if (other.cost > 2 * chosen.cost) break;
    if (&other != &chosen && (any_method || other.method == chosen.method) && room[other.method]-- > 0)
      rivals.push_back(sizes_of(other));
  }
  return rivals;
}

}  // namespace

int64_t ConvolutionProblem::taps() const {
  int64_t count = 1;
  for (const ConvolvedAxis& axis : axes) count *= axis.taps;
  return count;
}

int64_t choose_step(const ConvolvedAxis& axis, int64_t size, bool trim) {
  constexpr int64_t alignment = 32;
  // On every register, as a share of a block's cost.
  const double guards = load_instructions / transform_cost(size, Type::C64);
  const auto cost = [&](int64_t step) {
    const int64_t blocks = ceil_div(axis.count, step);
    return static_cast<double>(blocks) *
           (1 + guards * static_cast<double>(blocks * step - axis.count) / static_cast<double>(size));
  };
  const int64_t longest = size - axis.taps + 1;
  int64_t best = longest;
  for (int64_t step = longest / alignment * alignment; trim && step > longest - longest / 16; step -= alignment) {
    if (cost(step) < cost(best)) best = step;
  }
  return best;
}

ConvolutionChoice plan_convolution(const ConvolutionProblem& problem, const Options& options,
                                   const std::optional<Shape>& tuned) {
  using Method = op::Convolve::Method;
  if (problem.method == Method::Direct) return {.reason = "a direct sum, as the call needs"};
  if (problem.method == Method::Any && options.convolve == Cheapest && problem.taps() <= most_direct_taps)
    return {.reason = "a direct sum, since the kernel is small"};
  Pricer pricer(options);
  std::vector<Costed> plans = ranked_plans(problem, pricer);
  const bool transforms = problem.method == Method::Transform;
  if (transforms) plans.erase(std::ranges::find(plans, Direct, &Costed::method));
  const auto [quickest, why] =
      choose(plans, transforms && options.convolve == Direct ? Cheapest : options.convolve, tuned);
  const Costed& chosen =
      options.savings.convolution_slowdown > 1 ? smallest(quickest, plans, problem, pricer) : quickest;
  std::string reason = fmt::format("{}, {}", describe(chosen), &chosen == &quickest ? why : "to save memory");
  for (const ConvolveMethod method : {Direct, Tiles, Padded}) {
    const auto other = std::ranges::find(plans, method, &Costed::method);
    if (method != chosen.method && other != plans.end())
      reason += fmt::format("; {} would cost {:.2f} times as much", describe(*other), other->cost / chosen.cost);
  }
  ConvolutionSite site{signature_of(problem, options.convolve), problem.items, sizes_of(chosen)};
  // What wins while memory is short says nothing of other runs.
  if (options.savings.convolution_slowdown == 1)
    site.rivals = rivals_of(chosen, plans, options.convolve == Cheapest);
  return {{chosen.plan.axes, chosen.plan.plane, chosen.cost}, std::move(reason), std::move(site)};
}

}  // namespace faltung
