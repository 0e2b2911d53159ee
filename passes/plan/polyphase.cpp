// Between zeros that are stuffed in and results that are dropped, few of a convolution's terms count. With a sample
// at every multiple of U, result n is the sum over j of x[n / U - j] h[n % U + U j].
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/convolution_plan.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/rewrite.h"
#include "passes/rewrite/stuffing.h"

namespace faltung {
namespace {

struct Rates {
  Lattice samples;
  Lattice results;
};

bool is_stuffed(const std::vector<Rates>& rates) {
  return std::ranges::any_of(rates, [](const Rates& axis) { return axis.samples.step > 1; });
}

/// A stuffed zero times a tap that is not finite is NaN. This is NaN for each phase that has such a tap in another,
/// and otherwise zero.
Array nans_between(Array taps, const std::vector<int>& axes, const std::vector<Rates>& rates) {
  AxisSet inside = 0, across = 0;
  for (int i = 0; i < std::ssize(axes); ++i) {
    const int64_t period = rates[i].samples.step;
    const int axis = axes[i] + i;
    taps = split_axis(taps, axis, period, ceil_div(taps.extent(axis), period),
                      [=](const Index& phase, const Index& j) { return phase + j * period; });
    across |= axis_bit(axis);
    inside |= axis_bit(axis + 1);
  }
  const Array zeros = taps - taps;
  const Array own = sum_over(cast(map(Function::NotEqual, {zeros, zeros}), Type::F32), inside);
  return where(map(Function::Less, {own, sum_over(own, across)}), literal(*taps.graph, NAN, taps.type()),
               literal(*taps.graph, 0, taps.type()));
}

/// The terms have each convolved axis as two: the needed results, and the taps of a phase.
Array by_phases(Array full, Array signal, Array taps, const std::vector<int>& axes,
                const std::vector<Rates>& rates) {
  Shape shape = full.shape();
  for (int i = 0; i < std::ssize(axes); ++i) {
    shape[axes[i] + i] = rates[i].results.count(full.extent(axes[i]));
    shape.insert(shape.begin() + axes[i] + i + 1, ceil_div(taps.extent(axes[i]), rates[i].samples.step));
  }
  const Indices own = coordinates_of(shape);
  Indices sample, tap, phase;
  Guard has_tap, has_sample;
  std::vector<int> summed;
  for (int axis = 0; axis < full.rank(); ++axis) {
    const size_t i = summed.size();
    const Index& place = own[axis + i];
    if (i == axes.size() || axes[i] != axis) {
      sample.push_back(signal.extent(axis) > 1 ? place : 0);
      tap.push_back(taps.extent(axis) > 1 ? place : 0);
      phase.push_back(tap.back());
      continue;
    }
    const auto [samples, results] = rates[i];
    const Index n = place * results.step + results.offset - samples.offset;
    const Index& j = own[axis + i + 1];
    tap.push_back(n % samples.step + j * samples.step);
    sample.push_back((n / samples.step - j) * samples.step + samples.offset);
    phase.insert(phase.end(), {n % samples.step, 0});
    has_tap.push_back({tap.back(), taps.extent(axis)});
    has_sample.push_back({n / samples.step - j, samples.count(signal.extent(axis))});
    summed.push_back(axis + static_cast<int>(i) + 1);
  }
  has_sample.insert(has_sample.end(), has_tap.begin(), has_tap.end());
  Array y =
      reduce(Reduction::Sum, {view(signal, shape, sample, has_sample) * view(taps, shape, tap, has_tap)}, summed);
  if (is_stuffed(rates) && !is_integer(y.type())) y = y + view(nans_between(taps, axes, rates), y.shape(), phase);
  for (int i = 0; i < std::ssize(axes); ++i) {
    y = merge_axes(y, axes[i], y.extent(axes[i]), [](const Index& n) { return std::pair(n, Index(0)); });
    y = spread_over(y, axes[i], rates[i].results, full.extent(axes[i]));
  }
  return y;
}

/// The instructions for a term. A thread that takes whole periods of a few phases shares most of its loads.
/// Otherwise they cost more the further apart those of neighbouring results are, until a team shares the sum
/// instead.
double term_cost(const Rates& last, double terms, Type type) {
  const int64_t up = last.samples.step, down = std::max<int64_t>(last.results.step, 1);
  const double stride = static_cast<double>(down) / static_cast<double>(up);
  const bool whole_periods = up > 1 && up / std::gcd(up, down) <= most_channels && terms <= short_reduction;
  const double loads = terms > short_reduction && terms < most_channels * stride
                           ? 2
                           : std::ceil(stride) / (whole_periods ? most_channels : 1);
  return function_cost(Function::Mul, type) + loads * load_instructions;
}

/// Against tiles that are a few times as long as the taps, for all the results.
bool gains(Array full, Array taps, const op::Convolve& convolve, const std::vector<Rates>& rates,
           const Options& options) {
  const auto all = static_cast<double>(element_count(full.shape()));
  double results = all, terms = 1, by_transforms = 0;
  for (size_t i = 0; i < rates.size(); ++i) {
    const int64_t n = full.extent(convolve.axes[i]), m = taps.extent(convolve.axes[i]);
    results *= static_cast<double>(rates[i].results.count(n)) / static_cast<double>(n);
    terms *= static_cast<double>(ceil_div(m, rates[i].samples.step));
    by_transforms += transform_cost(static_cast<int64_t>(std::bit_ceil<uint64_t>(4 * m)), full.type()) *
                     (is_complex(full.type()) ? 2 : 1);
  }
  using Method = op::Convolve::Method;
  const bool stuffed = is_stuffed(rates),
             free = convolve.method == Method::Any && options.convolve == ConvolveMethod::Cheapest;
  const bool direct = convolve.method == Method::Direct ||
                      (convolve.method == Method::Any && options.convolve == ConvolveMethod::Direct);
  // A direct sum is a formula, and so computed only where it is needed.
  if (direct || (free && count_along(taps.shape(), axis_set(convolve.axes)) <= most_direct_taps)) return stuffed;
  return free && (stuffed || results < all) &&
         seconds({.instructions = results * terms * term_cost(rates.back(), terms, full.type())}, options.machine) <
             seconds({.instructions = all * by_transforms}, options.machine);
}

}  // namespace

Graph polyphase(const Graph& graph, const Options& options, Choices& choices) {
  const std::vector<std::vector<Lattice>> needed = needed_lattices(graph);
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* convolve = graph[id].as<op::Convolve>();
    if (convolve == nullptr) return scatter_as_view(x);
    const auto length = [&](int i) { return count_along(x.operand(i).shape(), axis_set(convolve->axes)); };
    const int longer = length(1) > length(0) ? 1 : 0;
    const Array signal = x.operand(longer), taps = x.operand(1 - longer);
    std::vector<Rates> rates;
    rates.reserve(convolve->axes.size());
    for (const int axis : convolve->axes) rates.push_back({nonzero_lattice(signal, axis), needed[id][axis]});
    if (!gains(x, taps, *convolve, rates, options)) return x;
    note(choices, fmt::format("convolve on line {}: a direct sum of only the terms that count",
                              graph.source ? line_of(*graph.source, graph[id].span) : 0));
    return by_phases(x, signal, taps, convolve->axes, rates);
  });
}

}  // namespace faltung
