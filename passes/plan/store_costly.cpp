// Fusion computes a value afresh for each distinct way in which it is indexed. This pass stores the values for
// which that takes longer, and bounds the code that it can make.
#include <algorithm>
#include <map>
#include <set>

#include "base/arithmetic.h"
#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/plan/sums.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/extent_indexing.h"
#include "passes/rewrite/origins.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

// These bound the compiler's own time and stack.
constexpr int deepest_expression = 1200;
constexpr double most_index_growth = 300;
constexpr double most_copies = 64;
constexpr double most_copied_instructions = 1500;

/// A step of a transform or a reduction has its formula written out for each of a thread's registers.
constexpr double registers = 16;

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
  NodeId user = -1;       ///< Whose step it is in. An output counts back from -1.
  bool plain = true;      ///< That step is all that a kernel does, and it alone takes the node, axis by axis.
  bool unrolled = false;  ///< It is that of a transform or a reduction.
  double copies = 1;      ///< In the kernel's text.
  bool gathered = false;
  bool reshaped = false;  ///< It is plain only once some axes are cut into their digits.
  bool viewed = false;
  double spent = 0;  ///< The instructions that the node's users have already repeated on the way to it.
};
using Demands = std::map<size_t, Demand>;

double size_of(const Node& node) { return static_cast<double>(element_count(node.shape)); }

double occurrences(const Index& index) {
  double total = 0;
  for (const auto& [factor, atom] : index.terms()) {
    total += atom->kind == AtomKind::Variable ? 1 : occurrences(atom->left) + occurrences(atom->right);
  }
  return total;
}

double terms_of(const Graph& graph, const Node& node) {
  return node.as<op::Reduce>() ? size_of(graph[node.operands[0]]) / size_of(node) : 1;
}

/// How often a node's formula has that of its operand.
double copies_in(const Graph& graph, const Node& node) {
  constexpr double in_a_round = 8;
  return std::min(terms_of(graph, node), is_short_reduction(graph, node) ? short_reduction : in_a_round);
}

bool is_inlined(const Graph& graph, const Node& node) {
  if (node.as<op::Reduce>()) return is_serial_reduction(graph, node);
  return node.as<op::Map>() || node.as<op::View>() || node.as<op::Gather>();
}

Formula formula_of(const Graph& graph, const Node& node, const std::vector<Formula>& formulas,
                   const std::vector<bool>& store) {
  if (!is_inlined(graph, node)) {
    const bool fragment = node.as<op::Transform>() || node.as<op::Reduce>() || held_axis(node) >= 0;
    return {.instructions = node.as<op::Root>() ? function_cost(Function::Cos, Type::F32) : 1,
            .reads_fragment = fragment};
  }
  Formula formula{.computes = !node.as<op::View>()};
  double others = 0;
  for (const NodeId operand : node.operands) {
    // A loop that would be repeated is stored itself.
    const auto* sum = graph[operand].as<op::Reduce>();
    const Formula part = store[operand] || (sum != nullptr && sum->serial) ? Formula{1} : formulas[operand];
    // Operands often share most of their work, so only the largest counts in full.
    others += std::min({part.instructions, formula.instructions, 16.0});
    formula = {std::max(formula.instructions, part.instructions), std::max(formula.depth, part.depth + 1),
               std::max(formula.index_growth, part.index_growth), formula.reads_fragment || part.reads_fragment,
               formula.computes || part.computes};
  }
  formula.instructions += others;
  if (const auto* map = node.as<op::Map>()) formula.instructions += function_cost(map->function, node.type);
  if (const auto* sum = node.as<op::Reduce>()) {
    formula.instructions = (formula.instructions + 1) * terms_of(graph, node);
    formula.reads_fragment = formula.reads_fragment && !sum->serial;
  }
  if (const auto* view = node.as<op::View>()) {
    double growth = 1;
    for (const Index& index : view->at)
      growth = std::max(growth, index.complexity() > occurrences(index) ? occurrences(index) : 1);
    formula.index_growth *= growth;
  }
  return formula;
}

/// The formula with no work of the node's own.
Formula as_view(Formula formula, const Node& node, const std::vector<Formula>& formulas) {
  formula.instructions = 0;
  formula.computes = false;
  for (const NodeId operand : node.operands) {
    formula.instructions = std::max(formula.instructions, formulas[operand].instructions);
    formula.computes = formula.computes || formulas[operand].computes;
  }
  return formula;
}

/// Like the products of a direct convolution, it has many more elements than what it is made from.
bool multiplies_out(const Graph& graph, const Node& node) {
  return node.as<op::Map>() && std::ranges::all_of(node.operands, [&](NodeId id) {
           return graph[id].as<op::View>() && size_of(node) >= 2 * size_of(graph[graph[id].operands[0]]);
         });
}

Demand total_of(const Demands& demands) {
  Demand total{.plain = demands.size() == 1, .copies = 0};
  for (const auto& [way, one] : demands) {
    total.elements += one.elements;
    total.copies += one.copies;
    total.plain = total.plain && one.plain;
    total.unrolled = total.unrolled || one.unrolled;
    total.gathered = total.gathered || one.gathered;
    total.reshaped = total.reshaped || one.reshaped;
    total.spent = std::max(total.spent, one.spent);
  }
  return total;
}

/// The text that has been repeated once this node's own is. Its operands answer for theirs.
double spent_with(const Graph& graph, const Node& node, const Demand& total) {
  const auto* map = node.as<op::Map>();
  const double terms = node.as<op::Reduce>() ? copies_in(graph, node) : 0;
  return total.spent + (total.copies - 1) * (map != nullptr ? function_cost(map->function, node.type) : 3 * terms);
}

bool is_too_long(const Graph& graph, const Node& node, const Formula& formula, const Demand& total) {
  // The copies of a short sum share no loads, and nor do those of a formula that is gathered from.
  const bool apart = (total.unrolled && is_short_reduction(graph, node)) ||
                     (total.gathered && formula.instructions > short_reduction && total.elements > size_of(node));
  return total.copies > most_copies || spent_with(graph, node, total) > most_copied_instructions ||
         (apart && !formula.reads_fragment &&
          formula.instructions * total.copies * registers > most_copied_instructions);
}

/// `source` has the elements that the formula reads. Each kernel that does a sum reads its terms again.
bool is_slower(const Graph& graph, const Node& node, const Formula& formula, const Demands& demands, int64_t source,
               const Machine& machine) {
  const Demand total = total_of(demands);
  const double size = size_of(node), bytes = element_bytes(node.type);
  // A loop is quick only in a kernel that is laid out for it.
  if (node.as<op::Reduce>() && node.as<op::Reduce>()->serial && total.elements >= size &&
      (!total.plain || (total.reshaped && !as_matrix_product(graph, node))))
    return true;
  std::set<NodeId> kernels;
  for (const auto& [way, demand] : demands) kernels.insert(std::max(demand.user, -1));
  const double reread = node.as<op::Reduce>() ? static_cast<double>((std::ssize(kernels) - 1) * source) : 0;
  const Work again{reread * bytes,
                   std::max(total.elements - size, 0.0) * std::max(formula.instructions - load_instructions, 0.0)};
  return !formula.reads_fragment &&
         seconds(again, machine) > seconds({.bytes = 2 * size * bytes}, machine) + seconds({}, machine);
}

bool is_cut_into_digits(const Node& view, int axis) {
  return std::ranges::all_of(view.as<op::View>()->at, [&](const Index& index) {
    const std::optional<std::set<int64_t>> strides = digit_strides(index, axis);
    return strides && std::ranges::all_of(*strides, [&](int64_t stride) { return view.shape[axis] % stride == 0; });
  });
}

/// What a node's demands become on one of its operands.
Demands pass_on(const Graph& graph, const Node& node, size_t operand, const Demands& demands, bool tied) {
  const bool indexed_alike = node.as<op::Map>() || (node.as<op::Gather>() && operand == 1);
  size_t step = hash_combine(node.operation.index(), node.as<op::Gather>() ? node.operands[1] : 0);
  bool plain = !tied && !node.as<op::Reduce>() && !node.as<op::Gather>();
  AxisSet cut = 0;
  if (const auto* view = node.as<op::View>()) {
    for (AxisSet used = 0; const Index& index : view->at) {
      step = hash_combine(step, index.hash());
      cut |= used & axis_set(index.variables());
      used |= axis_set(index.variables());
    }
    plain = plain && std::ranges::all_of(axes_in(cut), [&](int axis) { return is_cut_into_digits(node, axis); });
  }
  const double terms = terms_of(graph, node), spent = spent_with(graph, node, total_of(demands));
  Demands result;
  for (auto [way, demand] : demands) {
    demand.elements *= terms;
    demand.copies *= copies_in(graph, node);
    // A later view could hide the digits.
    demand.plain = demand.plain && plain && (cut == 0 || !demand.viewed);
    demand.reshaped = demand.reshaped || cut != 0;
    demand.viewed = demand.viewed || node.as<op::View>();
    demand.gathered = demand.gathered || (node.as<op::Gather>() && operand == 0);
    demand.spent = spent;
    result[indexed_alike ? way : hash_combine(way, step)] = demand;
  }
  return result;
}

/// The part of an operand's elements that a node takes. Where a mask is known to be false, the code that it guards
/// folds away, as for the first and last bins of a real transform.
double share_of(const Graph& graph, const Node& node, size_t operand) {
  if (operand != 1 || !is_map(node, Function::Where)) return 1;
  const auto* mask = graph[node.operands[0]].as<op::View>();
  if (mask == nullptr || mask->guard.size() != 1) return 1;
  const Interval range = mask->guard[0].index.bounds();
  return std::min(1.0, static_cast<double>(mask->guard[0].extent) / static_cast<double>(range.size()));
}

void add(Demands& demands, const Demands& more, double scale = 1) {
  for (auto [way, demand] : more) {
    demand.elements *= scale;
    Demand& known = demands.try_emplace(way, demand).first->second;
    known.elements = std::max(known.elements, demand.elements);
    known.plain = known.plain && demand.plain && known.user == demand.user;
  }
}

/// By node: whether it is a real transform's spectrum that meets many lines, as in a bank of filters. The complex
/// transform behind it is one bin shorter, but each of those lines would have to unpack that again.
std::vector<bool> repeated_spectra(const Graph& graph) {
  const std::vector<std::optional<Origin>> origins = origins_of(graph);
  std::map<NodeId, std::set<NodeId>> by_transform;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph[id].as<op::View>() || !origins[id]) continue;
    const Node &once = graph[graph[id].operands[0]], &spectrum = graph[origins[id]->transform];
    const int64_t count = element_count(once.shape),
                  lines = element_count(spectrum.shape) / spectrum.shape[spectrum.as<op::Transform>()->axis];
    const int64_t more = count - element_count(spectrum.shape);
    if (once.as<op::Map>() && Interval{1, lines}.contains({more, more}) &&
        count == count_along(graph[id].shape, varying_axes(graph[id])) &&
        element_count(graph[id].shape) > most_channels * count)
      by_transform[origins[id]->transform].insert(graph[id].operands[0]);
  }
  // Where there are several, as in all pairs of spectra, fusion stores what they have in common.
  std::vector<bool> repeated(graph.size());
  for (const auto& [transform, spectra] : by_transform) repeated[*spectra.begin()] = spectra.size() == 1;
  return repeated;
}

}  // namespace

Graph store_costly(const Graph& graph, const Options& options) {
  std::vector<bool> store = repeated_spectra(graph);
  std::vector<Formula> formulas;
  const std::vector<bool> indexing = extent_indexing(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    formulas.push_back(formula_of(graph, graph[id], formulas, store));
    if (indexing[id]) formulas[id] = as_view(formulas[id], graph[id], formulas);
    store[id] =
        store[id] || formulas[id].depth > deepest_expression || formulas[id].index_growth > most_index_growth;
  }

  constexpr double rounds = 10;  // Assumed of any loop.
  const std::vector<Phase> phases = phases_of(graph);
  const std::vector<int64_t> sources = largest_sources(graph);
  const std::vector<bool> recomputed = recomputed_in_sums(graph, options.machine);
  std::vector<Demands> demands(graph.size());
  // Outputs of one shape are computed together, so they index their operands in the same way.
  for (const auto& [port, value] : graph.outputs)
    add(demands[value], {{static_cast<size_t>(graph.size()), {size_of(graph[value]), -1 - port}}});
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    // A view that repeats elements is never stored: its operand is.
    if (formulas[id].computes && !node.as<op::View>() && !multiplies_out(graph, node)) {
      const bool free = !options.savings.recompute && !recomputed[id];
      store[id] = store[id] || is_too_long(graph, node, formulas[id], total_of(demands[id])) ||
                  (free && is_slower(graph, node, formulas[id], demands[id], sources[id], options.machine));
    }
    if (store[id]) demands[id] = {{static_cast<size_t>(id), {size_of(node), id}}};
    const bool inlined = is_inlined(graph, node), unrolls = node.as<op::Transform>() || node.as<op::Reduce>();
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const NodeId operand = node.operands[i];
      const bool tied = formulas[id].reads_fragment && !formulas[operand].reads_fragment;
      add(demands[operand],
          inlined ? pass_on(graph, node, i, demands[id], tied)
                  : Demands{{static_cast<size_t>(id),
                             {size_of(graph[operand]), id, !unrolls && !node.as<op::Scatter>(), unrolls}}},
          share_of(graph, node, i) * (phases[operand].loop < phases[id].loop ? rounds : 1));
    }
    demands[id].clear();
  }
  return rewrite(graph, [&](Array x, NodeId id) { return store[id] ? stored(x) : x; });
}

}  // namespace faltung
