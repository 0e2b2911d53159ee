#include <fmt/format.h>

#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/line_plans.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/clusters.h"
#include "passes/rewrite/origins.h"
#include "passes/rewrite/turn_columns.h"
#include "program/pieces.h"

namespace faltung {
namespace {

/// The bytes of an element of an input, or of the narrowest output that a result goes into.
int64_t port_bytes(const Graph& graph, NodeId id, const Cluster& cluster) {
  if (const auto* argument = graph[id].as<op::Argument>()) return bytes_of(graph.ports[argument->port].storage);
  int64_t bytes = element_bytes(graph[id].type);
  for (const auto& [port, value] : graph.outputs) {
    if (value >= id && std::ranges::binary_search(cluster.nodes, value))
      bytes = std::min<int64_t>(bytes, bytes_of(graph.ports[port].storage));
  }
  return bytes;
}

/// The cluster's largest transforms, as one kernel along rows.
Sketch rows_of(const Graph& graph, const Cluster& cluster) {
  const auto samples = [&](NodeId id) { return std::max(graph[id].shape, graph[graph[id].operands[0]].shape); };
  const auto size = [&](NodeId id) { return element_count(samples(id)); };
  const NodeId largest = std::ranges::max(cluster.transforms, {}, size);
  const Node& node = graph[largest];
  const int64_t length = samples(largest)[node.as<op::Transform>()->axis];
  const bool packs = length % 2 == 0 && !(is_complex(node.type) && is_complex(graph[node.operands[0]].type));
  const int64_t transforms = std::ranges::count(cluster.transforms, size(largest), size);
  return {.type = complex_of(node.type),
          .length = packs ? length / 2 : length,
          .lines = size(largest) / length,
          .transforms = transforms,
          .products = transforms - 1,
          .mirrors = packs};
}

/// A team does the neighbouring lines of an overlap-add in turn, so they cannot share their sectors abreast.
bool adds_neighbours(const Graph& graph, const Cluster& cluster) {
  const std::vector<std::optional<Origin>> origins = origins_of(graph);
  return std::ranges::any_of(cluster.nodes, [&](NodeId id) {
    if (!is_short_reduction(graph, graph[id]) || !origins[graph[id].operands[0]]) return false;
    return std::ranges::any_of(origins[graph[id].operands[0]]->line, [&](const Index& line) {
      return line.variables().size() > 1 && line.depends_on(graph[id].as<op::Reduce>()->axes[0]);
    });
  });
}

/// A few columns of narrow elements use a small part of each sector, which is what the copies save.
bool is_quicker_turned(const Graph& graph, const Cluster& cluster, const Columns& columns, Pricer& pricer) {
  const Options& options = pricer.options();
  Sketch rows = rows_of(graph, cluster);
  const auto all_bytes = static_cast<double>(rows.lines * rows.length * element_bytes(rows.type));
  double copies = 0, atomics = 0;
  Sketch across = rows;
  const auto add = [&](const std::vector<NodeId>& ids, Side Sketch::*side) {
    for (const NodeId id : ids) {
      const int64_t each = port_bytes(graph, id, cluster), bytes = element_count(graph[id].shape) * each;
      const int64_t staged =
          graph[id].as<op::Argument>() ? bytes : element_count(graph[id].shape) * element_bytes(graph[id].type);
      copies += staged > piece_bytes(options.limits)
                    ? INFINITY
                    : seconds({.bytes = static_cast<double>(bytes + staged)}, options.machine);
      across.*side = {Way::Across,
                      std::max(id == ids[0] ? 0 : (across.*side).share, static_cast<double>(bytes) / all_bytes)};
      (rows.*side).share = (across.*side).share;
      // Threads that store parts of one word take atomics, which cost more than a copy.
      if (each < 4 && staged > bytes)
        atomics += seconds({.bytes = static_cast<double>(bytes + staged)}, options.machine);
      across.narrowest = std::min(across.narrowest, each);
    }
  };
  add(columns.inputs, &Sketch::in);
  add(columns.results, &Sketch::out);
  // With no copies, turning still lays out the temporaries along the lines.
  if (copies == 0) return adds_neighbours(graph, cluster);
  if (std::isinf(copies)) return false;
  const LinePlan turned = plan_lines(rows, pricer);
  return turned.kernels == 1 && (adds_neighbours(graph, cluster) ||
                                 copies + turned.seconds < atomics + plan_lines(across, pricer).seconds);
}

bool is_dense(const Placement& placement) {
  return placement.strides.empty() && placement.pieces.empty() && !placement.image;
}

}  // namespace

Graph turn_long_columns(const Graph& graph, const Options& options, Choices& choices) {
  const Clusters clusters(graph, options);
  Pricer pricer(options);
  std::vector<Columns> chosen;
  for (const auto& [first, cluster] : clusters.all()) {
    if (cluster.setup || cluster.transforms.empty() || options.savings.no_staging ||
        !std::ranges::all_of(cluster.placements, is_dense))
      continue;
    const std::optional<Columns> columns = find_columns(graph, cluster.nodes);
    if (!columns || !is_quicker_turned(graph, cluster, *columns, pricer)) continue;
    if (!columns->inputs.empty() || !columns->results.empty())
      note(choices,
           fmt::format("columns of {}: as rows, between transposing copies", rows_of(graph, cluster).length));
    chosen.push_back(*columns);
  }
  return chosen.empty() ? graph : turn_columns(graph, chosen);
}

}  // namespace faltung
