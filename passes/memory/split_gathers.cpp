// Which piece of a buffer a gather, or a round of a long sum of products, reads is known only on the device, so it
// must bind all that its axis runs through.
#include <algorithm>

#include "base/arithmetic.h"
#include "passes/check_limits.h"
#include "passes/costs.h"
#include "passes/memory/memory_passes.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// Gathers from each stretch of the axis in turn, and keeps what the last stretch to start at or before the index
/// gave.
Array gather_in_stretches(Array x, Array source, int64_t stretch) {
  const op::Gather gather = *x.node().as<op::Gather>();
  const int64_t extent = source.extent(gather.axis);
  const Array indices = x.operand(1);
  Array result;
  for (int64_t start = 0; start < std::min<int64_t>(extent, INT32_MAX); start += stretch) {
    const Array first = literal(*x.graph, static_cast<double>(start), Type::I32);
    const Array part = window(source, gather.axis, start, std::min(stretch, extent - start));
    const Array taken = make(*x.graph, gather, {part, indices - first}, x.type(), x.shape());
    result = stored(start == 0 ? taken : where(map(Function::Less, {indices, first}), result, taken));
  }
  return result;
}

/// The bytes of its operand that a view runs through along one axis.
int64_t reach_along(Array view, int axis) {
  std::vector<Interval> ranges(view.rank());
  ranges[axis].high = view.extent(axis) - 1;
  return flatten(view.node().as<op::View>()->at, view.operand(0).shape()).bounds(ranges).size() *
         element_bytes(view.type());
}

/// For a reduction that a thread does in a loop, and so a sum of products of two views.
Array sum_in_stretches(Array x, int64_t room) {
  const int axis = x.node().as<op::Reduce>()->axes[0];
  const Array left = x.operand(0).operand(0), right = x.operand(0).operand(1);
  const int64_t extent = left.extent(axis), reach = reach_along(left, axis) + reach_along(right, axis);
  if (reach <= room) return x;
  const int64_t stretch = std::max<int64_t>(extent / ceil_div(reach, room), 1);
  Array total;
  for (int64_t start = 0; start < extent; start += stretch) {
    const int64_t count = std::min(stretch, extent - start);
    const Array terms = window(left, axis, start, count) * window(right, axis, start, count);
    const Array part =
        count == 1
            ? terms
            : make(*x.graph,
                   op::Reduce{.reduction = Reduction::Sum, .axes = {axis}, .serial = count > short_reduction},
                   {terms}, x.type(), x.shape());
    total = stored(start == 0 ? part : total + part);
  }
  return total;
}

bool is_looped_sum(Array x) {
  const auto* sum = x.node().as<op::Reduce>();
  const auto is_view = [&](NodeId id) { return (*x.graph)[id].as<op::View>() != nullptr; };
  return sum != nullptr && sum->serial && is_map(x.operand(0).node(), Function::Mul) &&
         std::ranges::all_of(x.operand(0).node().operands, is_view);
}

}  // namespace

Graph split_gathers(const Graph& graph, const Limits& limits) {
  // The indices, the result before and the result after may each straddle two pieces.
  const int64_t room = (limits.max_bindings - 6) * limits.max_binding_bytes;
  return rewrite(graph, [&](Array x, NodeId id) {
    if (is_looped_sum(x)) return sum_in_stretches(x, room);
    const auto* gather = graph[id].as<op::Gather>();
    if (gather == nullptr) return x;
    const Array source = x.operand(0);
    const int64_t step = dense_strides(source.shape())[gather->axis] * element_bytes(source.type());
    // A source that is computed where it is read may read several arrays, and wider ones.
    constexpr int64_t margin = 4;
    if (source.extent(gather->axis) * step * margin <= room) return x;
    if (!source.node().as<op::Argument>())
      check_array(element_count(source.shape()) * element_bytes(source.type()), limits);
    const Array held = source.node().as<op::Argument>() ? source : stored(source);
    return gather_in_stretches(x, held, std::max<int64_t>(room / step, 1));
  });
}

}  // namespace faltung
