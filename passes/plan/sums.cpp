#include "passes/plan/sums.h"

#include <algorithm>

#include "passes/costs.h"
#include "passes/rewrite/broadcasts.h"

namespace faltung {
namespace {

bool is_formula(const Graph& graph, const Node& node) {
  return node.as<op::Map>() || node.as<op::View>() || node.as<op::Gather>() || is_short_reduction(graph, node);
}

/// The type of a factor's values, before they are repeated and made complex.
Type own_type(const Graph& graph, NodeId id) {
  while (graph[id].as<op::View>()) id = graph[id].operands[0];
  const Type type = graph[id].type;
  return is_map(graph[id], Function::Cast) && graph[graph[id].operands[0]].type == real_of(type) ? real_of(type)
                                                                                                 : type;
}

}  // namespace

std::vector<int64_t> largest_sources(const Graph& graph) {
  std::vector<int64_t> sources(graph.size(), 1);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    for (const NodeId operand : node.operands) sources[id] = std::max(sources[id], sources[operand]);
    if (node.as<op::View>()) sources[id] = std::min(sources[id], count_along(node.shape, varying_axes(node)));
    if (!is_formula(graph, node) && !node.as<op::Coordinate>()) sources[id] = element_count(node.shape);
  }
  return sources;
}

std::optional<ProductProblem> as_matrix_product(const Graph& graph, const Node& sum) {
  const Node& terms = graph[sum.operands[0]];
  const op::Reduce& reduce = *sum.as<op::Reduce>();
  if (reduce.reduction != Reduction::Sum || !is_map(terms, Function::Mul)) return std::nullopt;
  const AxisSet kept = varying_axes(sum);
  const AxisSet a = varying_axes(graph[terms.operands[0]]) & kept,
                b = varying_axes(graph[terms.operands[1]]) & kept;
  if ((a & ~b) == 0 || (b & ~a) == 0) return std::nullopt;
  const int64_t rows = count_along(sum.shape, a & ~b), columns = count_along(sum.shape, b & ~a);
  return ProductProblem{element_count(sum.shape) / rows / columns,
                        {rows, columns},
                        count_along(terms.shape, axis_set(reduce.axes)),
                        sum.type,
                        {own_type(graph, terms.operands[0]), own_type(graph, terms.operands[1])}};
}

std::vector<bool> recomputed_in_sums(const Graph& graph, const Machine& machine) {
  const std::vector<int64_t> sources = largest_sources(graph);
  std::vector<int64_t> room(graph.size());  // The bytes that its users could read from a cache.
  std::vector<bool> recomputed(graph.size());
  for (const Output& output : graph.outputs) room[output.value] = INT64_MAX;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    const int64_t count = element_count(node.shape);
    recomputed[id] = is_formula(graph, node) && count > sources[id] && count * element_bytes(node.type) > room[id];
    int64_t passed = is_formula(graph, node) ? room[id] : INT64_MAX;
    if (const auto* sum = node.as<op::Reduce>(); sum != nullptr && sum->serial)
      passed = as_matrix_product(graph, node) ? machine.cache_bytes : machine.core_cache_bytes;
    for (const NodeId operand : node.operands) room[operand] = std::max(room[operand], passed);
  }
  return recomputed;
}

}  // namespace faltung
