#include "passes/rewrite/signals.h"

#include <algorithm>
#include <utility>

#include "passes/rewrite/phases.h"

namespace faltung {
namespace {

class Follower {
 public:
  Follower(const Graph& graph, const std::map<NodeId, Chain>& chains)
      : graph_(graph), chains_(chains), meeting_of_(graph.size(), -1) {
    for (const auto& [last, chain] : chains) starts_[chain.first()] = &chain;
  }

  std::vector<Meeting> run() && {
    const std::vector<Phase> phases = phases_of(graph_);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!phases[id].setup) visit(id);
    }
    std::erase_if(meetings_, [](const Meeting& meeting) { return meeting.inverses.empty(); });
    return std::move(meetings_);
  }

 private:
  void visit(NodeId id) {
    const Node& node = graph_[id];
    if (has_basis(id, Basis::RealInverse) && chains_.contains(id) && !chains_.at(id).paired) {
      meeting_of_[id] = static_cast<int>(meetings_.size());
      meetings_.push_back({.inverses = {id}});
    } else if (node.as<op::Map>()) {
      join_operands(id);
    } else if (!node.as<op::Loop>()) {
      for (const NodeId operand : node.operands) {
        if (meeting_of_[operand] >= 0) use(meeting_of_[operand], id);
      }
    }
  }

  void join_operands(NodeId id) {
    int& joined = meeting_of_[id];
    bool open = false;
    for (const NodeId operand : graph_[id].operands) {
      const int other = meeting_of_[operand];
      if (other < 0) open = open || !is_small(operand);
      if (other >= 0 && joined >= 0 && other != joined) merge(joined, other);
      if (joined < 0) joined = other;
    }
    if (joined >= 0 && open) meetings_[joined].open = true;
  }

  void merge(int into, int from) {
    Meeting& both = meetings_[into];
    const Meeting other = std::exchange(meetings_[from], {});
    both.mixed = both.mixed || other.mixed || axes_of(both) != axes_of(other);
    both.open = both.open || other.open;
    both.inverses.insert(both.inverses.end(), other.inverses.begin(), other.inverses.end());
    both.forwards.insert(both.forwards.end(), other.forwards.begin(), other.forwards.end());
    std::ranges::replace(meeting_of_, from, into);
  }

  void use(int number, NodeId user) {
    Meeting& meeting = meetings_[number];
    const Chain* chain = has_basis(user, Basis::RealForward) && starts_.contains(user) ? starts_.at(user) : nullptr;
    if (chain == nullptr || std::ssize(chain->links) != axes_of(meeting)) {
      meeting.mixed = true;
    } else if (!chain->paired) {
      meeting.forwards.push_back(chain->last());
    }
  }

  /// A broadcast of a row's worth or less, which is cheap to read in any order.
  bool is_small(NodeId id) const {
    const Node& node = graph_[id];
    return node.as<op::View>() && !node.shape.empty() &&
           element_count(graph_[node.operands[0]].shape) <= node.shape.back();
  }

  bool has_basis(NodeId id, Basis basis) const {
    const auto* transform = graph_[id].as<op::Transform>();
    return transform != nullptr && transform->basis == basis;
  }

  int64_t axes_of(const Meeting& meeting) const { return std::ssize(chains_.at(meeting.inverses[0]).links); }

  const Graph& graph_;
  const std::map<NodeId, Chain>& chains_;
  std::map<NodeId, const Chain*> starts_;  ///< By their first node.
  std::vector<int> meeting_of_;            ///< By node; negative if it is no such signal.
  std::vector<Meeting> meetings_;
};

}  // namespace

std::vector<Meeting> find_meetings(const Graph& graph, const std::map<NodeId, Chain>& chains) {
  return Follower(graph, chains).run();
}

}  // namespace faltung
