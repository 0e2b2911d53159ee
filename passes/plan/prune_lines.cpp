// A line that does not fit a workgroup takes two trips through memory by the four-step. If it is only a few times
// too long, several workgroups can each read all of it instead, mostly from the cache, and each compute a part.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "passes/costs.h"
#include "passes/plan/line_plans.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/clusters.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

constexpr int64_t most_parts = 4;

/// The nodes that a run computes on the way to `root`, back to the nearest transforms.
std::vector<NodeId> formula_of(const Graph& graph, const std::vector<Phase>& phases, NodeId root) {
  std::vector<bool> used(root + 1);
  used[root] = true;
  std::vector<NodeId> formula;
  for (NodeId id = root; id >= 0; --id) {
    if (!used[id] || phases[id].setup) continue;
    formula.push_back(id);
    if (graph[id].as<op::Transform>()) continue;
    for (const NodeId operand : graph[id].operands) used[operand] = true;
  }
  return formula;
}

/// Instructions for an element, which every part will repeat.
double formula_cost(const Graph& graph, const std::vector<NodeId>& formula) {
  double cost = 0;
  for (const NodeId id : formula) {
    const Node& node = graph[id];
    if (node.as<op::Reduce>() || node.as<op::Gather>()) return INFINITY;
    if (const auto* map = node.as<op::Map>()) cost += function_cost(map->function, node.type);
  }
  return cost;
}

bool is_of_complex_rows(const Node& node) {
  const op::Transform& transform = *node.as<op::Transform>();
  const bool complex = transform.basis == Basis::Forward || transform.basis == Basis::Inverse;
  return complex && transform.rows == 1 && dense_strides(node.shape)[transform.axis] == 1;
}

int64_t length_of(const Node& node) { return node.shape[node.as<op::Transform>()->axis]; }

bool is_filter(const Graph& graph, const std::vector<Phase>& phases, NodeId first, NodeId second) {
  return length_of(graph[first]) == length_of(graph[second]) && graph[first].type == graph[second].type &&
         std::ranges::count(formula_of(graph, phases, graph[second].operands[0]), first) > 0;
}

/// Whether the transforms are one, or the two of a filter, of complex rows and in no loop. More do better by the
/// four-step, whose halves share kernels.
bool can_prune(const Graph& graph, const std::vector<Phase>& phases, const std::vector<NodeId>& all) {
  if (!std::ranges::all_of(all, [&](NodeId id) { return phases[id].loop < 0 && is_of_complex_rows(graph[id]); }))
    return false;
  return all.size() == 1 || (all.size() == 2 && is_filter(graph, phases, all[0], all[1]));
}

/// The parts would have to store what the last kernel of a four-step can reduce.
bool is_only_reduced_along(const Graph& graph, const Cluster& cluster) {
  const NodeId last = cluster.transforms.back();
  bool along = false;
  for (const NodeId id : cluster.nodes) {
    const auto* reduce = graph[id].as<op::Reduce>();
    if (id < last || reduce == nullptr) continue;
    if (std::ranges::count(reduce->axes, graph[id].rank() - 1) == 0) return false;
    along = along || !is_short_reduction(graph, graph[id]);
  }
  return along && std::ranges::none_of(graph.outputs, [&](const Output& output) {
           return std::ranges::binary_search(cluster.nodes, output.value) &&
                  2 * element_count(graph[output.value].shape) > element_count(graph[last].shape);
         });
}

/// Each part stores among the samples that the others load, so none could work in place.
bool overwrites_input(const Cluster& cluster) {
  return std::ranges::any_of(cluster.placements,
                             [](const Placement& placement) { return !placement.replaces.empty(); });
}

/// One part if no pruning beats the best other plan. Each transform of a filter takes a kernel.
Pruning best_pruning(const Sketch& lines, Pricer& pricer) {
  const Options& options = pricer.options();
  Pruning best;
  double least = plan_lines(lines, pricer).seconds;
  for (int64_t parts = 2; parts <= most_parts; ++parts) {
    const int64_t length = lines.length / parts;
    if (lines.length % parts != 0 || length > longest_single_line(lines.type, options)) continue;
    for (const int64_t run : {8, 10, 12, 16, 20, 24}) {
      const int64_t bytes = run * element_bytes(lines.type);
      if (length % run != 0 || bytes % options.machine.sector_bytes != 0 ||
          bytes > 2 * options.machine.cache_line_bytes)
        continue;
      const Sketch part{
          .type = lines.type,
          .length = length,
          .lines = lines.lines * parts,
          .products = lines.products,
          .pruning = {parts, run},
          .formula = static_cast<double>(parts) * lines.formula / static_cast<double>(lines.transforms)};
      const double cost = static_cast<double>(lines.transforms) * pricer.seconds(part);
      if (cost < least) std::tie(best, least) = std::pair(part.pruning, cost);
    }
  }
  return best;
}

Pruning pruning_for(const Graph& graph, const std::vector<Phase>& phases, const Cluster& cluster, Pricer& pricer) {
  const std::vector<NodeId>& all = cluster.transforms;
  if (cluster.setup || !cluster.plain_rows || overwrites_input(cluster) || !can_prune(graph, phases, all) ||
      is_only_reduced_along(graph, cluster))
    return {};
  const Node& last = graph[all.back()];
  Sketch lines = lines_of(last.shape, last.type, last.as<op::Transform>()->axis);
  lines.transforms = std::ssize(all);
  lines.products = lines.transforms - 1;
  for (const NodeId id : all)
    lines.formula += formula_cost(graph, formula_of(graph, phases, graph[id].operands[0]));
  const bool outgrows = lines.length > longest_line(lines.type, true, pricer.options());
  return outgrows && has_small_radices(lines.length) && std::isfinite(lines.formula) ? best_pruning(lines, pricer)
                                                                                     : Pruning();
}

}  // namespace

Graph prune_lines(const Graph& graph, const Options& options, Choices& choices) {
  const std::vector<Phase> phases = phases_of(graph);
  const Clusters clusters(graph, options);
  Pricer pricer(options);
  std::map<NodeId, Pruning> prunings;
  for (const auto& [first, cluster] : clusters.all()) {
    const Pruning pruning = pruning_for(graph, phases, cluster, pricer);
    if (pruning.parts == 1) continue;
    for (const NodeId id : cluster.transforms) prunings[id] = pruning;
    note(choices, fmt::format("length {}: {} workgroups each compute a part, to save a trip through memory",
                              length_of(graph[cluster.transforms[0]]), pruning.parts));
  }
  return rewrite(graph, [&](Array x, NodeId id) {
    if (!prunings.contains(id)) return x;
    op::Transform pruned = *graph[id].as<op::Transform>();
    pruned.pruning = prunings.at(id);
    return make(*x.graph, pruned, {x.operand(0)}, x.type(), x.shape());
  });
}

}  // namespace faltung
