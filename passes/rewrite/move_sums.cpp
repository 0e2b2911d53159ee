// Transforms are linear, so a sum of their results is the result of a sum, and takes only one of them.
#include <algorithm>
#include <map>

#include "passes/costs.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/graph_passes.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

using enum Function;

/// Bit i stands for operand i.
using Operands = unsigned;

/// The sets of operands that a node is linear in over the reals, each taken together, while the others stay.
std::vector<Operands> linear_operands(const Graph& graph, const Node& node) {
  if (const auto* view = node.as<op::View>())
    return view->guard.empty() ? std::vector{1U} : std::vector<Operands>{};
  if (node.as<op::Transform>()) return {1};
  const auto* map = node.as<op::Map>();
  if (map == nullptr || is_integer(node.type)) return {};
  switch (map->function) {
    case Neg:
    case Real:
    case Imag:
    case Conj:
    case Div: return {1};
    case Cast:
      return is_complex(node.type) && graph[node.operands[0]].type == real_of(node.type) ? std::vector{1U}
                                                                                         : std::vector<Operands>{};
    case Add:
    case Sub:
    case Complex: return {3};
    case Mul: return {1, 2};
    case Where: return {6};
    default: return {};
  }
}

bool has(Operands operands, size_t i) { return (operands >> i & 1U) != 0; }
bool adds(const Node& node) { return (is_map(node, Add) || is_map(node, Sub)) && !is_integer(node.type); }

/// The axes of its operand that a view takes the `summed` ones from, if it takes them whole and as they are.
std::optional<AxisSet> through_view(const Node& node, const Node& source, AxisSet summed) {
  const Indices& at = node.as<op::View>()->at;
  const Indices own = coordinates_of(node.shape);
  AxisSet axes = 0;
  for (const int axis : axes_in(summed)) {
    const auto place = std::ranges::find(at, own[axis]) - at.begin();
    if (place == std::ssize(at) || source.shape[place] != node.shape[axis] ||
        std::ranges::count_if(at, [&](const Index& index) { return index.depends_on(axis); }) > 1)
      return std::nullopt;
    axes |= axis_bit(static_cast<int>(place));
  }
  return axes;
}

Shape without(Shape shape, AxisSet axes) {
  for (const int axis : axes_in(axes)) shape[axis] = 1;
  return shape;
}

/// What is known of the old graph, and what its nodes have become.
struct Context {
  const Graph& graph;
  std::vector<int> uses = count_uses(graph);
  std::vector<Phase> phases = phases_of(graph);
  std::vector<bool> leads = std::vector<bool>(graph.size());  ///< It is linear in the result of a transform.
  std::vector<Array> replaced = std::vector<Array>(graph.size());
};

/// A term of a sum: a node times a real scalar.
struct Term {
  NodeId value;
  bool negative = false;
  std::vector<std::pair<Function, Array>> scalars;  ///< Each to multiply or divide by.

  Array scaled(Array x) const {
    for (const auto& [function, scalar] : scalars) x = map(function, {x, scalar});
    return negative ? -x : x;
  }
};

/// Takes one sum back through the nodes that nothing else uses: a sum along axes, or one of several nodes that are
/// made alike.
class Descent {
 public:
  Descent(const Context& context, NodeId sum, std::vector<Term> terms)
      : context_(context), graph_(context.graph), phase_(context.phases[sum]), terms_(std::move(terms)) {
    std::map<NodeId, int, std::greater<>> met;
    for (const Term& term : terms_) ++met[term.value];
    for (const auto& [id, count] : met) {
      if (count != context.uses[id] || !context.leads[id]) continue;
      own_.push_back(id);
      for (const NodeId operand : graph_[id].operands) ++met[operand];
    }
  }

  /// Nothing unless it gets past a transform.
  std::optional<Array> run(AxisSet summed) {
    std::vector<NodeId> nodes;
    nodes.reserve(terms_.size());
    for (const Term& term : terms_) nodes.push_back(term.value);
    return descend(nodes, summed);
  }

 private:
  using Nodes = std::vector<NodeId>;

  Array sum_here(const Nodes& nodes, AxisSet summed) const {
    std::optional<Array> total;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const Array x = terms_[i].scaled(context_.replaced[nodes[i]]);
      total = total ? *total + x : x;
    }
    return sum_over(*total, summed);
  }

  std::optional<Array> descend(const Nodes& nodes, AxisSet summed) {
    if (const auto known = results_.find({nodes, summed}); known != results_.end()) return known->second;
    std::optional<Array> result;
    const Node& first = graph_[nodes[0]];
    const auto is_alike = [&](NodeId id) {
      const Node& node = graph_[id];
      return std::ranges::binary_search(own_, id, std::greater()) && node.operation == first.operation &&
             node.shape == first.shape && node.type == first.type &&
             graph_[node.operands[0]].shape == graph_[first.operands[0]].shape && context_.phases[id] == phase_;
    };
    if (++depth_ < deepest && std::ranges::all_of(nodes, is_alike)) {
      if (first.as<op::Convolve>() && nodes.size() == 1) result = into_convolution(nodes[0], summed);
      for (const Operands linear : linear_operands(graph_, first))
        result = result ? result : pass(nodes, summed, linear);
    }
    --depth_;
    return results_[{nodes, summed}] = result;
  }

  std::optional<Array> pass(const Nodes& nodes, AxisSet summed, Operands linear) {
    const Node& node = graph_[nodes[0]];
    const auto* transform = node.as<op::Transform>();
    const std::optional<AxisSet> below =
        node.as<op::View>() ? through_view(node, graph_[node.operands[0]], summed) : summed;
    if (!below || (transform != nullptr && (summed & axis_bit(transform->axis)) != 0)) return std::nullopt;
    std::vector<Nodes> columns(node.operands.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      for (const NodeId id : nodes) columns[i].push_back(graph_[id].operands[i]);
      const bool stays = std::ranges::count(columns[i], columns[i][0]) == std::ssize(nodes) &&
                         (varying_axes(graph_[columns[i][0]]) & summed) == 0;
      if (!has(linear, i) && !stays) return std::nullopt;
    }
    const Shape shape = without(node.shape, summed);
    const Indices own = coordinates_of(shape);
    bool gains = transform != nullptr;
    std::vector<Array> operands;
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::optional<Array> deeper = has(linear, i) ? descend(columns[i], *below) : std::nullopt;
      gains = gains || deeper;
      operands.push_back(deeper           ? *deeper
                         : has(linear, i) ? sum_here(columns[i], *below)
                                          : view(context_.replaced[columns[i][0]], shape, own));
    }
    if (!gains) return std::nullopt;
    if (const auto* seen = node.as<op::View>()) return view(operands[0], shape, substitute(seen->at, own));
    return make(*operands[0].graph, node.operation, operands, node.type, shape);
  }

  /// An operand that varies along an axis alone is summed first. Where both do, the convolution sums.
  std::optional<Array> into_convolution(NodeId id, AxisSet summed) const {
    const Node& node = graph_[id];
    op::Convolve convolve = *node.as<op::Convolve>();
    if ((summed & axis_set(convolve.axes)) != 0) return std::nullopt;
    const Array a = context_.replaced[node.operands[0]], b = context_.replaced[node.operands[1]];
    AxisSet both = 0;
    for (const int axis : axes_in(summed)) both |= a.extent(axis) == b.extent(axis) ? axis_bit(axis) : 0;
    const auto alone = [&](Array x) {
      AxisSet axes = 0;
      for (const int axis : axes_in(summed & ~both)) axes |= x.extent(axis) > 1 ? axis_bit(axis) : 0;
      return sum_over(x, axes);
    };
    convolve.summed = axes_in(both | axis_set(convolve.summed));
    return make(*a.graph, convolve, {alone(a), alone(b)}, node.type, without(node.shape, summed));
  }

  static constexpr int deepest = 200;

  const Context& context_;
  const Graph& graph_;
  Phase phase_;  ///< What is computed less often stays so.
  std::vector<Term> terms_;
  Nodes own_;  ///< Descending.
  std::map<std::pair<Nodes, AxisSet>, std::optional<Array>> results_;
  int depth_ = 0;
};

/// The value of a node that repeats one real number.
std::optional<Array> real_scalar(Array x) {
  if (varying_axes(x.node()) != 0) return std::nullopt;
  if (const auto value = literal_value(x))
    return value->imag() == 0 ? std::optional(literal(*x.graph, *value, real_of(x.type()))) : std::nullopt;
  x = view(x, {}, Indices(x.rank()));
  if (is_map(x.node(), Cast) && x.operand(0).type() == real_of(x.type())) x = x.operand(0);
  return is_real(x.type()) ? std::optional(x) : std::nullopt;
}

/// The terms of a tree of sums, differences and scalings.
std::vector<Term> terms_of(const Context& context, NodeId root) {
  std::vector<Term> terms;
  for (std::vector<Term> pending{{root}}; !pending.empty();) {
    Term term = std::move(pending.back());
    pending.pop_back();
    const Node& node = context.graph[term.value];
    const bool opens = term.value == root || (context.uses[term.value] == 1 && context.leads[term.value]);
    const size_t known = pending.size();
    if (opens && adds(node)) {
      pending.push_back({node.operands[1], term.negative != is_map(node, Sub), term.scalars});
      pending.push_back({node.operands[0], term.negative, term.scalars});
    }
    for (size_t i = is_map(node, Mul)   ? 0
                    : is_map(node, Div) ? 1
                                        : 2;
         i < 2 && opens && pending.size() == known; ++i) {
      const std::optional<Array> scalar = real_scalar(context.replaced[node.operands[i]]);
      if (!scalar) continue;
      pending.push_back({node.operands[1 - i], term.negative, term.scalars});
      pending.back().scalars.emplace(pending.back().scalars.begin(), node.as<op::Map>()->function, *scalar);
    }
    if (pending.size() == known) terms.push_back(std::move(term));
  }
  return terms;
}

/// Joins each term with the later ones that are made like it.
std::optional<Array> join_terms(const Context& context, NodeId root) {
  constexpr size_t most_terms = 64;
  std::vector<Term> terms = terms_of(context, root);
  if (terms.size() > most_terms ||
      std::ranges::count_if(terms, [&](const Term& term) { return context.leads[term.value]; }) < 2)
    return std::nullopt;
  std::optional<Array> total;
  bool joined = false;
  while (!terms.empty()) {
    std::vector<Term> group{terms[0]}, others;
    Array part = terms[0].scaled(context.replaced[terms[0].value]);
    for (const Term& term : std::span(terms).subspan(1)) {
      group.push_back(term);
      const std::optional<Array> together =
          context.leads[term.value] ? Descent(context, root, group).run(0) : std::nullopt;
      if (!together) {
        others.push_back(term);
        group.pop_back();
      }
      part = together.value_or(part);
    }
    joined = joined || group.size() > 1;
    total = total ? *total + part : part;
    terms = std::move(others);
  }
  return joined ? total : std::nullopt;
}

/// A short sum of short sums has too many terms to be written out. As one sum, a team may share it.
std::optional<Array> join_sums(const Context& context, NodeId id) {
  const Graph& graph = context.graph;
  const NodeId between = graph[id].operands[0];
  const auto* seen = graph[between].as<op::View>();
  const NodeId first = seen != nullptr && seen->guard.empty() ? graph[between].operands[0] : between;
  if (!is_short_reduction(graph, graph[id]) || !is_short_reduction(graph, graph[first]) ||
      context.uses[between] > 1 || context.uses[first] > 1 ||
      graph[first].as<op::Reduce>()->reduction != Reduction::Sum)
    return std::nullopt;
  const Array terms = context.replaced[graph[first].operands[0]];
  const AxisSet outer = axis_set(graph[id].as<op::Reduce>()->axes) & varying_axes(graph[between]);
  const std::optional<AxisSet> axes = seen != nullptr ? through_view(graph[between], graph[first], outer) : outer;
  const AxisSet inner = axis_set(graph[first].as<op::Reduce>()->axes);
  const int64_t count =
      element_count(graph[between].shape) / element_count(graph[id].shape) * count_along(terms.shape(), inner);
  if (!axes || count <= 2 * short_reduction || count != count_along(terms.shape(), inner | *axes))
    return std::nullopt;
  const Array sum = sum_over(terms, inner | *axes);
  return seen != nullptr ? view(sum, graph[id].shape, substitute(seen->at, coordinates_of(graph[id].shape))) : sum;
}

}  // namespace

Graph move_sums(const Graph& graph) {
  Context context{graph};
  std::vector<bool> inner(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    context.leads[id] = node.as<op::Transform>() || node.as<op::Convolve>();
    for (const Operands linear : linear_operands(graph, node)) {
      for (size_t i = 0; i < node.operands.size(); ++i)
        context.leads[id] = context.leads[id] || (has(linear, i) && context.leads[node.operands[i]]);
    }
    for (const NodeId operand : node.operands) inner[operand] = adds(node) && context.uses[operand] == 1;
  }
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* sum = graph[id].as<op::Reduce>();
    std::optional<Array> moved;
    if (sum != nullptr && sum->reduction == Reduction::Sum && context.leads[graph[id].operands[0]]) {
      AxisSet summed = 0;
      for (const int axis : sum->axes) summed |= x.operand(0).extent(axis) > 1 ? axis_bit(axis) : 0;
      if (summed != 0) moved = Descent(context, id, {{graph[id].operands[0]}}).run(summed);
    } else if (sum != nullptr && sum->reduction == Reduction::Sum) {
      moved = join_sums(context, id);
    } else if (adds(graph[id]) && context.leads[id] && !inner[id]) {
      moved = join_terms(context, id);
    }
    return context.replaced[id] = moved.value_or(x);
  });
}

}  // namespace faltung
