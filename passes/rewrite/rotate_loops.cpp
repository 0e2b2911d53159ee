// A round that ends with an inverse transform, and a next round that starts with a forward one along the same axis,
// can share a kernel. The forward transform becomes one more loop variable, computed from the next values of the
// others.
#include <algorithm>
#include <map>
#include <set>

#include "passes/rewrite/grain.h"
#include "passes/rewrite/graph_passes.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// The last round transforms in vain, so there have to be a few.
constexpr int64_t fewest_rounds = 4;
constexpr size_t longest_lead_in = 200;

/// The nodes of a loop's body that a value is made from, ascending, if only maps and views lie between it and the
/// loop's variables.
std::set<NodeId> lead_in(const Graph& graph, const std::vector<Phase>& phases, NodeId value) {
  std::set<NodeId> nodes{value};
  for (std::vector<NodeId> work = graph[value].operands; !work.empty();) {
    const NodeId id = work.back();
    work.pop_back();
    if (phases[id].loop != phases[value].loop || !nodes.insert(id).second || graph[id].as<op::Carried>()) continue;
    if ((!graph[id].as<op::Map>() && !graph[id].as<op::View>()) || nodes.size() > longest_lead_in) return {};
    work.insert(work.end(), graph[id].operands.begin(), graph[id].operands.end());
  }
  return nodes;
}

/// The line of the last transform that each element comes from, given those of some operands. It may be empty.
Indices line_of(const Node& node, const std::map<NodeId, Indices>& lines) {
  Indices own = coordinates_of(node.shape);
  if (const auto* transform = node.as<op::Transform>()) {
    own[transform->axis] = 0;
    return own;
  }
  if (!node.as<op::Map>() && !node.as<op::View>() && !node.as<op::Reduce>()) return {};
  for (const NodeId operand : node.operands) {
    if (const auto line = lines.find(operand); line != lines.end() && !line->second.empty())
      return substitute(line->second, node.as<op::View>() ? node.as<op::View>()->at : own);
  }
  return {};
}

class Rotator {
 public:
  explicit Rotator(const Graph& graph) : graph_(graph), phases_(phases_of(graph)), replaced_(graph.size()) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (const auto* loop = graph[id].as<op::Loop>()) loops_[loop->loop].node = id;
      lines_[id] = phases_[id].loop >= 0 ? line_of(graph[id], lines_) : Indices();
    }
  }

  Array visit(Array x, NodeId id) {
    if (graph_[id].as<op::Transform>() && phases_[id].loop >= 0) x = carry(x, id);
    if (const auto* loop = graph_[id].as<op::Loop>()) x = extend(x, *loop);
    return replaced_[id] = x;
  }

 private:
  struct Loop {
    NodeId node = -1;
    std::vector<std::pair<Array, std::set<NodeId>>> added;  ///< The new variables, and how each is made.
  };

  int variables(const Loop& loop) const { return static_cast<int>(graph_[loop.node].operands.size()) / 2; }
  NodeId next_of(const Loop& loop, const op::Carried& carried) const {
    return graph_[loop.node].operands[variables(loop) + carried.slot];
  }

  /// Whether a line of the last of `nodes` would take several of the round before, as overlapping tiles do.
  bool spans_lines(const Loop& loop, const std::set<NodeId>& nodes) const {
    std::map<NodeId, Indices> lines;
    for (const NodeId id : nodes) {
      const auto* carried = graph_[id].as<op::Carried>();
      lines[id] = carried != nullptr ? lines_.at(next_of(loop, *carried)) : line_of(graph_[id], lines);
    }
    const NodeId id = *nodes.rbegin();
    const auto moves = [&](const Index& line) { return line.depends_on(graph_[id].as<op::Transform>()->axis); };
    return std::ranges::any_of(lines[graph_[id].operands[0]], moves);
  }

  Array carry(Array x, NodeId id) {
    Loop& loop = loops_.at(phases_[id].loop);
    const Count count = graph_[loop.node].as<op::Loop>()->count;
    const std::set<NodeId> nodes = lead_in(graph_, phases_, id);
    const bool joins = std::ranges::any_of(nodes, [&](NodeId node) {
      const auto* carried = graph_[node].as<op::Carried>();
      if (carried == nullptr) return false;
      // From the end, since a plane has fewer axes than the array that it is made of.
      const int grain = grain_.axis(graph_, next_of(loop, *carried));
      return grain >= 0 && graph_[node].rank() - grain == x.rank() - graph_[id].as<op::Transform>()->axis;
    });
    if (!joins || spans_lines(loop, nodes) || graph_[loop.node].as<op::Loop>()->until >= 0 ||
        (count.param < 0 && count.fixed < fewest_rounds))
      return x;
    const Array first = remake(*x.graph, nodes, [&](NodeId carried) { return graph_[carried].operands[0]; });
    const int slot = variables(loop) + static_cast<int>(loop.added.size());
    return loop.added
        .emplace_back(make(*x.graph, op::Carried{phases_[id].loop, slot}, {first}, x.type(), x.shape()), nodes)
        .first;
  }

  Array extend(Array x, const op::Loop& operation) {
    const Loop& loop = loops_.at(operation.loop);
    std::vector<Array> operands;
    operands.reserve(2 * (variables(loop) + loop.added.size()));
    for (int i = 0; i < 2 * variables(loop); ++i) operands.push_back(x.operand(i));
    for (const auto& [variable, nodes] : loop.added) {
      operands.insert(operands.begin() + std::ssize(operands) / 2, variable);
      operands.push_back(remake(*x.graph, nodes,
                                [&](NodeId carried) { return next_of(loop, *graph_[carried].as<op::Carried>()); }));
    }
    return make(*x.graph, operation, operands, x.type(), x.shape());
  }

  /// The last of `nodes`, with other values for the loop's variables.
  Array remake(Graph& into, const std::set<NodeId>& nodes, const std::function<NodeId(NodeId)>& value_of) const {
    std::map<NodeId, Array> made;
    for (const NodeId id : nodes) {
      if (graph_[id].as<op::Carried>()) {
        made[id] = replaced_[value_of(id)];
        continue;
      }
      std::vector<Array> operands;
      for (const NodeId operand : graph_[id].operands)
        operands.push_back(made.contains(operand) ? made[operand] : replaced_[operand]);
      made[id] = with_operands(into, graph_[id], operands);
    }
    return made.rbegin()->second;
  }

  const Graph& graph_;
  std::vector<Phase> phases_;
  std::map<NodeId, Indices> lines_;
  std::vector<Array> replaced_;
  std::map<int, Loop> loops_;
  Grain grain_;
};

}  // namespace

Graph rotate_loops(const Graph& graph) {
  Rotator rotator(graph);
  return rewrite(graph, [&](Array x, NodeId id) { return rotator.visit(x, id); });
}

}  // namespace faltung
