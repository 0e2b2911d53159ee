#include "passes/plan/channels.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "passes/costs.h"
#include "passes/rewrite/clusters.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

bool has_channels(const Node& node) {
  const auto* transform = node.as<op::Transform>();
  return transform != nullptr && transform->axis < node.rank() - 1 && node.shape.back() > 1 &&
         node.shape.back() <= most_channels;
}

/// The transposes of neighbouring transforms cancel.
Array with_channels_outside(Array x) {
  std::vector<int> there(x.rank()), back(x.rank());
  std::iota(there.begin(), there.end(), 0);
  std::rotate(there.end() - 3, there.end() - 1, there.end());
  for (int axis = 0; axis < x.rank(); ++axis) back[there[axis]] = axis;

  op::Transform moved = *x.node().as<op::Transform>();
  const int64_t extent = x.extent(moved.axis++);
  const Array planar = transpose(x.operand(0), there);
  return transpose(make(*x.graph, moved, {planar}, x.type(), with_extent(planar.shape(), moved.axis, extent)),
                   back);
}

}  // namespace

Graph separate_channels(const Graph& graph, const Options& options) {
  const Clusters clusters(graph, options);
  return rewrite(graph, [&](Array x, NodeId id) {
    if (!has_channels(graph[id]) || !clusters.of(id).plain_rows) return x;
    int outermost = x.rank();
    for (const NodeId other : clusters.of(id).transforms) {
      if (has_channels(graph[other]) && graph[other].rank() == x.rank())
        outermost = std::min(outermost, graph[other].as<op::Transform>()->axis);
    }
    return outermost == x.rank() - 3 ? with_channels_outside(x) : x;
  });
}

}  // namespace faltung
