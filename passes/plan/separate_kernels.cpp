// A kernel that is an outer product, as a Gaussian is, needs the sum of its sides in taps and not their product.
// Fusion then joins the two short convolutions in one kernel.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "passes/cost/stencil_tile.h"
#include "passes/costs.h"
#include "passes/plan/convolution_cost.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/components.h"
#include "passes/rewrite/outer_factors.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// A kernel that is small enough for a direct sum has too little to gain.
bool may_separate(Array x) {
  const auto* convolve = x.node().as<op::Convolve>();
  if (convolve == nullptr || convolve->axes.size() != 2 || !convolve->summed.empty() ||
      convolve->method == op::Convolve::Method::Transform)
    return false;
  const auto is_short = [&](int axis) { return 2 * x.operand(1).extent(axis) <= x.operand(0).extent(axis); };
  const int64_t rows = x.operand(1).extent(convolve->axes[0]), columns = x.operand(1).extent(convolve->axes[1]);
  return std::ranges::all_of(convolve->axes, is_short) && rows * columns > most_direct_taps &&
         rows + columns <= most_direct_taps;
}

/// By node: the convolutions with large kernels in its part of the graph. None if their kernels differ, as they may
/// then share their transforms.
std::vector<int64_t> count_filters(const Graph& graph) {
  const std::vector<Phase> phases = phases_of(graph);
  const std::vector<NodeId> parts =
      components(graph, [&](NodeId /*user*/, NodeId operand) { return !phases[operand].setup; });
  std::vector<std::vector<NodeId>> kernels(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const auto* convolve = graph[id].as<op::Convolve>();
    if (convolve == nullptr) continue;
    const NodeId kernel = graph[id].operands[1];
    if (count_along(graph[kernel].shape, axis_set(convolve->axes)) > most_direct_taps)
      kernels[parts[id]].push_back(kernel);
  }
  std::vector<int64_t> counts;
  for (const NodeId part : parts) {
    const std::vector<NodeId>& all = kernels[part];
    counts.push_back(std::ranges::adjacent_find(all, std::not_equal_to()) == all.end() ? std::ssize(all) : 0);
  }
  return counts;
}

ConvolutionProblem problem_of(Array x) {
  const op::Convolve& convolve = *x.node().as<op::Convolve>();
  ConvolutionProblem problem{
      .type = x.type(), .items = element_count(x.shape()), .spectra = 1, .method = convolve.method};
  for (const int axis : convolve.axes) {
    const int64_t samples = x.operand(0).extent(axis), taps = x.operand(1).extent(axis);
    problem.axes.push_back({samples, taps, taps - 1, samples - taps + 1});
    problem.items /= x.extent(axis);
  }
  problem.channels = convolve.axes[1] + 1 < x.rank() && x.shape().back() <= most_channels ? x.shape().back() : 1;
  return problem;
}

/// Of so many convolutions in halves that meet in one formula. Their patches compete for shared memory.
double seconds_together(const ConvolutionProblem& whole, int64_t filters, const Options& options) {
  const int bytes = element_bytes(whole.type);
  const int64_t channels = whole.channels, unit = 16 / bytes, down = whole.axes[0].taps, along = whole.axes[1].taps;
  const double product = static_cast<double>(filters) * function_cost(Function::Mul, whole.type);
  const Sides pixels{whole.axes[0].count, whole.axes[1].count};
  const StencilStage columns{1,
                             channels,
                             {},
                             unit,
                             bytes,
                             bytes / 4,
                             product * static_cast<double>(down),
                             std::vector(filters, StencilSource{down, {down - 1, 0}, channels, bytes, true})};
  const StencilStage rows{filters,
                          channels,
                          {down - 1, 0},
                          std::lcm(unit, channels),
                          filters * bytes,
                          filters * bytes / 4,
                          product * static_cast<double>(along),
                          {{along, {0, along - 1}, channels, bytes}}};
  const std::optional<StencilTile> tile = best_tile({whole.items / channels, pixels, {columns, rows}}, options);
  return tile ? tile->seconds : INFINITY;
}

/// One convolution in halves costs about as much as a direct sum with the taps of both.
bool is_quicker_in_halves(ConvolutionProblem problem, int64_t filters, const Options& options) {
  Pricer pricer(options);
  const double whole = convolution_cost(problem, plan_convolution(problem, options, std::nullopt).plan, pricer);
  if (filters > 1) return seconds_together(problem, filters, options) < static_cast<double>(filters) * whole;
  problem.axes[0].taps += std::exchange(problem.axes[1].taps, 1);
  return convolution_cost(problem, {}, pricer) < whole;
}

/// Along the rows first, where narrow samples lie side by side.
Array in_halves(Array x, const std::array<Array, 2>& factors) {
  const std::vector<int> axes = x.node().as<op::Convolve>()->axes;
  const Array signal = x.operand(0);
  const Array rows = make(*x.graph, op::Convolve{{axes[1]}, op::Convolve::Method::Direct}, {signal, factors[1]},
                          x.type(), with_extent(x.shape(), axes[0], signal.extent(axes[0])));
  return make(*x.graph, op::Convolve{{axes[0]}, op::Convolve::Method::Direct}, {rows, factors[0]}, x.type(),
              x.shape());
}

}  // namespace

Graph separate_kernels(const Graph& graph, const Options& options, Choices& choices) {
  if (options.convolve != ConvolveMethod::Cheapest) return graph;
  const std::vector<int64_t> filters = count_filters(graph);
  // By node: the size of a separated convolution that it is a formula of, or 0.
  std::vector<int64_t> filtered(graph.size());
  // The search is long, and the moments of a picture are several equal problems.
  std::vector<std::pair<std::pair<ConvolutionProblem, int64_t>, bool>> verdicts;
  const auto is_quicker = [&](const std::pair<ConvolutionProblem, int64_t>& problem) {
    const auto known = std::ranges::find(verdicts, problem, [](const auto& verdict) { return verdict.first; });
    if (known != verdicts.end()) return known->second;
    return verdicts.emplace_back(problem, is_quicker_in_halves(problem.first, problem.second, options)).second;
  };
  return rewrite(graph, [&](Array x, NodeId id) {
    const Node& node = graph[id];
    if (node.as<op::Map>() || node.as<op::View>()) {
      for (const NodeId operand : node.operands) filtered[id] = std::max(filtered[id], filtered[operand]);
    }
    // The threads of a reduction share no taps.
    if (node.as<op::Reduce>() && node.operands.size() == 1 && !is_short_reduction(graph, node) &&
        element_count(x.operand(0).shape()) <= filtered[node.operands[0]])
      return with_operands(*x.graph, Node(x.node()), {stored(x.operand(0))});
    if (filters[id] == 0 || !may_separate(x)) return x;
    const std::vector<int> axes = x.node().as<op::Convolve>()->axes;
    const auto factors = outer_factors(x.operand(1), {axes[0], axes[1]});
    if (!factors || !is_quicker({problem_of(x), filters[id]})) return x;
    note(choices, fmt::format("{} x {} taps: along each axis in turn, since they are an outer product",
                              x.operand(1).extent(axes[0]), x.operand(1).extent(axes[1])));
    filtered[id] = element_count(node.shape);
    return in_halves(x, *factors);
  });
}

}  // namespace faltung
