// Weights that are the same along a line pass into its transform or convolution, and their sum follows them. Eight
// beams of 64 antennas then take eight transforms.
#include <algorithm>
#include <bit>
#include <utility>

#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/graph_passes.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

using enum Function;

AxisSet axes_of(Array x) { return varying_axes(x.node()); }

/// Real numbers that were made complex for a product, as they were before.
Array without_cast(Array x) {
  const Node node = x.node();
  if (node.as<op::View>()) return with_operands(*x.graph, node, {without_cast(x.operand(0))});
  return is_map(node, Cast) && x.operand(0).type() == real_of(node.type) ? x.operand(0) : x;
}

/// A node of the old graph, as the terms of a sum read it.
struct Place {
  NodeId id;
  Shape terms;
  Indices at;
};

/// Each step gives the sum of a place's values times the weights, without its repeats, and nothing unless it gets
/// past a transform.
class Descent {
 public:
  Descent(const Graph& graph, const std::vector<Array>& replaced, const Machine& machine)
      : graph_(graph), replaced_(replaced), machine_(machine) {}

  std::optional<Array> run(NodeId sum) {
    const NodeId terms = graph_[sum].operands[0];
    phase_ = phases_[sum];
    summed_ = axis_set(graph_[sum].as<op::Reduce>()->axes);
    return descend({terms, graph_[terms].shape, coordinates_of(graph_[terms].shape)}, std::nullopt, 0);
  }

 private:
  using Weights = std::optional<Array>;

  Place operand_of(Place place, int i) const {
    place.id = graph_[place.id].operands[i];
    return place;
  }

  /// With the whole extent of the axes `whole`, even if it repeats along them.
  Array value_at(const Place& place, AxisSet whole = 0) const {
    return without_repeats(view(replaced_[place.id], place.terms, place.at), whole);
  }

  std::optional<Array> descend(Place place, const Weights& weights, int depth) const {
    const Node& node = graph_[place.id];
    if (depth > deepest || uses_[place.id] > 1 || phases_[place.id] != phase_ || node.operands.empty())
      return std::nullopt;
    if (const auto* seen = node.as<op::View>()) {
      place.at = substitute(seen->at, place.at);
      return seen->guard.empty() ? descend(operand_of(place, 0), weights, depth + 1) : std::nullopt;
    }
    if (is_map(node, Mul)) return through_product(place, weights, depth);
    if (!weights) return std::nullopt;
    const bool keeps_phase =
        is_complex(node.type) && is_complex(graph_[node.operands[0]].type) && !is_map(node, Conj);
    if (is_complex(weights->type()) && !keeps_phase) return std::nullopt;
    if (node.as<op::Transform>()) return through_transform(place, *weights, depth);
    if (node.as<op::Convolve>()) return through_convolution(place, *weights);
    const bool widens = is_map(node, Cast) && graph_[node.operands[0]].type == real_of(node.type);
    if (!widens && !is_map(node, Neg) && !is_map(node, Real) && !is_map(node, Imag) && !is_map(node, Conj))
      return std::nullopt;
    const std::optional<Array> sum = descend(operand_of(place, 0), weights, depth + 1);
    if (!sum) return std::nullopt;
    return make(*sum->graph, node.operation, {*sum}, node.type, sum->shape());
  }

  /// A factor joins the weights, unless it is the same for all the terms.
  std::optional<Array> through_product(const Place& place, const Weights& weights, int depth) const {
    for (const int side : {0, 1}) {
      const Array factor = without_cast(value_at(operand_of(place, 1 - side)));
      const bool stays = (axes_of(factor) & summed_) == 0;
      const Weights more = stays ? weights : weights ? *weights * factor : factor;
      if (const std::optional<Array> sum = descend(operand_of(place, side), more, depth + 1))
        return stays ? *sum * factor : *sum;
    }
    return std::nullopt;
  }

  /// The axis of the terms that runs along this one of the place, and along nothing else.
  std::optional<int> axis_along(const Place& place, int axis, Array weights) const {
    const std::vector<int> own = place.at[axis].variables();
    const auto moves = [&](const Index& index) { return index.depends_on(own[0]); };
    const bool is_apart = own.size() == 1 && ((summed_ | axes_of(weights)) & axis_bit(own[0])) == 0 &&
                          std::ranges::count_if(place.at, moves) == 1;
    return is_apart ? std::optional(own[0]) : std::nullopt;
  }

  /// An operand of a transform or a convolution, with its whole lines along the `own` axes of the terms.
  Place lines_of(const Place& place, int i, const std::vector<int>& axes, const std::vector<int>& own) const {
    Place lines = operand_of(place, i);
    const Shape& shape = graph_[lines.id].shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) lines.at[axis] = shape[axis] > 1 ? lines.at[axis] : 0;
    for (size_t k = 0; k < axes.size(); ++k) {
      lines.terms[own[k]] = shape[axes[k]];
      lines.at[axes[k]] = coordinates_of(lines.terms)[own[k]];
    }
    return lines;
  }

  /// Fewer lines are transformed, but all their elements are weighted, and not just those that are needed.
  bool gains(const Place& place, const Place& lines, const Shape& result, AxisSet along) const {
    const Node& node = graph_[place.id];
    const auto length = static_cast<int64_t>(std::bit_ceil<uint64_t>(count_along(result, along)));
    const auto time = [&](const Shape& transformed, const Shape& terms) {
      return seconds(
          {.instructions = static_cast<double>(element_count(transformed)) * transform_cost(length, node.type) +
                           static_cast<double>(element_count(terms)) * function_cost(Mul, node.type)},
          machine_);
    };
    return time(result, lines.terms) < time(node.shape, place.terms);
  }

  std::optional<Array> through_transform(const Place& place, Array weights, int depth) const {
    const Node& node = graph_[place.id];
    op::Transform link = *node.as<op::Transform>();
    const int axis = link.axis;
    const std::optional<int> own = axis_along(place, axis, weights);
    if (!own) return std::nullopt;
    const Place lines = lines_of(place, 0, {axis}, {*own});
    const Array plain = sum_over(weights * value_at(lines, summed_ | axis_bit(*own)), summed_);
    const Shape shape = with_extent(plain.shape(), *own, node.shape[axis]);
    if (!gains(place, lines, shape, axis_bit(*own))) return std::nullopt;
    const Array sum = broadcast_to(descend(lines, weights, depth + 1).value_or(plain), plain.shape());
    link.axis = *own;
    const Array result = make(*sum.graph, link, {sum}, node.type, shape);
    return reindex(result, *own, place.terms[*own], [&](const Index&) { return place.at[axis]; });
  }

  /// The weights go to the one operand that differs from term to term. If both do, they go to one that they do not
  /// enlarge, and `move_sums` does the rest.
  std::optional<Array> through_convolution(const Place& place, Array weights) const {
    const Node& node = graph_[place.id];
    op::Convolve convolve = *node.as<op::Convolve>();
    std::vector<int> own;
    own.reserve(convolve.axes.size());
    for (const int axis : convolve.axes) own.push_back(axis_along(place, axis, weights).value_or(-1));
    if (!convolve.summed.empty() || std::ranges::count(own, -1) > 0) return std::nullopt;
    const std::array lines{lines_of(place, 0, convolve.axes, own), lines_of(place, 1, convolve.axes, own)};
    std::vector operands{value_at(lines[0], axis_set(own)), value_at(lines[1], axis_set(own))};
    const auto takes = [&](int i) {
      return (axes_of(operands[1 - i]) & summed_) == 0 || (axes_of(weights) & ~axes_of(operands[i])) == 0;
    };
    const int side = takes(0) ? 0 : 1;
    if (!takes(side)) return std::nullopt;
    operands[side] = weights * operands[side];
    Shape shape = place.terms;
    for (int axis = 0; axis < std::ssize(shape); ++axis)
      shape[axis] = std::max(operands[0].extent(axis), operands[1].extent(axis));
    for (size_t k = 0; k < own.size(); ++k) shape[own[k]] = node.shape[convolve.axes[k]];
    if (count_along(shape, summed_) != count_along(place.terms, summed_)) return std::nullopt;
    const std::vector<int> axes = std::exchange(convolve.axes, axes_in(axis_set(own)));
    Array sum = sum_over(make(*weights.graph, convolve, operands, node.type, shape), summed_);
    if (!gains(place, lines[side], sum.shape(), axis_set(own))) return std::nullopt;
    for (size_t k = 0; k < own.size(); ++k)
      sum = reindex(sum, own[k], place.terms[own[k]], [&](const Index&) { return place.at[axes[k]]; });
    return sum;
  }

  static constexpr int deepest = 40;

  const Graph& graph_;
  const std::vector<Array>& replaced_;
  const Machine& machine_;
  std::vector<int> uses_ = count_uses(graph_);
  std::vector<Phase> phases_ = phases_of(graph_);
  Phase phase_;  ///< What is computed less often stays so.
  AxisSet summed_ = 0;
};

}  // namespace

Graph move_weights(const Graph& graph, const Options& options) {
  std::vector<Array> replaced(graph.size());
  Descent descent(graph, replaced, options.machine);
  bool moved = false;
  Graph result = rewrite(graph, [&](Array x, NodeId id) {
    const auto* sum = graph[id].as<op::Reduce>();
    const bool is_sum = sum != nullptr && sum->reduction == Reduction::Sum && !is_integer(x.type());
    const std::optional<Array> other = is_sum ? descent.run(id) : std::nullopt;
    moved = moved || other;
    return replaced[id] = other ? broadcast_to(cast(*other, x.type()), x.shape()) : x;
  });
  return moved ? move_sums(result) : result;
}

}  // namespace faltung
