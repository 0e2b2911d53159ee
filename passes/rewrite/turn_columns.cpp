#include "passes/rewrite/turn_columns.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "passes/costs.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// Moves an axis to the end, or the last back to there.
Array move_axis(Array x, int axis, bool back) {
  std::vector<int> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + axis, back ? order.end() - 1 : order.begin() + axis + 1, order.end());
  return transpose(x, order);
}

/// The transposes between neighbouring nodes cancel.
Array turned(Array x, int axis) {
  Node node = x.node();
  std::vector<Array> operands;
  operands.reserve(node.operands.size());
  for (const NodeId operand : node.operands) operands.push_back(move_axis({x.graph, operand}, axis, false));
  if (auto* transform = std::get_if<op::Transform>(&node.operation)) transform->axis = node.rank() - 1;
  const Shape shape = move_axis(x, axis, false).shape();
  return move_axis(make(*x.graph, node.operation, operands, node.type, shape), axis, true);
}

class Finder {
 public:
  Finder(const Graph& graph, std::vector<NodeId> nodes) : graph_(graph), nodes_(std::move(nodes)) {}

  std::optional<Columns> run() && {
    for (const NodeId id : std::views::reverse(nodes_)) follow_back(id);
    for (const NodeId id : nodes_) follow_on(id);
    for (const Output& output : graph_.outputs) note_result(output.value);
    return agree_ ? std::optional(std::move(columns_)) : std::nullopt;
  }

 private:
  void assign(NodeId id, int axis) { agree_ = columns_.axes.emplace(id, axis).first->second == axis && agree_; }
  bool runs_across(NodeId id) const { return !is_contiguous(graph_[id].shape, columns_.axes.at(id)); }

  void note_result(NodeId id) {
    if (transformed_.contains(id) && runs_across(id) && std::ranges::count(columns_.results, id) == 0)
      columns_.results.push_back(id);
  }

  void follow_back(NodeId id) {
    const Node& node = graph_[id];
    // A loop's variables stay as they lie.
    if (node.as<op::Scatter>() || (node.as<op::Carried>() && (!columns_.axes.contains(id) || runs_across(id))))
      agree_ = false;
    if (const auto* transform = node.as<op::Transform>()) assign(id, transform->axis);
    const auto known = columns_.axes.find(id);
    if (known == columns_.axes.end()) return;
    const int axis = known->second;
    if (node.as<op::Argument>() && runs_across(id)) columns_.inputs.push_back(id);
    for (const NodeId operand : node.operands) {
      if (!std::ranges::binary_search(nodes_, operand)) continue;
      if (node.as<op::Map>() || node.as<op::Transform>()) assign(operand, axis);
      for (int i = 0; node.as<op::View>() && i < graph_[operand].rank(); ++i) {
        if (node.as<op::View>()->at[i].depends_on(axis)) assign(operand, i);
      }
    }
  }

  /// The work leaves the turned arrays where it meets an input that no transform needs, unless that is small.
  void follow_on(NodeId id) {
    const Node& node = graph_[id];
    if (node.as<op::Transform>()) transformed_.insert(id);
    int64_t& other = other_inputs_[id];
    if (node.as<op::Argument>() && !columns_.axes.contains(id)) other = element_count(node.shape);
    for (const NodeId operand : node.operands) other = std::max(other, other_inputs_[operand]);
    for (const NodeId operand : node.operands) {
      if (!transformed_.contains(operand) || (!node.as<op::Map>() && !node.as<op::View>())) continue;
      const int axis = columns_.axes.at(operand);
      const std::vector<int> own =
          node.as<op::View>() ? node.as<op::View>()->at[axis].variables() : std::vector{axis};
      if (node.as<op::Map>() && 2 * other > element_count(node.shape)) {
        note_result(operand);
      } else if (own.size() == 1) {
        assign(id, own[0]);
        transformed_.insert(id);
      }
    }
  }

  const Graph& graph_;
  std::vector<NodeId> nodes_;
  Columns columns_;
  std::set<NodeId> transformed_;
  std::map<NodeId, int64_t> other_inputs_;  ///< The elements of the largest that a node is made from.
  bool agree_ = true;
};

}  // namespace

std::optional<Columns> find_columns(const Graph& graph, const std::vector<NodeId>& nodes) {
  const std::vector<Phase> phases = phases_of(graph);
  std::vector<NodeId> in_run = nodes;
  std::erase_if(in_run, [&](NodeId id) { return phases[id].setup; });
  return Finder(graph, std::move(in_run)).run();
}

Graph turn_columns(const Graph& graph, const std::vector<Columns>& all) {
  std::map<NodeId, int> axes;
  std::set<NodeId> copied;
  for (const Columns& columns : all) {
    axes.insert(columns.axes.begin(), columns.axes.end());
    copied.insert(columns.inputs.begin(), columns.inputs.end());
    copied.insert(columns.results.begin(), columns.results.end());
  }
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto axis = axes.find(id);
    if (axis == axes.end()) return x;
    if (graph[id].as<op::Map>() || graph[id].as<op::Transform>()) x = turned(x, axis->second);
    return copied.contains(id) ? move_axis(stored(move_axis(x, axis->second, false)), axis->second, true) : x;
  });
}

}  // namespace faltung
