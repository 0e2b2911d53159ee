#include "passes/rewrite/clusters.h"

#include <algorithm>
#include <set>

#include "base/arithmetic.h"
#include "passes/costs.h"
#include "passes/rewrite/components.h"
#include "program/pieces.h"

namespace faltung {
namespace {

/// By node: whether it is made from a transform, a reduction or a loop's variable, without leaving setup.
std::vector<bool> results_of(const Graph& graph, const std::vector<Phase>& phases) {
  std::vector<bool> results(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const auto passes_on = [&](NodeId operand) {
      return results[operand] && phases[operand].setup == phases[id].setup;
    };
    results[id] = node.as<op::Transform>() || node.as<op::Reduce>() || node.as<op::Carried>() ||
                  std::ranges::any_of(node.operands, passes_on);
  }
  return results;
}

std::vector<NodeId> with_ancestors(const Graph& graph, std::vector<NodeId> work) {
  std::set<NodeId> all;
  while (!work.empty()) {
    const NodeId id = work.back();
    work.pop_back();
    if (all.insert(id).second) std::ranges::copy(graph[id].operands, std::back_inserter(work));
  }
  return {all.begin(), all.end()};
}

std::vector<Port> ports_among(const Graph& graph, const std::vector<NodeId>& nodes, bool setup) {
  std::vector<Port> ports;
  for (const NodeId id : nodes) {
    if (const auto* argument = graph[id].as<op::Argument>()) ports.push_back(graph.ports[argument->port]);
  }
  for (const auto& [port, value] : graph.outputs) {
    // An input that is also an output says nothing of the transforms that read it.
    const bool made = !setup && !graph[value].as<op::Argument>() && std::ranges::binary_search(nodes, value);
    if (made) ports.push_back(graph.ports[port]);
  }
  return ports;
}

bool transposes(const Node& node) {
  const auto* view = node.as<op::View>();
  if (view == nullptr || view->at.empty() || node.shape.empty() || node.shape.back() == 1) return false;
  const auto along_rows = [&](const Index& index) { return index.depends_on(node.rank() - 1); };
  return !view->at.back().is_constant() && !along_rows(view->at.back()) &&
         std::ranges::any_of(view->at, along_rows);
}

/// A run reads a constant in whatever order setup leaves it, so only its pieces count.
void study_memory(Cluster& cluster, const Graph& graph, const std::vector<Phase>& phases, const Options& options) {
  bool across = std::ranges::any_of(
      cluster.nodes, [&](NodeId id) { return phases[id].setup == cluster.setup && transposes(graph[id]); });
  int64_t cuts = 0;
  for (const Port& port : ports_among(graph, cluster.nodes, cluster.setup)) {
    cuts += ceil_div(element_count(port.shape) * bytes_of(port.storage), piece_bytes(options.limits)) - 1;
    const auto placed = options.placements.find(port.name);
    if (placed == options.placements.end()) continue;
    const Placement& placement = cluster.placements.emplace_back(placed->second);
    cuts += std::max<int64_t>(std::ssize(placement.pieces) - 1, 0);
    const bool streams = cluster.setup || port.role != Role::Const;
    across =
        across || (streams && !placement.strides.empty() && std::abs(placement.strides.back()) > most_channels);
  }
  // Rows that lie far apart would be in more of the pieces of a split array than a kernel may bind.
  cluster.plain_rows = !across && 4 * cuts <= options.limits.max_bindings;
}

}  // namespace

Clusters::Clusters(const Graph& graph, const Options& options) {
  const std::vector<Phase> phases = phases_of(graph);
  const std::vector<bool> results = results_of(graph, phases);
  first_ = components(graph, [&](NodeId user, NodeId operand) {
    return results[operand] && phases[operand].setup == phases[user].setup;
  });
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!results[id]) continue;
    Cluster& cluster = clusters_[first_[id]];
    cluster.setup = phases[id].setup;
    cluster.nodes.push_back(id);
    if (graph[id].as<op::Transform>()) cluster.transforms.push_back(id);
  }
  for (auto& [first, cluster] : clusters_) {
    cluster.nodes = with_ancestors(graph, std::move(cluster.nodes));
    study_memory(cluster, graph, phases, options);
  }
}

}  // namespace faltung
