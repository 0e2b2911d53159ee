#include <algorithm>

#include "ir/evaluate.h"
#include "passes/rewrite/graph_passes.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// A longer table would crowd the caches and slow the compiler. Such values stay formulas.
constexpr int64_t longest_table = 40000;

bool is_known(Array x) {
  const Node& node = x.node();
  if (element_count(node.shape) > longest_table) return false;
  return node.as<op::Table>() || node.as<op::Coordinate>() || (node.as<op::View>() && is_known(x.operand(0)));
}

bool can_tabulate(Array x) {
  const Node& node = x.node();
  const bool computes =
      node.as<op::Root>() || node.as<op::Map>() || node.as<op::Transform>() || node.as<op::Reduce>();
  return computes && element_count(node.shape) <= longest_table &&
         std::ranges::all_of(node.operands, [&](NodeId id) {
           return is_known({x.graph, id});
         });
}

Array tabulate(Array x) { return table(*x.graph, evaluate(*x.graph, x.id)); }

std::optional<Array> fold_literals(Array x, Function function) {
  std::vector<Array> scalars;
  for (int i = 0; i < std::ssize(x.node().operands); ++i) {
    const auto value = literal_value(x.operand(i));
    if (!value) return std::nullopt;
    scalars.push_back(literal(*x.graph, *value, x.operand(i).type()));
  }
  return broadcast_to(tabulate(make(*x.graph, op::Map{function}, scalars, x.type(), {})), x.shape());
}

bool is_map(Array x, Function function) { return x.node().operation == Operation(op::Map{function}); }

/// (x * a) * b is x * (a b) for real a and b of moderate size, such as the norms of neighbouring transforms.
Array fold_product(Array x) {
  const Array left = x.operand(0);
  const auto moderate = [](std::optional<std::complex<double>> z) {
    return z && z->imag() == 0 && std::abs(z->real()) > 1e-15 && std::abs(z->real()) < 1e15;
  };
  // abs(z) ** 2 needs no root.
  if (left.id == x.operand(1).id && is_map(left, Function::Abs) && is_complex(left.operand(0).type()))
    return map(Function::Abs2, {left.operand(0)});
  const auto outer = literal_value(x.operand(1));
  if (outer == 1.0) return left;
  if (literal_value(left) == 1.0) return x.operand(1);
  if (is_integer(x.type()) || !moderate(outer) || !is_map(left, Function::Mul)) return x;
  const auto inner = literal_value(left.operand(1));
  if (!moderate(inner)) return x;
  return *inner * *outer == 1.0 ? left.operand(0) : left.operand(0) * literal(*x.graph, *inner * *outer, x.type());
}

Array fold_map(Array x, Function function) {
  if (const auto folded = fold_literals(x, function)) return *folded;
  const Array first = x.operand(0);
  switch (function) {
    case Function::Mul: return fold_product(x);
    case Function::Neg:
    case Function::Conj: return is_map(first, function) ? first.operand(0) : x;
    case Function::Real: return is_map(first, Function::Complex) ? first.operand(0) : x;
    case Function::Imag: return is_map(first, Function::Complex) ? first.operand(1) : x;
    case Function::Where: {
      const auto condition = literal_value(first);
      return condition ? x.operand(*condition != 0.0 ? 1 : 2) : x;
    }
    default: return x;
  }
}

/// A coordinate's remainder, as a short coordinate that repeats.
std::optional<Array> find_period(Array x) {
  const auto* counted = x.operand(0).node().as<op::Coordinate>();
  const double period = literal_value(x.operand(1)).value_or(0).real();
  if (counted == nullptr || !is_integer(x.type()) || period < 1 || period > longest_table) return std::nullopt;
  const Shape once{static_cast<int64_t>(period)};
  const Index place = counted->index % once[0];
  return view(coordinate(*x.graph, once, coordinates_of(once)[0], x.type()), x.shape(), {place});
}

/// A function of a long view of a short table, and of literals, as that view of another table.
std::optional<Array> fold_under_view(Array x) {
  const Node node = x.node();
  std::optional<op::View> seen;
  Shape shape;
  std::vector<Array> operands;
  for (int i = 0; i < std::ssize(node.operands); ++i) {
    const Array operand = x.operand(i);
    if (const auto value = literal_value(operand)) {
      operands.push_back(literal(*x.graph, *value, operand.type()));
      continue;
    }
    const auto* view = operand.node().as<op::View>();
    if (view == nullptr || !view->guard.empty() || !is_known(operand.operand(0))) return std::nullopt;
    if (seen && (*seen != *view || shape != operand.operand(0).shape())) return std::nullopt;
    seen = *view;
    shape = operand.operand(0).shape();
    operands.push_back(operand.operand(0));
  }
  for (Array& operand : operands) operand = broadcast_to(operand, shape);
  return view(tabulate(make(*x.graph, node.operation, operands, node.type, shape)), node.shape, seen->at);
}

Array fold_node(Array x) {
  if (const auto* map = x.node().as<op::Map>()) {
    const Array folded = fold_map(x, map->function);
    if (folded.id != x.id) return folded;
  }
  if (x.node().as<op::Map>() && element_count(x.shape()) > longest_table) {
    return (is_map(x, Function::Mod) ? find_period(x) : std::nullopt).value_or(fold_under_view(x).value_or(x));
  }
  return can_tabulate(x) ? tabulate(x) : x;
}

}  // namespace

Graph fold(const Graph& graph) {
  return rewrite(graph, [](Array x, NodeId) { return fold_node(x); });
}

}  // namespace faltung
