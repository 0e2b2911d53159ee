#include <fmt/format.h>

#include <set>
#include <utility>

#include "passes/accesses.h"
#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/clusters.h"
#include "passes/rewrite/rewrite.h"
#include "passes/rewrite/tiny_planes.h"

namespace faltung {
namespace {

/// The axes of the cluster's transforms, if those are all of one array's shape and a small team can hold a plane.
std::vector<int> tiny_axes(const Graph& graph, const Cluster& cluster, const Options& options) {
  std::set<int> axes;
  for (const NodeId id : cluster.transforms) {
    const Node& node = graph[id];
    const op::Transform& transform = *node.as<op::Transform>();
    if (transform.rows > 1 || node.type != graph[node.operands[0]].type ||
        node.shape != graph[cluster.transforms[0]].shape)
      return {};
    if (node.shape[transform.axis] > 1) axes.insert(transform.axis);
  }
  if (axes.size() < 2) return {};
  const Node& first = graph[cluster.transforms[0]];
  // `regroup_axes` joins the last axes of Fourier transforms at less cost.
  if (is_complex(first.type) && *axes.begin() + std::ssize(axes) == first.rank()) return {};
  int64_t elements = 1;
  for (const int axis : axes) elements *= first.shape[axis];
  if (elements * element_bytes(first.type) > least_shared_bytes) return {};
  // A thread holds its rows and their results, and has as much again for all else.
  const int64_t team = plane_team(elements), words = elements / team * element_bytes(first.type) / 4;
  const bool in_rows =
      std::ranges::all_of(axes, [&](int axis) { return elements / first.shape[axis] % team == 0; });
  return in_rows && 4 * words <= options.machine.thread_registers ? std::vector(axes.begin(), axes.end())
                                                                  : std::vector<int>();
}

/// Otherwise each change of axis takes another kernel.
bool is_quicker_by_matrices(const Graph& graph, const Cluster& cluster, const Machine& machine) {
  double apart = 0;
  Work joined;
  for (int last = -1; const NodeId id : cluster.transforms) {
    const Node& node = graph[id];
    const int axis = node.as<op::Transform>()->axis;
    const auto elements = static_cast<double>(element_count(node.shape));
    joined.bytes = 2 * elements * element_bytes(node.type);
    joined.instructions +=
        elements * static_cast<double>(node.shape[axis]) * function_cost(Function::Mul, node.type);
    if (std::exchange(last, axis) != axis) apart += seconds({.bytes = joined.bytes}, machine);
  }
  return seconds(joined, machine) < apart;
}

}  // namespace

Graph join_tiny_planes(const Graph& graph, const Options& options, Choices& choices) {
  const Clusters clusters(graph, options);
  return rewrite(graph, [&](Array x, NodeId id) {
    if (!graph[id].as<op::Transform>() || clusters.of(id).setup || (is_double(x.type()) && !options.limits.f64))
      return x;
    const std::vector<int> axes = tiny_axes(graph, clusters.of(id), options);
    if (std::ranges::count(axes, graph[id].as<op::Transform>()->axis) == 0 ||
        !is_quicker_by_matrices(graph, clusters.of(id), options.machine))
      return x;
    Shape extents;
    for (const int axis : axes) extents.push_back(x.extent(axis));
    note(choices,
         fmt::format("{}: by matrices, since a few threads hold a whole block", fmt::join(extents, " x ")));
    return transform_by_matrix(x, axes);
  });
}

}  // namespace faltung
