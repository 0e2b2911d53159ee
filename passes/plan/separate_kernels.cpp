// A kernel that is an outer product, as a Gaussian is, needs the sum of its sides in taps and not their product.
// Fusion then joins the two short convolutions in one kernel.
#include <fmt/format.h>

#include "passes/costs.h"
#include "passes/plan/convolution_cost.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/outer_factors.h"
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

/// The two halves cost about as much as one direct sum with the taps of both.
bool is_quicker_in_halves(Array x, const Options& options) {
  const op::Convolve& convolve = *x.node().as<op::Convolve>();
  ConvolutionProblem whole{
      .type = x.type(), .items = element_count(x.shape()), .spectra = 1, .method = convolve.method};
  for (const int axis : convolve.axes) {
    const int64_t samples = x.operand(0).extent(axis), taps = x.operand(1).extent(axis);
    whole.axes.push_back({samples, taps, taps - 1, samples - taps + 1});
    whole.items /= x.extent(axis);
  }
  whole.channels = convolve.axes[1] + 1 < x.rank() && x.shape().back() <= most_channels ? x.shape().back() : 1;
  ConvolutionProblem halves = whole;
  halves.axes[0].taps += std::exchange(halves.axes[1].taps, 1);
  Pricer pricer(options);
  return convolution_cost(halves, {}, pricer) <
         convolution_cost(whole, plan_convolution(whole, options, std::nullopt).plan, pricer);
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
  // By node: the size of a separated convolution that it is a formula of, or 0.
  std::vector<int64_t> filtered(graph.size());
  return rewrite(graph, [&](Array x, NodeId id) {
    const Node& node = graph[id];
    if (node.as<op::Map>() || node.as<op::View>()) {
      for (const NodeId operand : node.operands) filtered[id] = std::max(filtered[id], filtered[operand]);
    }
    // The threads of a reduction share no taps.
    if (node.as<op::Reduce>() && node.operands.size() == 1 && !is_short_reduction(graph, node) &&
        element_count(x.operand(0).shape()) <= filtered[node.operands[0]])
      return with_operands(*x.graph, Node(x.node()), {stored(x.operand(0))});
    if (!may_separate(x)) return x;
    const std::vector<int> axes = x.node().as<op::Convolve>()->axes;
    const auto factors = outer_factors(x.operand(1), {axes[0], axes[1]});
    if (!factors || !is_quicker_in_halves(x, options)) return x;
    note(choices, fmt::format("{} x {} taps: along each axis in turn, since they are an outer product",
                              x.operand(1).extent(axes[0]), x.operand(1).extent(axes[1])));
    filtered[id] = element_count(node.shape);
    return in_halves(x, *factors);
  });
}

}  // namespace faltung
