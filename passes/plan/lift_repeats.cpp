// A factor that is the same along a line passes through a transform or a convolution. Where the lines differ only
// by such factors, or not at all, one of them is transformed for all.
#include <bit>

#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

struct Lifted {
  Array lines;
  std::vector<Array> factors;
};

/// Nothing unless the lines are then fewer.
std::optional<Lifted> lift(Array x, AxisSet along, bool scales) {
  Lifted lifted;
  std::vector<Array> factors{x};
  if (scales)
    factors =
        factors_of(is_map(x.node(), Function::Cast) && x.operand(0).type() == real_of(x.type()) ? x.operand(0) : x);
  for (const Array factor : factors) {
    const Array once = without_repeats(factor);
    if ((varying_axes(once.node()) & along) == 0) {
      lifted.factors.push_back(once);
    } else {
      lifted.lines = lifted.lines.graph == nullptr ? once : lifted.lines * once;
    }
  }
  if (lifted.lines.graph == nullptr) return std::nullopt;
  Shape shape = lifted.lines.shape();
  for (const int axis : axes_in(along)) shape[axis] = x.extent(axis);
  if (shape == x.shape()) return std::nullopt;
  lifted.lines = broadcast_to(cast(lifted.lines, x.type()), shape);
  return lifted;
}

Array lift_operand(Array y, int which, AxisSet along, const Machine& machine) {
  const Node node = y.node();
  // A real inverse is linear only over the reals.
  const bool scales = !is_complex(y.operand(which).type()) || is_complex(node.type);
  const std::optional<Lifted> lifted = lift(y.operand(which), along, scales);
  if (!lifted) return y;
  std::vector<Array> operands;
  Shape shape(node.rank(), 1);
  for (int i = 0; i < std::ssize(node.operands); ++i) {
    operands.push_back(i == which ? lifted->lines : y.operand(i));
    for (int axis = 0; axis < node.rank(); ++axis)
      shape[axis] =
          (along & axis_bit(axis)) != 0 ? node.shape[axis] : std::max(shape[axis], operands[i].extent(axis));
  }
  const auto spared = static_cast<double>(element_count(node.shape) - element_count(shape));
  const double each =
      transform_cost(static_cast<int64_t>(std::bit_ceil<uint64_t>(count_along(shape, along))), node.type);
  const double stored = static_cast<double>(element_count(shape)) * element_bytes(node.type);
  if (seconds({.instructions = spared * each}, machine) <=
      seconds({.bytes = 2 * stored}, machine) + seconds({}, machine))
    return y;
  Array result = make(*y.graph, node.operation, operands, node.type, shape);
  for (const Array factor : lifted->factors) result = result * factor;
  return broadcast_to(result, node.shape);
}

/// An operand need not repeat itself along an axis that the other has. Those of a gradient often do.
Array with_fewest_lines(Array y, AxisSet along) {
  const Node node = y.node();
  const auto own_axes = [&](Array other) {
    AxisSet axes = along;
    for (int axis = 0; axis < node.rank(); ++axis) axes |= other.extent(axis) == 1 ? axis_bit(axis) : 0;
    return axes;
  };
  const Array first = without_repeats(y.operand(0), own_axes(y.operand(1)));
  return with_operands(*y.graph, node, {first, without_repeats(y.operand(1), own_axes(first))});
}

}  // namespace

Graph lift_repeats(const Graph& graph, const Options& options) {
  return rewrite(graph, [&](Array x, NodeId id) {
    if (const auto* transform = graph[id].as<op::Transform>())
      return lift_operand(x, 0, axis_bit(transform->axis), options.machine);
    const auto* convolve = graph[id].as<op::Convolve>();
    if (convolve == nullptr || is_integer(x.type())) return x;
    x = with_fewest_lines(x, axis_set(convolve->axes));
    const Array lifted = lift_operand(x, 0, axis_set(convolve->axes), options.machine);
    return lifted.id != x.id ? lifted : lift_operand(x, 1, axis_set(convolve->axes), options.machine);
  });
}

}  // namespace faltung
