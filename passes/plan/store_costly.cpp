// Fusion computes a value afresh for each distinct way in which it is indexed. This pass bounds what that can cost.
#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

constexpr int deepest_expression = 1200;
constexpr double most_index_growth = 300;
constexpr double most_copies = 64;
constexpr double most_copied_instructions = 1500;

/// The expression that gives a node's value from memory and fragments.
struct Formula {
  double instructions = 0;
  int depth = 0;
  double index_growth = 1;  ///< How many times over its views may write out one coordinate.
  bool reads_fragment = false;
  bool computes = false;  ///< It is more than a view of memory.
};

/// One way in which a node is indexed.
struct Demand {
  double elements = 0;
  double copies = 1;  ///< In the kernel's text.
  double spent = 0;   ///< The instructions that the node's users have already repeated on the way to it.
};
using Demands = std::map<size_t, Demand>;

double occurrences(const Index& index) {
  double total = 0;
  for (const auto& [factor, atom] : index.terms()) {
    total += atom->kind == AtomKind::Variable ? 1 : occurrences(atom->left) + occurrences(atom->right);
  }
  return total;
}

double terms_of(const Graph& graph, const Node& node) {
  return static_cast<double>(element_count(graph[node.operands[0]].shape)) /
         static_cast<double>(element_count(node.shape));
}

bool is_inlined(const Graph& graph, const Node& node) {
  if (node.as<op::Reduce>()) return is_serial_reduction(graph, node);
  return node.as<op::Map>() || node.as<op::View>() || node.as<op::Gather>();
}

Formula formula_of(const Graph& graph, const Node& node, const std::vector<Formula>& formulas,
                   const std::vector<bool>& store) {
  if (!is_inlined(graph, node)) {
    const bool fragment = node.as<op::Transform>() || node.as<op::Reduce>() || held_axis(node) >= 0;
    return {.instructions = node.as<op::Root>() ? 25.0 : 1.0, .reads_fragment = fragment};
  }
  Formula formula{.computes = !node.as<op::View>()};
  double others = 0;
  for (const NodeId operand : node.operands) {
    const Formula part = store[operand] ? Formula{1} : formulas[operand];
    // Operands often share most of their work, so only the largest counts in full.
    others += std::min({part.instructions, formula.instructions, 16.0});
    formula = {std::max(formula.instructions, part.instructions), std::max(formula.depth, part.depth + 1),
               std::max(formula.index_growth, part.index_growth), formula.reads_fragment || part.reads_fragment,
               formula.computes || part.computes};
  }
  formula.instructions += others;
  if (const auto* map = node.as<op::Map>()) formula.instructions += function_cost(map->function, node.type);
  if (node.as<op::Reduce>()) formula.instructions = (formula.instructions + 1) * terms_of(graph, node);
  if (const auto* view = node.as<op::View>()) {
    double growth = 1;
    for (const Index& index : view->at)
      growth = std::max(growth, index.complexity() > occurrences(index) ? occurrences(index) : 1);
    formula.index_growth *= growth;
  }
  return formula;
}

/// Like the products of a direct convolution, it has many more elements than what it is made from.
bool multiplies_out(const Graph& graph, const Node& node) {
  return node.as<op::Map>() && std::ranges::all_of(node.operands, [&](NodeId id) {
           return graph[id].as<op::View>() &&
                  element_count(node.shape) >= 2 * element_count(graph[graph[id].operands[0]].shape);
         });
}

Demand total_of(const Demands& demands) {
  Demand total{0, 0, 0};
  for (const auto& [way, demand] : demands) {
    total = {total.elements + demand.elements, total.copies + demand.copies, std::max(total.spent, demand.spent)};
  }
  return total;
}

/// The text that has been repeated once this node's own is. Its operands answer for theirs.
double spent_with(const Graph& graph, const Node& node, const Demand& total) {
  const auto* map = node.as<op::Map>();
  const double terms = node.as<op::Reduce>() ? std::min<double>(terms_of(graph, node), short_reduction) : 0;
  return total.spent + (total.copies - 1) * (map != nullptr ? function_cost(map->function, node.type) : 3 * terms);
}

bool is_costly(const Graph& graph, const Node& node, const Formula& formula, const Demand& total,
               const Options& options) {
  // A view that repeats elements is never stored: its operand is.
  if (!formula.computes || node.as<op::View>() || multiplies_out(graph, node)) return false;
  if (total.copies > most_copies || spent_with(graph, node, total) > most_copied_instructions) return true;
  if (options.savings.recompute) return false;
  const auto size = static_cast<double>(element_count(node.shape));
  const double storing =
      2 * size * element_bytes(node.type) * options.machine.byte_cost() + options.machine.dispatch_cost();
  constexpr double reading_back = 6;
  return !formula.reads_fragment && (total.elements - size) * (formula.instructions - reading_back) > storing;
}

/// What a node's demands become on one of its operands.
Demands pass_on(const Graph& graph, const Node& node, size_t operand, const Demands& demands) {
  const bool indexed_alike = node.as<op::Map>() || (node.as<op::Gather>() && operand == 1);
  size_t step = node.operation.index();
  if (const auto* view = node.as<op::View>()) {
    for (const Index& index : view->at) step = hash_combine(step, index.hash());
  }
  const double terms = node.as<op::Reduce>() ? terms_of(graph, node) : 1;
  const double spent = spent_with(graph, node, total_of(demands));
  Demands result;
  for (const auto& [way, demand] : demands) {
    result[indexed_alike ? way : hash_combine(way, step)] = {
        demand.elements * terms, demand.copies * std::min<double>(terms, short_reduction), spent};
  }
  return result;
}

/// The part of an operand's elements that a node takes. Where a mask is known to be false, the code that it guards
/// folds away, as for the first and last bins of a real transform.
double share_of(const Graph& graph, const Node& node, size_t operand) {
  if (operand != 1 || node.operation != Operation(op::Map{Function::Where})) return 1;
  const auto* mask = graph[node.operands[0]].as<op::View>();
  if (mask == nullptr || mask->guard.size() != 1) return 1;
  const Interval range = mask->guard[0].index.bounds();
  return std::min(1.0, static_cast<double>(mask->guard[0].extent) / static_cast<double>(range.size()));
}

void add(Demands& demands, const Demands& more, double scale) {
  for (auto [way, demand] : more) {
    demand.elements *= scale;
    double& elements = demands.try_emplace(way, demand).first->second.elements;
    elements = std::max(elements, demand.elements);
  }
}

Demands whole(size_t user, const Node& node) { return {{user, {static_cast<double>(element_count(node.shape))}}}; }

}  // namespace

Graph store_costly(const Graph& graph, const Options& options) {
  std::vector<bool> store(graph.size());
  std::vector<Formula> formulas;
  for (NodeId id = 0; id < graph.size(); ++id) {
    formulas.push_back(formula_of(graph, graph[id], formulas, store));
    store[id] = formulas[id].depth > deepest_expression || formulas[id].index_growth > most_index_growth;
  }

  constexpr double rounds = 10;  // Assumed of any loop.
  const std::vector<Phase> phases = phases_of(graph);
  std::vector<Demands> demands(graph.size());
  // Outputs of one shape are computed together, so they index their operands in the same way.
  for (const Output& output : graph.outputs) demands[output.value].merge(whole(graph.size(), graph[output.value]));
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    store[id] = store[id] || is_costly(graph, node, formulas[id], total_of(demands[id]), options);
    const bool inlined = is_inlined(graph, node);
    if (store[id]) demands[id] = whole(id, node);
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const NodeId operand = node.operands[i];
      const double share = share_of(graph, node, i);
      add(demands[operand], inlined ? pass_on(graph, node, i, demands[id]) : whole(id, graph[operand]),
          phases[operand].loop < phases[id].loop ? share * rounds : share);
    }
    demands[id].clear();
  }
  return rewrite(graph, [&](Array x, NodeId id) { return store[id] ? stored(x) : x; });
}

}  // namespace faltung
