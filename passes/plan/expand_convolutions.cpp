#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "passes/costs.h"
#include "passes/plan/convolution_plan.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/lattices.h"
#include "passes/rewrite/local_nans.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/regions.h"
#include "passes/rewrite/rewrite.h"
#include "passes/rewrite/wrapping.h"

namespace faltung {
namespace {

/// A convolution along the last `axes.size()` axes of its operands.
struct Convolution {
  Array signal;
  Array kernel;
  std::vector<ConvolvedAxis> axes;
  std::vector<int> channels;  ///< Earlier axes that a direct sum runs along too.
  Shape strides;              ///< Of the results that are needed.
  bool reversed = false;      ///< The caller's signal is the shorter operand, and so the kernel here.
  int64_t alignment = 1;      ///< The results that a block keeps start at a multiple of it, if there is room.

  int rank() const { return static_cast<int>(axes.size()); }
  int first() const { return signal.rank() - rank(); }
  /// Whether each signal meets many kernels, as in a layer. A direct sum is then a matrix product.
  bool is_bank() const {
    const int64_t kernels = element_count(items()) / element_count(lines_of(signal));
    return kernels > most_channels &&
           kernels * count_along(items(), axis_set(channels)) > most_channels * most_channels;
  }
  Shape lines_of(Array x) const { return {x.node().shape.begin(), x.node().shape.begin() + first()}; }
  Shape items() const { return *broadcast_shapes(lines_of(signal), lines_of(kernel)); }
};

/// The product of a view of the signal and one of the kernel. A NaN in the caller's signal must not meet the zeros
/// beyond the other operand.
Array terms_of(const Convolution& c, Array x, Array k) {
  const auto* seen = x.node().as<op::View>();
  if (!c.reversed || seen == nullptr || seen->guard.empty()) return x * k;
  const Guard guard = seen->guard;
  k = broadcast_to(k, *broadcast_shapes(x.shape(), k.shape()));
  return x * view(k, k.shape(), coordinates_of(k.shape()), guard);
}

/// Tap by tap, so that each is one multiply-add, and the neighbouring results of a thread share their loads.
Array written_out(const Convolution& c) {
  Shape taps;
  for (const ConvolvedAxis& axis : c.axes) taps.push_back(axis.taps);
  std::optional<Array> sum;
  for (int64_t tap = element_count(taps); tap-- > 0;) {
    const Indices at = unflatten(tap, taps);
    Array x = c.signal, k = c.kernel;
    for (int i = 0; i < c.rank(); ++i) {
      x = window(x, c.first() + i, c.axes[i].start - at[i].offset(), c.axes[i].count);
      k = window(k, c.first() + i, at[i].offset(), 1);
    }
    const Array term = terms_of(c, x, k);
    sum = sum ? *sum + term : term;
  }
  return *sum;
}

Array summed(const Convolution& c) {
  Array x = c.signal;
  Array k = c.kernel;
  std::vector<int> taps = c.channels;
  for (int i = 0; i < c.rank(); ++i) {
    const ConvolvedAxis& a = c.axes[i];
    const int axis = c.first() + 2 * i;
    x = split_axis(x, axis, a.count, a.taps, [&](const Index& n, const Index& j) { return n + a.start - j; });
    k = split_axis(k, axis, 1, a.taps, [](const Index&, const Index& j) { return j; });
    taps.push_back(axis + 1);
  }
  Array y = reduce(Reduction::Sum, {terms_of(c, x, k)}, taps);
  for (int i = 0; i < c.rank(); ++i) {
    y = merge_axes(y, c.first() + i, c.axes[i].count, [](const Index& n) { return std::pair(n, Index(0)); });
  }
  return y;
}

/// [items..., n...] as [items..., blocks..., sizes...], where block b starts at b * steps + starts.
Array cut_blocks(Array x, const std::vector<Blocking>& blocking, const Shape& steps, const Shape& starts) {
  const int rank = static_cast<int>(blocking.size());
  const int first = x.rank() - rank;
  Shape shape = x.shape();
  for (int i = 0; i < rank; ++i) {
    shape[first + i] = blocking[i].blocks;
    shape.push_back(blocking[i].size);
  }
  Indices at = coordinates_of(shape);
  Guard guard;
  for (int i = 0; i < rank; ++i) {
    at[first + i] = at[first + i] * steps[i] + at[first + rank + i] + starts[i];
    guard.push_back({at[first + i], x.extent(first + i)});
  }
  at.resize(x.rank());
  return view(x, shape, at, guard);
}

Array by_transforms(const Convolution& c, const ConvolutionPlan& plan) {
  Shape steps;
  Shape starts;
  Shape shape = c.items();
  std::vector<Blocking> blocking = plan.axes;
  std::vector<Blocking> once = plan.axes;
  for (int i = 0; i < c.rank(); ++i) {
    const ConvolvedAxis& a = c.axes[i];
    const bool overlaps = plan.axes[i].blocks > 1 || plan.axes[i].size < a.start + a.count;
    steps.push_back(overlaps ? choose_step(a, plan.axes[i].size, c.rank() == 1) : a.count);
    // Tiles that start in step with a stride store just the results that it keeps.
    if (overlaps && most_channels * c.strides[i] <= steps[i]) steps[i] -= steps[i] % c.strides[i];
    blocking[i].blocks = ceil_div(a.count, steps[i]);
    const int64_t aligned = round_up(a.taps - 1, c.alignment);
    starts.push_back(overlaps ? a.start - (aligned + steps[i] <= plan.axes[i].size ? aligned : a.taps - 1) : 0);
    shape.push_back(a.count);
    once[i].blocks = 1;
  }
  const Array y = convolve_wrapping(cut_blocks(c.signal, blocking, steps, starts),
                                    cut_blocks(c.kernel, once, steps, Shape(c.rank())), c.rank(), plan.plane);
  Indices at = coordinates_of(shape);
  for (int i = 0; i < c.rank(); ++i) {
    const Index n = at[c.first() + i];
    at[c.first() + i] = n / steps[i];
    at.push_back(n % steps[i] + (c.axes[i].start - starts[i]));
  }
  return view(y, shape, at);
}

Array by_plan(const Convolution& c, const ConvolutionPlan& plan, int64_t taps) {
  if (plan.axes.empty()) return taps <= most_direct_taps && !c.is_bank() ? written_out(c) : summed(c);
  const Type type = c.signal.type();
  if (!is_integer(type)) return by_transforms(c, plan);
  const Array y =
      by_transforms({cast(c.signal, Type::F64), cast(c.kernel, Type::F64), c.axes, {}, c.strides}, plan);
  return cast(map(Function::Round, {y}), type);
}

using Operand = Array Convolution::*;

Convolution cleaned(Convolution c, const std::vector<Operand>& operands) {
  for (const Operand operand : operands) c.*operand = finite_part(c.*operand);
  return c;
}

/// The same transforms count a result's terms that are not finite, in the same kernel.
Array reached_by_count(Convolution c, const ConvolutionPlan& plan) {
  Shape taps = c.kernel.shape();
  std::fill_n(taps.begin(), c.first(), 1);
  c.signal = nonfinite_indicator(c.signal);
  c.kernel = broadcast_to(literal(*c.signal.graph, 1, c.signal.type()), taps);
  const Array count = real(by_transforms(c, plan));
  return map(Function::Less, {literal(*count.graph, 0.5, count.type()), count});
}

/// For each result: whether an element of this operand that is not finite is among its terms.
Array reached_through(const Convolution& c, Operand operand) {
  const Array other = operand == &Convolution::signal ? c.kernel : c.signal;
  Array reached = reached_by_nans(c.*operand, other.shape(), c.rank());
  for (int i = 0; i < c.rank(); ++i) reached = window(reached, c.first() + i, c.axes[i].start, c.axes[i].count);
  return reached;
}

/// Drops the samples and taps that reach no wanted output.
ConvolvedAxis narrow(Array& signal, Array& kernel, int axis, Interval wanted) {
  const auto reaching = [&](Array x, Array other) {
    return Interval{std::max<int64_t>(0, wanted.low - other.extent(axis) + 1),
                    std::min(wanted.high, x.extent(axis) - 1)};
  };
  const Interval samples = reaching(signal, kernel);
  const Interval taps = reaching(kernel, signal);
  signal = window(signal, axis, samples.low, samples.size());
  kernel = window(kernel, axis, taps.low, taps.size());
  return {samples.size(), taps.size(), wanted.low - samples.low - taps.low, wanted.size()};
}

int64_t extent_product(Array x, const std::vector<int>& axes) {
  return std::accumulate(axes.begin(), axes.end(), int64_t{1},
                         [&](int64_t n, int axis) { return n * x.extent(axis); });
}

int64_t channels_after(Array x, int axis) {
  const Shape shape = x.shape();
  const int64_t count = element_count({shape.begin() + axis + 1, shape.end()});
  return count <= most_channels ? count : 1;
}

struct Site {
  NodeId id;
  const Region& needed;
  const std::vector<Lattice>& lattices;
  std::array<bool, 2> constant;
  const Options& options;
  Choices& choices;
  std::vector<ConvolutionSite>& sites;
  NanGuards& guards;
  std::vector<std::pair<ConvolutionProblem, ConvolutionChoice>>& untuned;  ///< Equal problems take one search.
};

ConvolutionPlan plan_at(const Site& site, const ConvolutionProblem& problem, const Graph& graph) {
  const std::map<int, Shape>& tuned = site.options.tuning.convolutions;
  const auto found = tuned.find(static_cast<int>(site.sites.size()));
  const auto known = std::ranges::find(site.untuned, problem, [](const auto& entry) { return entry.first; });
  const ConvolutionChoice choice =
      found != tuned.end() ? plan_convolution(problem, site.options, found->second)
      : known != site.untuned.end()
          ? known->second
          : site.untuned.emplace_back(problem, plan_convolution(problem, site.options, std::nullopt)).second;
  site.choices.push_back(fmt::format("convolve on line {}: {}",
                                     graph.source ? line_of(*graph.source, graph.cursor) : 0, choice.reason));
  site.sites.push_back(choice.site);
  return choice.plan;
}

/// Where a run may use only the start of each axis, tiles are planned for a quarter of it, so that the rest can be
/// skipped. Their overlap stays under an eighth.
ConvolutionPlan plan_in_parts(const Site& site, ConvolutionProblem problem, const Graph& graph) {
  Shape parts;
  for (ConvolvedAxis& axis : problem.axes) {
    parts.push_back(std::clamp<int64_t>(axis.count / (8 * axis.taps), 1, 4));
    const int64_t count = ceil_div(axis.count, parts.back());
    if (parts.back() > 1) axis = {count + axis.taps - 1, axis.taps, axis.taps - 1, count};
    problem.items *= parts.back();
  }
  ConvolutionPlan plan = plan_at(site, problem, graph);
  for (size_t i = 0; i < plan.axes.size(); ++i) plan.axes[i].blocks *= parts[i];
  if (!plan.axes.empty() && element_count(parts) > 1)
    site.choices.back() += fmt::format("; that is for each of {} parts of the capacity", fmt::join(parts, " x "));
  return plan;
}

Array expand(Array full, op::Convolve convolve, const Site& site) {
  std::vector<int>& axes = convolve.axes;
  // An operand of extent 1 along an axis just broadcasts.
  std::erase_if(axes,
                [&](int axis) { return full.operand(0).extent(axis) == 1 || full.operand(1).extent(axis) == 1; });
  if (axes.empty()) return sum_over(full.operand(0) * full.operand(1), axis_set(convolve.summed));
  const int kernel = extent_product(full.operand(1), axes) > extent_product(full.operand(0), axes) ? 0 : 1;

  std::vector<int> order(full.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int axis) { return std::ranges::count(axes, axis); });
  Convolution c{transpose(full.operand(1 - kernel), order), transpose(full.operand(kernel), order), {}};
  std::vector<Interval> wanted;
  for (const int axis : axes) {
    c.strides.push_back(std::max<int64_t>(site.lattices[axis].step, 1));
    const Runs& runs = site.needed[axis];
    wanted.push_back(runs.empty() ? Interval{} : Interval{runs.front().low, runs.back().high});
    c.axes.push_back(
        narrow(c.signal, c.kernel, full.rank() - static_cast<int>(axes.size()) + c.rank(), wanted.back()));
  }

  const int64_t filters = element_count(full.operand(kernel).shape()) / extent_product(full.operand(kernel), axes);
  const bool whole = is_integer(full.type());
  const ConvolutionProblem problem{
      c.axes,
      whole ? Type::F64 : full.type(),
      element_count(c.items()),
      site.constant[kernel] ? 0 : filters,
      channels_after(full, std::ranges::max(axes)),
      filters,
      whole && !site.options.limits.f64 ? op::Convolve::Method::Direct : convolve.method};
  const ConvolutionPlan plan = site.guards.plan(problem, [&] {
    return convolve.varying ? plan_in_parts(site, problem, *full.graph) : plan_at(site, problem, *full.graph);
  });

  // A line of several kernels is stored by many workgroups, which should not share cache lines.
  if (plan.axes.size() == 1 && plan.axes[0].size > 2 * longest_single_line(problem.type, site.options))
    c.alignment = site.options.machine.cache_line_bytes / 4;
  c.reversed = kernel == 0 && !site.constant[0] && !whole;
  const bool counts = kernel == 1 && convolve.summed.empty() && c.items() == c.lines_of(c.signal) &&
                      can_count_nans(problem, plan, site.options);
  std::vector<Operand> guarded;
  if (!whole && !plan.axes.empty()) {
    const bool cheap = is_cheap_to_guard(problem, plan, counts, site.options.machine);
    for (const int operand : site.guards.choose(site.id, 1 - kernel, cheap))
      guarded.push_back(operand == kernel ? &Convolution::kernel : &Convolution::signal);
  }

  std::vector<int> back(order.size());
  for (int i = 0; i < full.rank(); ++i) back[order[i]] = i;
  // Behind transforms, `move_sums` takes the sum over channels into the spectrum.
  std::ranges::transform(convolve.summed, std::back_inserter(c.channels), [&](int axis) { return back[axis]; });
  Array y = transpose(by_plan(cleaned(c, guarded), plan, problem.taps()), back);
  if (!convolve.summed.empty() && y.extent(convolve.summed[0]) > 1) y = sum_over(y, axis_set(convolve.summed));
  for (const Operand operand : guarded) {
    const Array reached = transpose(counts ? reached_by_count(c, plan) : reached_through(c, operand), back);
    y = poisoned(convolve.summed.empty() ? reached : reduce(Reduction::Max, {reached}, convolve.summed), y);
  }
  for (size_t i = 0; i < axes.size(); ++i) y = window(y, axes[i], -wanted[i].low, full.extent(axes[i]));
  return y;
}

}  // namespace

Graph expand_convolutions(const Graph& graph, const Options& options, Choices& choices,
                          std::vector<ConvolutionSite>& sites, NanGuards& guards) {
  const std::vector<Region> needed = needed_regions(graph);
  const std::vector<std::vector<Lattice>> lattices = needed_lattices(graph);
  const std::vector<Phase> phases = phases_of(graph);
  std::vector<std::pair<ConvolutionProblem, ConvolutionChoice>> untuned;
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* convolve = graph[id].as<op::Convolve>();
    if (convolve == nullptr) return x;
    const std::vector<NodeId>& operands = graph[id].operands;
    const std::array constant{phases[operands[0]].setup, phases[operands[1]].setup};
    return expand(x, *convolve, {id, needed[id], lattices[id], constant, options, choices, sites, guards, untuned});
  });
}

}  // namespace faltung
