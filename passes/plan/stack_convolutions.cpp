// A stack of convolutions is one convolution of stacked operands, whose kernel stores straight into the stack.
#include <algorithm>

#include "passes/plan/convolution_plan.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// A view of a convolution, as a crop of one whose other axes are the view's.
struct Cropped {
  std::array<Array, 2> operands;
  op::Convolve convolve;
  Shape starts;
};

std::optional<Cropped> as_cropped(Array x) {
  const auto* seen = x.node().as<op::View>();
  const auto* convolve = seen != nullptr && seen->guard.empty() ? x.operand(0).node().as<op::Convolve>() : nullptr;
  if (convolve == nullptr || !convolve->summed.empty() || is_integer(x.type())) return std::nullopt;
  const Array full = x.operand(0);
  const Indices at = seen->at, own = coordinates_of(x.shape());
  const std::vector<int> axes = convolve->axes;
  Cropped cropped{.convolve = {{}, convolve->method}};
  for (const int axis : axes) {
    const std::vector<int> used = at[axis].variables();
    const auto uses = [&](const Index& index) { return index.depends_on(used[0]); };
    if (used.size() != 1 || at[axis] != own[used[0]] + at[axis].offset() || std::ranges::count_if(at, uses) > 1)
      return std::nullopt;
    cropped.convolve.axes.push_back(used[0]);
    cropped.starts.push_back(at[axis].offset());
  }
  if (!std::ranges::is_sorted(cropped.convolve.axes)) return std::nullopt;
  for (const int side : {0, 1}) {
    const Array operand = full.operand(side);
    Shape shape = x.shape();
    for (size_t i = 0; i < axes.size(); ++i) shape[cropped.convolve.axes[i]] = operand.extent(axes[i]);
    Indices place = at;
    for (size_t i = 0; i < axes.size(); ++i) place[axes[i]] = coordinates_of(shape)[cropped.convolve.axes[i]];
    for (int axis = 0; axis < operand.rank(); ++axis) place[axis] = operand.extent(axis) > 1 ? place[axis] : 0;
    cropped.operands[side] = view(operand, shape, place);
  }
  return cropped;
}

std::optional<Array> stacked(Array x) {
  const std::optional<Cropped> a = as_cropped(x.operand(1)), b = as_cropped(x.operand(2));
  if (!a || !b || a->convolve != b->convolve || a->starts != b->starts) return std::nullopt;
  const std::vector<int>& axes = a->convolve.axes;
  const Array mask = without_repeats(x.operand(0));
  // A small kernel is a formula, which needs no store.
  if ((varying_axes(mask.node()) & axis_set(axes)) != 0 ||
      count_along(a->operands[1].shape(), axis_set(axes)) <= most_direct_taps)
    return std::nullopt;
  std::vector<Array> operands;
  for (const int side : {0, 1}) {
    if (a->operands[side].shape() != b->operands[side].shape()) return std::nullopt;
    const Array first = without_repeats(a->operands[side], axis_set(axes)),
                second = without_repeats(b->operands[side], axis_set(axes));
    operands.push_back(first.id == second.id ? first : where(mask, first, second));
  }
  Shape shape(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis)
    shape[axis] = std::max(operands[0].extent(axis), operands[1].extent(axis));
  for (const int axis : axes) shape[axis] = operands[0].extent(axis) + operands[1].extent(axis) - 1;
  Array y = make(*x.graph, a->convolve, operands, x.type(), shape);
  for (size_t i = 0; i < axes.size(); ++i) y = window(y, axes[i], a->starts[i], x.extent(axes[i]));
  return broadcast_to(y, x.shape());
}

}  // namespace

Graph stack_convolutions(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  const auto is_own = [&](NodeId id) {
    return uses[id] == 1 && graph[id].as<op::View>() && uses[graph[id].operands[0]] == 1;
  };
  return rewrite(graph, [&](Array x, NodeId id) {
    const Node& node = graph[id];
    const bool stacks = is_map(node, Function::Where) && graph[node.operands[0]].as<op::View>() &&
                        graph[graph[node.operands[0]].operands[0]].as<op::Table>() && is_own(node.operands[1]) &&
                        is_own(node.operands[2]);
    return stacks ? stacked(x).value_or(x) : x;
  });
}

}  // namespace faltung
