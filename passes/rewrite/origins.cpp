#include "passes/rewrite/origins.h"

#include <algorithm>
#include <utility>

#include "passes/rewrite/phases.h"

namespace faltung {

bool Origin::line_depends_on(int axis) const {
  return std::ranges::any_of(line, [axis](const Index& index) { return index.depends_on(axis); });
}

std::vector<std::optional<Origin>> origins_of(const Graph& graph) {
  const std::vector<Phase> phases = phases_of(graph);
  const auto rank = [&](const Origin& origin) {
    return std::pair(element_count(graph[origin.transform].shape), origin.transform);
  };
  std::vector<std::optional<Origin>> origins(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    std::optional<Origin>& origin = origins[id];
    if (const auto* transform = node.as<op::Transform>(); transform != nullptr && transform->pruning.parts == 1) {
      Indices line = coordinates_of(node.shape);
      const Index position = std::exchange(line[transform->axis], 0);
      origin = {id, line, position};
    }
    if (!node.as<op::Map>() && !node.as<op::View>()) continue;
    for (const NodeId operand : node.operands) {
      const std::optional<Origin>& other = origins[operand];
      if (other && phases[operand] == phases[id] && (!origin || rank(*other) > rank(*origin))) origin = other;
    }
    if (const auto* view = node.as<op::View>(); view != nullptr && origin)
      origin = {origin->transform, substitute(origin->line, view->at), origin->position.substitute(view->at)};
  }
  return origins;
}

}  // namespace faltung
