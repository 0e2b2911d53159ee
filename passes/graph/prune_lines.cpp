// A line that does not fit a workgroup takes two trips through memory by the four-step. If it is only a few times
// too long, several workgroups can each read all of it instead, mostly from the cache, and each compute a part.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "passes/costs.h"
#include "passes/graph/graph_passes.h"
#include "passes/graph/phases.h"
#include "passes/graph/rewrite.h"
#include "passes/graph/rows.h"
#include "passes/kernel/radices.h"

namespace faltung {
namespace {

constexpr int64_t most_parts = 4;
/// In the units of `pruned_cost`, on a card whose memory is fast for its arithmetic.
constexpr double four_step_cost = 560;

/// The only transform of a run, if it is of complex rows and in no loop. Several do better by the four-step, whose
/// halves share kernels.
std::optional<NodeId> lone_transform(const Graph& graph, const std::vector<Phase>& phases) {
  std::vector<NodeId> all;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].as<op::Transform>() && !phases[id].setup) all.push_back(id);
  }
  if (all.size() != 1 || phases[all[0]].loop >= 0) return std::nullopt;
  const Node& node = graph[all[0]];
  const op::Transform& transform = *node.as<op::Transform>();
  const bool complex = transform.basis == Basis::Forward || transform.basis == Basis::Inverse;
  if (!complex || transform.rows > 1 || dense_strides(node.shape)[transform.axis] > 1) return std::nullopt;
  return all[0];
}

/// Instructions for an element of the node, which every part will repeat.
double formula_cost(const Graph& graph, const std::vector<Phase>& phases, NodeId root) {
  std::vector<bool> used(root + 1);
  used[root] = true;
  double cost = 0;
  for (NodeId id = root; id >= 0; --id) {
    if (!used[id] || phases[id].setup) continue;
    const Node& node = graph[id];
    if (node.as<op::Reduce>() || node.as<op::Gather>()) return INFINITY;
    if (const auto* map = node.as<op::Map>()) cost += function_cost(map->function, node.type);
    for (const NodeId operand : node.operands) used[operand] = true;
  }
  return cost;
}

/// Each part stores among the samples that the others load, so none could work in place.
bool overwrites_input(const Options& options) {
  return std::ranges::any_of(options.placements, [](const auto& named) { return !named.second.replaces.empty(); });
}

bool would_take_two_trips(int64_t length, int64_t lines, Type type, const Limits& limits) {
  return length > longest_line(type, true, limits) && !fits_alone(length, lines, type, limits);
}

/// One part if the four-step is cheaper.
Pruning best_pruning(int64_t length, Type type, double formula, const Limits& limits) {
  Pruning best;
  double least = four_step_cost;
  for (int64_t parts = 2; parts <= most_parts; ++parts) {
    if (length % parts != 0 || length / parts > longest_lone_line(type, limits)) continue;
    for (const int64_t run : {8, 10, 12, 16, 20, 24}) {
      const int64_t bytes = run * element_bytes(type);
      if (length / parts % run != 0 || bytes % sector_bytes != 0 || bytes > 2 * cache_line_bytes) continue;
      const TeamProblem part{.length = length / parts,
                             .element_words = element_bytes(type) / 4,
                             .most = limits.threads,
                             .pruning = {parts, run}};
      const double cost = least_cost(part) + static_cast<double>(parts) * formula;
      if (cost < least) std::tie(best, least) = std::pair(Pruning{parts, run}, cost);
    }
  }
  return best;
}

}  // namespace

Graph prune_lines(const Graph& graph, const Options& options, Choices& choices) {
  const std::vector<Phase> phases = phases_of(graph);
  const std::optional<NodeId> lone = lone_transform(graph, phases);
  if (options.tuning.vintage < Vintage::Eleventh || !lone || !has_plain_rows(graph, options) ||
      overwrites_input(options))
    return graph;
  const Node& node = graph[*lone];
  op::Transform pruned = *node.as<op::Transform>();
  const int64_t length = node.shape[pruned.axis], lines = element_count(node.shape) / length;
  if (lines <= few_lines || !has_small_radices(length) ||
      !would_take_two_trips(length, lines, node.type, options.limits))
    return graph;
  pruned.pruning = best_pruning(length, node.type, formula_cost(graph, phases, node.operands[0]), options.limits);
  if (pruned.pruning.parts == 1) return graph;
  note(choices, fmt::format("length {}: {} workgroups each compute a part, to save a trip through memory", length,
                            pruned.pruning.parts));
  return rewrite(graph, [&](Array x, NodeId id) {
    return id == *lone ? make(*x.graph, pruned, {x.operand(0)}, x.type(), x.shape()) : x;
  });
}

}  // namespace faltung
