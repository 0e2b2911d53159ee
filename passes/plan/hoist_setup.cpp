#include <algorithm>
#include <cmath>

#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/plan/sums.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

double bytes_in(const Node& node) {
  return static_cast<double>(element_count(node.shape)) * element_bytes(node.type);
}

/// What it takes to compute a constant where it is used.
struct Recipe {
  double instructions = 0;  ///< For one element.
  double bytes = 0;         ///< Of all the arrays that it reads and that are not read anyway.
};

class Hoister {
 public:
  Hoister(const Graph& graph, const Options& options)
      : graph_(graph), options_(options), recipes_(graph.size()), seen_(graph.size()), kept_(graph.size()) {}

  /// Decides for a constant that a run reads `reuse` times over.
  void use(NodeId root) {
    for (std::vector<std::pair<NodeId, double>> work{{root, 1}}; !work.empty();) {
      const auto [id, reuse] = work.back();
      work.pop_back();
      if (seen_[id]) continue;
      seen_[id] = true;
      kept_[id] = worth_keeping(id, reuse);
      if (kept_[id]) continue;
      for (const NodeId operand : graph_[id].operands) work.emplace_back(operand, reuse * growth(id, operand));
    }
  }

  /// Nodes are priced in order, each after all decisions about earlier ones that could be made so far.
  void price(NodeId id) {
    const Node& node = graph_[id];
    Recipe& recipe = recipes_[id];
    if (node.as<op::Argument>() || (node.as<op::Table>() && !node.shape.empty())) recipe = {2, bytes_in(node)};
    if (node.as<op::Root>()) recipe.instructions = 25;
    if (const auto* map = node.as<op::Map>()) recipe.instructions = function_cost(map->function, node.type);
    if (node.as<op::Transform>() || node.as<op::Reduce>()) recipe.instructions = INFINITY;
    if (node.as<op::Result>() || node.as<op::Scatter>()) {
      recipe = {2, bytes_in(node)};
      return;
    }
    for (const NodeId operand : node.operands) {
      const Recipe part = kept_[operand] ? Recipe{} : recipes_[operand];
      recipe = {recipe.instructions + part.instructions, recipe.bytes + part.bytes};
    }
  }

  bool kept(NodeId id) const { return kept_[id]; }

 private:
  double growth(NodeId id, NodeId operand) const {
    return std::max(1.0, static_cast<double>(element_count(graph_[id].shape)) /
                             static_cast<double>(element_count(graph_[operand].shape)));
  }

  bool worth_keeping(NodeId id, double reuse) const {
    const Node& node = graph_[id];
    if (node.as<op::Argument>() || node.as<op::Result>() || node.as<op::Scatter>()) return true;
    if (node.operands.empty() && !node.as<op::Root>()) return false;
    if (node.as<op::View>() || node.as<op::Gather>()) {
      // A view that shrinks spares memory, and one that only permutes is as well left to its operand's layout.
      const bool shrinks = element_count(node.shape) < element_count(graph_[node.operands[0]].shape);
      return shrinks && std::isinf(recipes_[id].instructions) && !kept_[node.operands[0]];
    }
    const bool widens = node.operation == Operation(op::Map{Function::Cast}) &&
                        element_bytes(node.type) > element_bytes(graph_[node.operands[0]].type);
    if (widens) return false;
    if (options_.savings.recompute || recomputed_[id]) return std::isinf(recipes_[id].instructions);
    const double per_byte = options_.machine.byte_cost() / (reuse * static_cast<double>(element_count(node.shape)));
    const double margin = 6;  // A load, and a little for the memory that is tied up.
    return recipes_[id].instructions + recipes_[id].bytes * per_byte > margin + bytes_in(node) * per_byte;
  }

  const Graph& graph_;
  const Options& options_;
  std::vector<Recipe> recipes_;
  std::vector<bool> seen_;
  std::vector<bool> kept_;
  std::vector<bool> recomputed_ = recomputed_in_sums(graph_, options_.machine);
};

/// The constants that a run uses directly.
std::vector<bool> frontier(const Graph& graph, const std::vector<Phase>& phases) {
  std::vector<bool> used(graph.size());
  for (const Output& output : graph.outputs) used[output.value] = phases[output.value].setup;
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId operand : graph[id].operands)
      used[operand] = used[operand] || (phases[operand].setup && !phases[id].setup);
  }
  return used;
}

}  // namespace

Graph hoist_setup(const Graph& graph, const Options& options) {
  const std::vector<Phase> phases = phases_of(graph);
  const std::vector<bool> used = frontier(graph, phases);
  Hoister hoister(graph, options);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!phases[id].setup || graph[id].as<op::Loop>()) continue;
    hoister.price(id);
    if (used[id]) hoister.use(id);
  }
  return rewrite(graph, [&](Array x, NodeId id) {
    const bool in_memory =
        graph[id].as<op::Argument>() || graph[id].as<op::Result>() || graph[id].as<op::Scatter>();
    return hoister.kept(id) && !in_memory ? stored(x) : x;
  });
}

}  // namespace faltung
