// A reduction across the lines of a transform need not store its terms. A team does a run of the lines in turn, and
// what is left to reduce is one result for each run. Run r has the lines r, r + runs, r + 2 runs..., so that
// neighbouring teams stay on neighbouring lines.
#include <limits>
#include <map>

#include "base/arithmetic.h"
#include "passes/cost/trips.h"
#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/reduction.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/origins.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// By node: whether a transform comes after it.
std::vector<bool> feeding_transforms(const Graph& graph) {
  std::vector<bool> feeds(graph.size());
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!feeds[id] && !graph[id].as<op::Transform>()) continue;
    for (const NodeId operand : graph[id].operands) feeds[operand] = true;
  }
  return feeds;
}

/// Where the guard fails the terms are zeros, and they become what changes no result.
Array neutral_outside(Reduction reduction, Array terms, const Guard& guard) {
  for (const Condition& condition : guard) {
    if (reduction == Reduction::Sum || condition.always()) continue;
    terms = where(mask(*terms.graph, terms.shape(), condition), terms,
                  literal(*terms.graph, identity_of(reduction, terms.type()), terms.type()));
  }
  return terms;
}

/// Splits the axis into [first, second], as `source` says. What lies past its end changes no result.
Array split_terms(Reduction reduction, Array x, int axis, int64_t first, int64_t second,
                  const std::function<Index(const Index&, const Index&)>& source) {
  const Array terms = split_axis(x, axis, first, second, source);
  const Indices at = coordinates_of(terms.shape());
  return neutral_outside(reduction, terms, {{source(at[axis], at[axis + 1]), x.extent(axis)}});
}

Index in_order(const Index& outer, const Index& inner, int64_t count) { return outer * count + inner; }

/// Drops `axis`, which has one element.
Array squeeze(Array x, int axis) {
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return reshape(x, shape);
}

/// The reduction `x` in two steps. `regroup` puts the terms of each first step along `axis`, which is new.
Array in_two_steps(Array x, const op::Reduce& whole, int axis,
                   const std::function<Array(Reduction, Array)>& regroup) {
  const bool labels = whole.reduction == Reduction::ArgMax;
  const Reduction first = labels ? Reduction::Max : whole.reduction;
  const Array values = regroup(first, x.operand(0));
  std::vector<Array> partial{squeeze(reduce(first, {values}, {axis}), axis)};
  if (labels) {
    const Array names = regroup(Reduction::Min, x.operand(1));
    partial.push_back(squeeze(reduce(Reduction::ArgMax, {values, names}, {axis}), axis));
  }
  return reduce(whole.reduction, partial, whole.axes);
}

/// How many neighbours along the axis come from one line, if the lines follow one another.
std::optional<int64_t> step_of_lines(const Origin& origin, int axis, int64_t extent) {
  int64_t step = extent;
  for (const Index& line : origin.line) {
    for (const int64_t stride : digit_strides(line, axis).value_or(std::set<int64_t>()))
      step = std::min(step, stride);
  }
  const Index inside = Index::variable(axis, {0, step - 1});
  const Index place =
      Index::variable(std::numeric_limits<AxisSet>::digits, {0, ceil_div(extent, step) - 1}) * step + inside;
  const auto changes = [&](const Index& line) { return line.substitute(axis, place).depends_on(axis); };
  return std::ranges::none_of(origin.line, changes) ? std::optional(step) : std::nullopt;
}

/// The results of a convolution come from its tiles, each of which reduces its own.
std::optional<Array> reduce_each_tile(Array x, const op::Reduce& whole, const Origin& origin) {
  const Shape all = x.operand(0).shape();
  const std::vector<int> axes = origin.position.variables();
  Shape shape = all, steps;
  for (const int axis : axes) {
    const std::optional<int64_t> step = step_of_lines(origin, axis, all[axis]);
    if (!step || std::ranges::count(whole.axes, axis) == 0) return std::nullopt;
    steps.push_back(*step);
    shape[axis] = ceil_div(all[axis], *step);
  }
  if (count_along(shape, axis_set(axes)) == 1 || element_count(steps) <= short_reduction) return std::nullopt;
  shape.push_back(element_count(steps));
  Indices at = coordinates_of(shape);
  const Indices inside = unflatten(at.back(), steps);
  at.pop_back();
  Guard guard;
  for (size_t i = 0; i < axes.size(); ++i) {
    at[axes[i]] = at[axes[i]] * steps[i] + inside[i];
    guard.push_back({at[axes[i]], all[axes[i]]});
  }
  return in_two_steps(x, whole, x.rank(), [&](Reduction reduction, Array terms) {
    return neutral_outside(reduction, view(terms, shape, at, guard), guard);
  });
}

class Accumulator {
 public:
  Accumulator(const Graph& graph, const Options& options)
      : graph_(graph), options_(options), origins_(origins_of(graph)), feeds_(feeding_transforms(graph)) {}

  Array rewrite(Array x, NodeId id) {
    const auto* whole = graph_[id].as<op::Reduce>();
    if (whole == nullptr || !origins_[graph_[id].operands[0]]) return x;
    const Origin& origin = *origins_[graph_[id].operands[0]];
    // The terms of a product of broadcasts outnumber the transform's results, and no team could hold their sums.
    AxisSet repeats = varying_axes(x.operand(0).node()) & ~axis_set(origin.position.variables());
    for (const Index& line : origin.line) repeats &= ~axis_set(line.variables());
    if (count_along(x.operand(0).shape(), repeats) > most_channels ||
        element_count(x.operand(0).shape()) > 3 * element_count(graph_[origin.transform].shape))
      return x;
    const auto along =
        std::ranges::find_if(whole->axes, [&](int axis) { return origin.position.depends_on(axis); });
    if (along != whole->axes.end()) {
      const std::optional<Array> by_lines = reduce_each_line(x, *whole, *along, origin);
      return by_lines ? *by_lines : reduce_each_tile(x, *whole, origin).value_or(x);
    }
    return whole->reduction == Reduction::ArgMax ? x : reduce_in_turn(x, id, origin).value_or(x);
  }

 private:
  /// The four-step leaves a long line as many short ones, which take turns along the axis.
  std::optional<Array> reduce_each_line(Array x, const op::Reduce& whole, int axis, const Origin& origin) const {
    const auto line = std::ranges::find_if(origin.line, [&](const Index& index) { return index.depends_on(axis); });
    if (line == origin.line.end()) return std::nullopt;
    const int64_t extent = x.operand(0).extent(axis), lines = line->bounds().size();
    for (const int64_t period : {lines, 2 * lines}) {
      const int64_t length = ceil_div(extent, period);
      const auto source = [=](const Index& place, const Index& i) { return in_order(place, i, period); };
      const Indices at = coordinates_of({length, period});
      if (length == 1 || line->variables().size() > 1 || line->substitute(axis, source(at[0], at[1])).depends_on(0))
        continue;
      return in_two_steps(x, whole, axis, [&](Reduction reduction, Array terms) {
        return split_terms(reduction, terms, axis, length, period, source);
      });
    }
    return std::nullopt;
  }

  std::optional<Array> reduce_in_turn(Array x, NodeId id, const Origin& origin) {
    const op::Reduce& whole = *graph_[id].as<op::Reduce>();
    const Array terms = x.operand(0);
    const Indices own = coordinates_of(terms.shape());
    std::vector<int> axes = whole.axes;
    std::erase_if(
        axes, [&](int axis) { return own[axis].is_constant() || std::ranges::count(origin.line, own[axis]) != 1; });
    if (axes.empty()) return std::nullopt;
    const int axis = std::ranges::max(axes, {}, [&](int a) { return terms.extent(a); });
    const int64_t count = terms.extent(axis);
    // A team holds a few channels at once, and can then go on to transform their sum.
    const Node& transform = graph_[origin.transform];
    const int64_t held = count * transform.shape[transform.as<op::Transform>()->axis];
    if (count <= most_channels && feeds_[id] && held <= fragment_capacity(transform.type, options_))
      return std::nullopt;
    const std::optional<int64_t> trips = trips_for(terms, axis, origin);
    if (!trips) return std::nullopt;
    const int64_t runs = ceil_div(count, *trips);
    const auto source = [=](const Index& trip, const Index& run) { return in_order(trip, run, runs); };
    const Array split = split_terms(whole.reduction, terms, axis, *trips, runs, source);
    const Array partial = make(*x.graph, op::Reduce{whole.reduction, {axis}, true}, {split}, x.type(),
                               with_extent(split.shape(), axis, 1));
    const Array rest = squeeze(partial, axis);
    return rest.shape() == x.shape() ? rest : reduce(whole.reduction, {rest}, whole.axes);
  }

  std::optional<int64_t> trips_for(Array terms, int axis, const Origin& origin) {
    const Node& transform = graph_[origin.transform];
    const int along = transform.as<op::Transform>()->axis;
    const auto across =
        static_cast<int>(std::ranges::find(origin.line, coordinates_of(terms.shape())[axis]) - origin.line.begin());
    const int64_t count = terms.extent(axis);
    const double bytes = static_cast<double>(element_count(terms.shape())) * element_bytes(terms.type());
    const double held = element_bytes(transform.type) + bytes / static_cast<double>(element_count(transform.shape));
    const int64_t room = longest_line(transform.type, is_contiguous(transform.shape, along), options_);
    if (held * static_cast<double>(transform.shape[along]) >
        static_cast<double>(room * element_bytes(transform.type)))
      return std::nullopt;
    // Sums of the same lines get the same runs, so that they can share a kernel.
    const auto [known, fresh] = trips_.try_emplace({transform.shape, across, count});
    if (fresh) known->second = lines_in_turn(transform, {.count = count, .bytes = bytes}, options_);
    // Lines that are neighbours in memory are read by neighbouring teams, so there must be enough of those.
    const bool innermost = dense_strides(transform.shape)[across] == 1 && count > most_channels;
    if (known->second && innermost && ceil_div(count, *known->second) < options_.machine.lanes) return std::nullopt;
    return known->second;
  }

  const Graph& graph_;
  const Options& options_;
  std::vector<std::optional<Origin>> origins_;
  std::vector<bool> feeds_;
  std::map<std::tuple<Shape, int, int64_t>, std::optional<int64_t>> trips_;
};

}  // namespace

Graph accumulate_lines(const Graph& graph, const Options& options) {
  Accumulator accumulator(graph, options);
  return rewrite(graph, [&](Array x, NodeId id) { return accumulator.rewrite(x, id); });
}

}  // namespace faltung
