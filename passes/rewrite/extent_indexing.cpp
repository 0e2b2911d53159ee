#include "passes/rewrite/extent_indexing.h"

#include <algorithm>

#include "ir/host_map.h"

namespace faltung {

std::vector<bool> extent_indexing(const Graph& graph) {
  std::vector<bool> is_index(graph.size()), has_extent(graph.size()), indexing(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const auto* param = node.as<op::Param>();
    const bool is_extent = param != nullptr && graph.params[param->param].is_extent();
    const bool is_formula =
        is_extent || node.as<op::Coordinate>() || node.as<op::Map>() || node.as<op::View>() || node.as<op::Table>();
    is_index[id] = is_formula && is_whole(node.type) &&
                   std::ranges::all_of(node.operands, [&](NodeId operand) -> bool { return is_index[operand]; });
    has_extent[id] = is_index[id] && (is_extent || std::ranges::any_of(node.operands, [&](NodeId operand) -> bool {
                                        return has_extent[operand];
                                      }));
    indexing[id] = has_extent[id] || (node.as<op::Gather>() && has_extent[node.operands[1]]) ||
                   (node.operation == Operation(op::Map{Function::Where}) && has_extent[node.operands[0]]);
  }
  return indexing;
}

}  // namespace faltung
