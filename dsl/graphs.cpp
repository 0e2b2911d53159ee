#include "dsl/graphs.h"

#include <algorithm>
#include <bit>

#include "ir/evaluate.h"

namespace faltung::dsl {
namespace {

constexpr int longest_refold = 16;  // Steps that a later table may have to repeat.

void require_table_size(int64_t count, Span span) {
  if (count <= max_table_elements) return;
  refuse_at(span, "this needs a table of {} values, and the limit is {}; pass it in as a `const`", count,
            max_table_elements);
}

}  // namespace

Type weak_type(Type type) { return is_integer(type) ? Type::I64 : concrete_type(type, Type::F64); }

Type concrete_type(Type type, Type met) {
  if (is_whole(type)) return type == Type::Bool ? Type::Bool : Type::I32;
  return is_complex(type) ? complex_of(met) : real_of(met);
}

void Graphs::step(int64_t steps) {
  steps_ += steps;
  if (steps_ <= max_steps && concrete.size() + draft.size() <= max_nodes) return;
  Mistake mistake;
  mistake.message =
      "the program is too long once its functions are inlined; use `repeat`, or pass data in as a `const`";
  mistake.certain = true;
  throw std::move(mistake);
}

Facts Graphs::facts(Array weak) const {
  for (auto id = static_cast<NodeId>(facts_.size()); id <= weak.id; ++id) {
    facts_.push_back(facts_of(draft, draft[id], facts_, concrete, tabulation_.formulas));
  }
  return facts_[weak.id];
}

Array Graphs::weaken(Array x) { return make(draft, op::Argument{x.id}, {}, weak_type(x.type()), x.shape()); }

Array Graphs::settle(Array x) {
  if (!is_whole(x.type())) return x;
  return is_weak(x) ? cast(x, weak_type(x.type())) : weaken(x);
}

Array Graphs::convert(Array x, Type type) {
  if (is_whole(type)) return cast(lower_exactly(cast(x, weak_type(type)), Type::F32), type);
  return cast(lower(floating(x), type), type);
}

std::vector<Array> Graphs::meet(std::vector<Array> operands) {
  Type kind = Type::Bool;
  std::optional<Type> met;
  for (const Array x : operands) {
    kind = promote(kind, weak_type(x.type()));
    if (!is_weak(x)) met = promote(met.value_or(Type::F32), x.type());
  }
  for (Array& x : operands) x = met ? convert(x, concrete_type(kind, *met)) : cast(x, kind);
  return operands;
}

std::optional<HostArray> Graphs::constant(Array x) {
  if (!is_weak(x) || !facts(x).known) return std::nullopt;
  charge(x.id);
  HostArray values = fold(x.id);
  if (values.shape == x.shape()) return values;
  return evaluate(host_, broadcast_to(compacts_.at(x.id).array, x.shape()).id);
}

void Graphs::refuse_wide(NodeId id) const {
  refuse_at(draft[id].span, "an integer here may reach {}, the end of 64 bits; use reals, such as `2.0`",
            facts_[id].range.extreme());
}

void Graphs::charge(NodeId id) {
  const auto done = [&](NodeId part) { return charged_.contains(part); };
  for (const NodeId part : pending_nodes(draft, id, done, [](NodeId) { return true; })) {
    const Node& node = draft[part];
    int64_t count = element_count(compact_shape(node.shape, facts_[part].varies));
    if (!node.as<op::Map>() && !node.as<op::View>()) {
      for (const NodeId operand : node.operands) count = std::max(count, element_count(draft[operand].shape));
    }
    require_table_size(count, node.span);
    if (!facts_[part].range.fits(Type::I64)) refuse_wide(part);
    host_elements_ += count;
    charged_.insert(part);
  }
  if (host_elements_ > tabulation_.allowed) {
    refuse("the tables so far take {} steps to compute, and the limit is {}; pass some in as `const` arrays",
           host_elements_, tabulation_.allowed);
  }
}

HostArray Graphs::fold(NodeId id) {
  const auto done = [&](NodeId part) { return compacts_.contains(part); };
  for (const NodeId part : pending_nodes(draft, id, done, [](NodeId) { return true; })) {
    const int64_t count = element_count(compact_shape(draft[part].shape, facts_[part].varies));
    if (count > tabulation_.longest_folded) refuse("this takes {} values, which are too many to try", count);
    Compact& made = compacts_[part] = compact(part);
    if (part == id || made.depth >= longest_refold) made = {table(host_, evaluate(host_, made.array.id))};
  }
  return evaluate(host_, compacts_.at(id).array.id);
}

Graphs::Compact Graphs::compact(NodeId id) {
  const Node& node = draft[id];
  const Shape shape = compact_shape(node.shape, facts_[id].varies);
  Operation operation = node.operation;
  auto* view = std::get_if<op::View>(&operation);
  const auto* map = node.as<op::Map>();
  std::vector<Array> operands;
  int depth = 0;
  for (const NodeId operand : node.operands) {
    const Compact& part = compacts_.at(operand);
    const Shape wanted = view ? part.array.shape() : map ? shape : draft[operand].shape;
    operands.push_back(broadcast_to(part.array, wanted));
    depth = std::max(depth, part.depth + 1);
  }
  for (size_t axis = 0; view && axis < view->at.size(); ++axis) {
    if (operands[0].shape()[axis] == 1) view->at[axis] = 0;
  }
  return {make(host_, std::move(operation), operands, node.type, shape), depth};
}

}  // namespace faltung::dsl
