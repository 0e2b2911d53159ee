#include "dsl/extents/instance.h"

#include <algorithm>
#include <cmath>

#include "ir/array.h"

namespace faltung::dsl {
namespace {

using enum Function;

/// An index that is known at compile time, plus an I32 array that follows the extents.
struct Mixed {
  Index fixed;
  std::optional<Array> varying;
};

/// A mean of one term has no factor, so a factor of 1 is dropped.
Array canonical(Graph& graph, const Node& node, const std::vector<Array>& operands, const Shape& shape) {
  if (const auto* seen = node.as<op::View>()) return view(operands[0], shape, seen->at, seen->guard);
  if (node.operation == Operation(op::Map{Mul}) && literal_value(operands[1]) == 1.0) return operands[0];
  return make(graph, node.operation, operands, node.type, shape);
}

std::vector<Array> operands_of(const Node& node, const std::vector<Array>& made) {
  std::vector<Array> operands;
  operands.reserve(node.operands.size());
  for (const NodeId id : node.operands) operands.push_back(made[id]);
  return operands;
}

Shape shape_at(std::span<const Dimension> dimensions, const Extents& extents) {
  Shape shape;
  for (const Dimension& dimension : dimensions) shape.push_back(value_of(dimension, extents));
  return shape;
}

/// Makes the pattern's nodes with their shapes at `extents`. With `first_param`, the extents in use are the params
/// from there on, and otherwise they are just those.
class Instance {
 public:
  Instance(const Pattern& pattern, const Extents& extents, Graph& graph, std::optional<int> first_param = {})
      : pattern_(pattern),
        model_(pattern.model.graph),
        extents_(extents),
        graph_(graph),
        first_param_(first_param) {}

  /// By node. `given` are the real literals to take in place of those that are close to them.
  const std::vector<Array>& build(const std::vector<Array>& given = {}) {
    for (NodeId id = 0; id < model_.size(); ++id) {
      const Node& node = model_[id];
      graph_.cursor = node.span;
      shape_ = shape_at(pattern_.shape(id), extents_);
      if (std::ranges::any_of(shape_, [](int64_t extent) { return extent < 1; })) refuse("this is empty");
      numbers_ = std::span(pattern_.numbers[id]).subspan(shape_.size());
      made_.push_back(pattern_.literals.contains(id) ? real_literal(pattern_.literals.at(id), node.type, given)
                                                     : make_node(id, operands_of(node, made_)));
    }
    return made_;
  }

  /// x as far as it is in use along these axes, and `beyond` elsewhere.
  Array masked(Array x, std::span<const Dimension> shape, const std::vector<int>& axes, Array beyond) {
    shape_ = x.shape();
    std::optional<Array> inside;
    for (const int axis : axes) {
      if (!shape[axis].varies()) continue;
      const Array test = map(Less, {array({coordinates_of(shape_)[axis]}), array(number(shape[axis]))});
      inside = inside ? map(And, {*inside, test}) : test;
    }
    return inside ? where(*inside, x, beyond) : x;
  }

 private:
  [[noreturn]] void refuse(const char* reason) const { throw Misfit(graph_.cursor, reason); }
  Array integer(int64_t value) { return literal(graph_, static_cast<double>(value), Type::I32); }
  Array zero(Type type) { return literal(graph_, 0, type); }

  /// Both parts of a Mixed fit I32 if the whole does at the capacity, with room for a sum of a few.
  void require_short(Interval range) const {
    if (!Interval{INT32_MIN / 4, INT32_MAX / 4}.contains(range)) refuse("an index here is too large for an extent");
  }

  Mixed number(const Dimension& n) {
    if (!first_param_ || !n.varies()) return {value_of(n, extents_)};
    require_short({std::min(n.plus, n.at(extents_[n.param])), std::max(n.plus, n.at(extents_[n.param]))});
    Array x = make(graph_, op::Param{*first_param_ + n.param}, {}, Type::I32, {});
    if (n.divide > 1) x = map(FloorDiv, {x + integer(n.add), integer(n.divide)});
    return {n.plus, n.times == 1 ? x : x * integer(n.times)};
  }

  Mixed next_number() {
    const Dimension& next = numbers_.front();
    numbers_ = numbers_.subspan(1);
    return number(next);
  }

  /// With an extent of 1 along the axes on which it does not vary.
  Array array(const Mixed& x) {
    if (x.varying && x.fixed == 0) return *x.varying;
    require_short(x.fixed.bounds());
    Shape shape(shape_.size(), 1);
    for (const int axis : x.fixed.variables()) shape[axis] = shape_[axis];
    const Array fixed =
        x.fixed.is_constant() ? integer(x.fixed.offset()) : coordinate(graph_, shape, x.fixed, Type::I32);
    return x.varying ? fixed + *x.varying : fixed;
  }

  Mixed next_atom(const Atom& atom) {
    if (atom.kind == AtomKind::Variable) return {coordinates_of(shape_)[atom.number]};
    const bool divides = atom.kind == AtomKind::Quotient || atom.kind == AtomKind::Remainder;
    const Mixed divisor = divides ? next_number() : Mixed{};
    const Mixed left = next_index(atom.left), right = divides ? divisor : next_index(atom.right);
    if (left.varying || right.varying) {
      require_short(atom.bounds);
      constexpr std::array functions{Add, FloorDiv, Mod, Min, Max, Mul};
      return {0, map(functions[static_cast<size_t>(atom.kind)], {array(left), array(right)})};
    }
    if (divides && divisor.fixed.offset() < 1) refuse("this is empty");
    return {rebuild({atom.kind, divisor.fixed.offset()}, left.fixed, right.fixed)};
  }

  Mixed next_index(const Index& model) {
    Mixed sum = next_number();
    for (const Index::Term& term : model.terms()) {
      const Mixed factor = next_number(), atom = next_atom(*term.atom);
      if (!factor.varying && !atom.varying) {
        sum.fixed = sum.fixed + factor.fixed * atom.fixed;
        continue;
      }
      require_short(model.bounds());
      const Array product = array(atom) * array(factor);
      sum.varying = sum.varying ? *sum.varying + product : product;
    }
    return sum;
  }

  Array real_literal(const Monomial& law, Type type, const std::vector<Array>& given) {
    if (!first_param_) {
      const auto close = std::ranges::find_if(
          given, [&](Array x) { return x.type() == type && are_close(law.at(extents_), *literal_value(x), type); });
      return close != given.end() ? *close : literal(graph_, are_close(law.at(extents_), 1, type) ? 1 : NAN, type);
    }
    Array x = literal(graph_, law.coefficient, type);
    for (const auto& [base, power] : law.factors) {
      Array factor = cast(array(number(base)), real_of(type));
      if (std::abs(power) != 1) factor = std::abs(power) > 1 ? factor * factor : map(Sqrt, {factor});
      x = map(power > 0 ? Mul : Div, {x, factor});
    }
    return x;
  }

  Array make_node(NodeId id, std::vector<Array> operands) {
    Node node = model_[id];
    if (const auto* seen = node.as<op::View>()) return make_view(*seen, operands[0]);
    if (const auto* counted = node.as<op::Coordinate>()) {
      const Mixed index = next_index(counted->index);
      if (!index.varying) return coordinate(graph_, shape_, index.fixed, node.type);
      return broadcast_to(cast(array(index), node.type), shape_);
    }
    if (is_literal(node) && is_whole(node.type)) {
      const Mixed value = next_number();
      return value.varying ? cast(array(value), node.type)
                           : table(graph_, {.type = node.type, .integers = {value.fixed.offset()}});
    }
    if (first_param_) keep_within_extents(node, operands);
    return canonical(graph_, node, operands, shape_at(pattern_.shape(id), extents_));
  }

  /// An index that follows the extents makes a gather of a view, and such a guard a Where.
  Array make_view(const op::View& model, Array x) {
    std::vector<Mixed> at;
    at.reserve(model.at.size());
    for (const Index& index : model.at) at.push_back(next_index(index));
    Guard guard;
    std::optional<Array> inside;
    for (const Condition& condition : model.guard) {
      const Dimension& extent = numbers_[count_numbers(condition.index)];
      const Mixed index = next_index(condition.index), end = next_number();
      if (!index.varying) guard.push_back({index.fixed, value_of(extent, extents_)});
      if (!index.varying && !end.varying) continue;
      Array test = map(Less, {array(index), array(end)});
      if (index.varying) test = map(And, {test, map(LessEqual, {integer(0), array(index)})});
      inside = inside ? map(And, {*inside, test}) : test;
    }
    const Array y = gathered(x, at, guard);
    return inside ? where(*inside, y, zero(x.type())) : y;
  }

  static size_t count_numbers(const Index& index) {
    size_t count = 1;
    for (const auto& [factor, atom] : index.terms())
      count += atom->kind == AtomKind::Variable ? 1 : 1 + count_numbers(atom->left) + count_numbers(atom->right);
    return count;
  }

  /// A gather has one axis, so all but the last of those go first, each by itself.
  Array gathered(Array x, const std::vector<Mixed>& at, const Guard& guard) {
    Indices fixed;
    std::vector<int> axes;
    for (const Mixed& index : at) {
      if (index.varying) axes.push_back(static_cast<int>(fixed.size()));
      fixed.push_back(index.fixed);
    }
    if (axes.empty()) return view(x, shape_, fixed, guard);
    for (size_t axis = 0; axis < fixed.size(); ++axis) fixed[axis] = clamp(fixed[axis], x.node().shape[axis]);
    for (const int axis : std::span(axes).first(axes.size() - 1)) {
      const Array places = array(at[axis]);
      const Shape own = places.shape();
      x = take_along_axis(x, reshape(places, with_extent(Shape(x.rank(), 1), axis, element_count(own))), axis);
      fixed[axis] = flatten(coordinates_of(own), own);
    }
    fixed[axes.back()] = 0;
    const Array places = broadcast_to(array(at[axes.back()]), shape_);
    const Array y = make(graph_, op::Gather{fixed, axes.back()}, {x, places}, x.type(), shape_);
    return view(y, shape_, coordinates_of(shape_), guard);
  }

  /// Of a node whose elements depend on others along an axis.
  void keep_within_extents(Node& node, std::vector<Array>& operands) {
    if (operands.empty()) return;
    const std::span<const Dimension> first = pattern_.shape(node.operands[0]);
    const auto varies_along = [](std::span<const Dimension> shape, const std::vector<int>& axes) {
      return std::ranges::any_of(axes, [&](int axis) { return shape[axis].varies(); });
    };
    if (const auto* reduction = node.as<op::Reduce>()) {
      for (size_t i = 0; i < operands.size(); ++i) {
        const Array beyond = i > 0 ? integer(INT32_MAX) : identity(reduction->reduction, operands[i].type());
        operands[i] = masked(operands[i], first, reduction->axes, beyond);
      }
    } else if (auto* convolve = std::get_if<op::Convolve>(&node.operation)) {
      // Zeros beyond a kernel would still spread the signal's NaNs.
      if (varies_along(pattern_.shape(node.operands[1]), convolve->axes))
        refuse("only the first operand of a convolution may follow an extent along its axes");
      convolve->varying = varies_along(first, convolve->axes);
      operands[0] = masked(operands[0], first, convolve->axes, zero(node.type));
    } else if (auto* gather = std::get_if<op::Gather>(&node.operation)) {
      if (first[gather->axis].varies())
        operands[1] = map(Min, {operands[1], array(number(first[gather->axis])) - integer(1)});
    } else if (node.as<op::Scatter>() && (any_varies(first) || any_varies(pattern_.shape(node.operands[1])))) {
      refuse("the arrays of an update may not follow an extent");
    }
  }

  Array identity(Reduction reduction, Type type) {
    if (reduction == Reduction::Sum) return zero(type);
    const bool least = reduction != Reduction::Min;
    if (!is_integer(type)) return literal(graph_, least ? -INFINITY : INFINITY, type);
    const int64_t most = type == Type::I32 ? INT32_MAX : INT64_MAX;
    return table(graph_, {.type = type, .integers = {least ? -most - 1 : most}});
  }

  const Pattern& pattern_;
  const Graph& model_;
  const Extents& extents_;
  Graph& graph_;
  std::optional<int> first_param_;
  std::vector<Array> made_;
  Shape shape_;                         ///< Of the node that is being made,
  std::span<const Dimension> numbers_;  ///< and those of its numbers that are still to come.
};

void require_same_interface(const Pattern& pattern, const Extents& extents, const Elaboration& exact) {
  const auto& [model, comparisons] = pattern.model;
  for (size_t i = 0; i < comparisons.size(); ++i) {
    const int64_t difference = value_of(pattern.differences[i], extents);
    if (exact.comparisons.size() != comparisons.size() || exact.comparisons[i].difference != difference ||
        (difference <=> 0) != (comparisons[i].difference <=> 0))
      throw Misfit(comparisons[i].span, "this comparison has another outcome at other extents");
  }
  for (size_t i = 0; i < model.ports.size(); ++i) {
    const Port& port = exact.graph.ports[i];
    if (port.shape != shape_at(pattern.ports[i], extents) || port.storage != model.ports[i].storage)
      throw Misfit({}, "the type of `" + port.name + "` follows the extents in a way that a shader cannot");
  }
  for (size_t i = 0; i < model.params.size(); ++i) {
    const double value = model.params[i].default_value;
    if (exact.graph.params[i].default_value != value && !std::isnan(value))
      throw Misfit({}, "the default of `" + model.params[i].name + "` follows an extent");
  }
}

}  // namespace

// Equal nodes of one graph are one node, so both go into one.
void require_instance(const Pattern& pattern, const Extents& extents, const Elaboration& exact) {
  require_same_interface(pattern, extents, exact);
  Graph both = exact.graph.blank();
  std::vector<Array> copies, literals;
  for (NodeId id = 0; id < exact.graph.size(); ++id) {
    const Node& node = exact.graph[id];
    copies.push_back(canonical(both, node, operands_of(node, copies), node.shape));
    if (is_literal(node) && !is_whole(node.type)) literals.push_back(copies.back());
  }
  const NodeId known = both.size();
  const std::vector<Array> made = Instance(pattern, extents, both).build(literals);
  const std::vector<Output>& outputs = pattern.model.graph.outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    NodeId id = made[outputs[i].value].id;
    if (id == copies[exact.graph.outputs[i].value].id) continue;
    while (!both[id].operands.empty() && std::ranges::max(both[id].operands) >= known)
      id = std::ranges::max(both[id].operands);
    throw Misfit(both[id].span, "this takes other steps at other extents");
  }
}

Graph at_capacity(const Pattern& pattern, const std::vector<Parameter>& extents) {
  const Graph& model = pattern.model.graph;
  Graph graph = model.blank();
  const auto first_param = static_cast<int>(graph.params.size());
  graph.params.insert(graph.params.end(), extents.begin(), extents.end());
  Extents most;
  for (const Parameter& extent : extents) most.push_back(static_cast<int64_t>(extent.default_value));
  for (size_t i = 0; i < graph.ports.size(); ++i) {
    Port& port = graph.ports[i];
    port.shape = shape_at(pattern.ports[i], most);
    if (!any_varies(pattern.ports[i])) continue;
    port.dimensions = pattern.ports[i];
    for (Dimension& dimension : port.dimensions) dimension.param += dimension.varies() ? first_param : 0;
    // Setup knows no extent.
    if (port.role == Role::Const) port.role = Role::Input;
  }
  for (NodeId id = 0; id < model.size(); ++id) {
    if (std::ranges::any_of(pattern.shape(id), [](const Dimension& length) { return length.times < 1; }))
      throw Misfit(model[id].span, "this shrinks as an extent grows");
  }

  Instance instance(pattern, most, graph, first_param);
  const std::vector<Array> made = instance.build();
  for (const auto& [port, value] : model.outputs) {
    // Others may read an output where it was stored, so it must not be a node that is in use further than it is.
    bool shared = false;
    for (NodeId id = 0; id < model.size(); ++id)
      shared =
          shared || (made[id].id == made[value].id && !std::ranges::equal(pattern.shape(id), pattern.shape(value)));
    std::vector<int> axes;
    for (int axis = 0; shared && axis < made[value].rank(); ++axis) axes.push_back(axis);
    const Array zero = literal(graph, 0, made[value].type());
    graph.outputs.push_back({port, instance.masked(made[value], pattern.shape(value), axes, zero).id});
  }
  return graph;
}

}  // namespace faltung::dsl
