#include "passes/rewrite/chains.h"

#include <algorithm>
#include <set>

#include "passes/costs.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

constexpr size_t most_links = 3;
constexpr size_t most_operands = 8;  // Chains that one product is followed back to.

std::optional<Basis> sign_of(const Node& node) {
  const auto* transform = node.as<op::Transform>();
  if (transform == nullptr || transform->rows > 1) return std::nullopt;
  switch (transform->basis) {
    case Basis::Forward:
    case Basis::RealForward: return Basis::Forward;
    case Basis::Inverse:
    case Basis::RealInverse: return Basis::Inverse;
    default: return std::nullopt;
  }
}

class Finder {
 public:
  explicit Finder(const Graph& graph)
      : graph_(graph), uses_(count_uses(graph)), user_(graph.size(), -1), taken_(graph.size()) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      for (const NodeId operand : graph[id].operands) user_[operand] = id;
    }
  }

  std::map<NodeId, Chain> run() && {
    std::map<NodeId, Chain> chains;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!sign_of(graph_[id]) || graph_[id].as<op::Transform>()->axis != graph_[id].rank() - 1) continue;
      const Basis basis = graph_[id].as<op::Transform>()->basis;
      Chain chain{{id}};
      if (basis != Basis::RealForward) chain = follow(id, false);
      if (basis != Basis::RealInverse && chain.links.size() == 1) chain = follow(id, true);
      if (chain.links.size() == 1) {
        if (basis != *sign_of(graph_[id])) continue;
        chain.outwards = basis == Basis::Forward;
      }
      for (const NodeId link : chain.links) taken_[link] = true;
      chains[chain.last()] = chain;
    }
    return chains;
  }

 private:
  Chain follow(NodeId id, bool outwards) const {
    Chain chain{{id}, outwards};
    while (chain.links.size() < most_links) {
      const NodeId last = chain.links.back();
      const NodeId next = outwards ? user_[last] : graph_[last].operands[0];
      const op::Transform wanted{*sign_of(graph_[id]), graph_[last].as<op::Transform>()->axis - 1};
      if (next < 0 || uses_[outwards ? last : next] != 1 || taken_[next]) break;
      if (graph_[next].operation != Operation(wanted)) break;
      chain.links.push_back(next);
    }
    return chain;
  }

  const Graph& graph_;
  std::vector<int> uses_;
  std::vector<NodeId> user_;
  std::vector<bool> taken_;
};

Shape spectrum_of(const Graph& graph, const Chain& chain) {
  const Shape& shape = graph[chain.links.back()].shape;
  return {shape.end() - std::ssize(chain.links), shape.end()};
}

/// A slice, a reduction, a gather, a scatter or a transform.
bool mixes(const Graph& graph, const Node& node) {
  if (node.as<op::View>()) return element_count(node.shape) < element_count(graph[node.operands[0]].shape);
  return node.as<op::Reduce>() || node.as<op::Gather>() || node.as<op::Scatter>() || node.as<op::Transform>();
}

/// Across many of a chain's spectra, each of which is one term.
bool sums_items(const Graph& graph, const Node& node, const Chain& chain) {
  const auto* sum = node.as<op::Reduce>();
  const int64_t all = element_count(graph[chain.last()].shape);
  return sum != nullptr && chain.links.size() > 1 && !sum->axes.empty() &&
         sum->axes.back() < node.rank() - std::ssize(chain.links) &&
         element_count(graph[node.operands[0]].shape) == all && all > most_channels * element_count(node.shape);
}

/// Follows the spectrum of each outward chain to the next transform.
void follow_spectra(const Graph& graph, std::map<NodeId, Chain>& chains) {
  std::map<NodeId, Chain*> inwards;  // By their first node.
  for (auto& [last, chain] : chains) {
    if (!chain.outwards) inwards[chain.first()] = &chain;
  }
  const std::vector<Phase> phases = phases_of(graph);
  std::vector<std::set<NodeId>> made_from(graph.size());
  std::vector<std::pair<Chain*, Chain*>> pairs;
  for (NodeId id = 0; id < graph.size(); ++id) {
    std::set<NodeId>& sources = made_from[id];
    for (const NodeId operand : graph[id].operands) {
      // A filter's spectrum is read from memory, in whatever order suits.
      if (sources.size() < most_operands && phases[operand].setup == phases[id].setup)
        sources.insert(made_from[operand].begin(), made_from[operand].end());
    }
    const auto inward = inwards.find(id);
    for (const NodeId source : sources) {
      Chain& outward = chains[source];
      if (inward != inwards.end() && spectrum_of(graph, outward) == spectrum_of(graph, *inward->second)) {
        pairs.emplace_back(&outward, inward->second);
      } else if (sums_items(graph, graph[id], outward)) {
        outward.summed = true;
      } else if (mixes(graph, graph[id])) {
        outward.mixed = true;
      }
    }
    if (graph[id].as<op::Transform>()) sources.clear();
    if (chains.contains(id) && chains[id].outwards) sources = {id};
  }
  for (const auto& [outward, inward] : pairs) {
    outward->paired = inward->paired = true;
    inward->mixed = inward->mixed || outward->mixed;
    inward->summed = inward->summed || outward->summed;
  }
  for (const auto& [outward, inward] : pairs) outward->mixed = outward->mixed || inward->mixed;
}

}  // namespace

std::map<NodeId, Chain> find_chains(const Graph& graph) {
  std::map<NodeId, Chain> chains = Finder(graph).run();
  follow_spectra(graph, chains);
  return chains;
}

}  // namespace faltung
