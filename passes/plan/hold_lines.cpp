// A bank of mel filters, a smoothing of bins and a real inverse all read each element of a transformed line more
// than once. Each read repeats the work since the transform and takes an exchange of its own, unless the line is
// held.
#include <set>

#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/origins.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// The one axis of a value that runs along its lines, if the rest only tell those apart. The views of
/// a plane are its own reorderings, which read nothing twice.
std::optional<int> axis_along(const Graph& graph, NodeId id, const Origin& origin) {
  const std::vector<int> axes = origin.position.variables();
  if (axes.size() != 1 || origin.line_depends_on(axes[0])) return std::nullopt;
  const Node& transform = graph[origin.transform];
  if (transform.as<op::Transform>()->rows > 1) return std::nullopt;
  const bool fits = graph[id].shape[axes[0]] <= 2 * transform.shape[transform.as<op::Transform>()->axis] + 2;
  return fits && element_count(graph[id].shape) <= 3 * element_count(transform.shape) ? std::optional(axes[0])
                                                                                      : std::nullopt;
}

/// How many times over a user reads each line of its first operand. A view that takes each element for a few
/// neighbours, as from complex numbers to reals, does that in one thread.
double reads_along(const Node& user, const Shape& source, int axis) {
  const double growth = static_cast<double>(element_count(user.shape)) / static_cast<double>(element_count(source));
  // The terms of a sum over a table of places each take an exchange, however few elements they read.
  if (const auto* gather = user.as<op::Gather>(); gather != nullptr && gather->axis == axis)
    return user.rank() > std::ssize(source) ? short_reduction : growth;
  const auto* view = user.as<op::View>();
  if (view == nullptr) return 0;
  const std::vector<int> axes = view->at[axis].variables();
  double reads = 1 / static_cast<double>(source[axis]);
  for (const int own : axes) reads *= static_cast<double>(user.shape[own]);
  return std::min(axes.size() == 1 ? std::min(reads, 1.0) : reads, growth);
}

/// The instructions for an element, since the transforms or the held lines before it.
double work_since(const Graph& graph, const std::vector<std::optional<Origin>>& origins,
                  const std::vector<int>& held, NodeId id) {
  double work = 0;
  for (std::set<NodeId> pending{id}; !pending.empty();) {
    const Node& node = graph[pending.extract(*pending.rbegin()).value()];
    if (node.as<op::Transform>()) continue;
    if (const auto* map = node.as<op::Map>()) work += function_cost(map->function, node.type);
    for (const NodeId operand : node.operands) {
      if (origins[operand] && held[operand] < 0) pending.insert(operand);
    }
  }
  return work;
}

}  // namespace

Graph hold_lines(const Graph& graph) {
  const std::vector<std::optional<Origin>> origins = origins_of(graph);
  std::vector<double> reads(graph.size());
  std::vector<int> held(graph.size(), -1);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].operands.empty() || !origins[graph[id].operands[0]]) continue;
    const NodeId source = graph[id].operands[0];
    if (const std::optional<int> axis = axis_along(graph, source, *origins[source]))
      reads[source] += reads_along(graph[id], graph[source].shape, *axis);
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (reads[id] <= 1) continue;
    // An exchange stores and loads each word. Of the reads, one may find its elements in registers, and one is as
    // the exchange of the held line.
    const double exchange = element_bytes(graph[id].type), spare = reads[id] - 1;
    if (spare * work_since(graph, origins, held, id) + (spare - 1) * exchange > 2 * exchange)
      held[id] = *axis_along(graph, id, *origins[id]);
  }
  return rewrite(graph, [&](Array x, NodeId id) { return held[id] < 0 ? x : held_along(x, held[id]); });
}

}  // namespace faltung
