#include "passes/rewrite/magnitudes.h"

#include <algorithm>
#include <cmath>

namespace faltung {
namespace {

/// A bound on a node's magnitude, from those on the nodes before it.
double bound_of(const Graph& graph, const Node& node, const std::vector<double>& bounds) {
  if (const auto* argument = node.as<op::Argument>()) {
    const Storage storage = graph.ports[argument->port].storage;
    const bool counts =
        storage == Storage::U8 || storage == Storage::I8 || storage == Storage::U16 || storage == Storage::I16;
    return counts ? 0x1p16 : INFINITY;
  }
  if (const auto* table = node.as<op::Table>()) {
    double most = table->values->numbers.empty() ? INFINITY : 0;
    for (const std::complex<double> z : table->values->numbers)
      most = std::abs(z) <= most ? most : std::isnan(std::abs(z)) ? INFINITY : std::abs(z);
    return most;
  }
  if (node.operands.empty()) return INFINITY;
  const double a = bounds[node.operands.front()], b = bounds[node.operands.back()];
  const Shape& source = graph[node.operands[0]].shape;
  if (node.as<op::View>()) return a;
  if (const auto* transform = node.as<op::Transform>()) return 2 * a * static_cast<double>(source[transform->axis]);
  if (node.as<op::Reduce>()) return a * static_cast<double>(element_count(source));
  if (!node.as<op::Map>()) return INFINITY;
  using enum Function;
  switch (node.as<op::Map>()->function) {
    case Add:
    case Sub:
    case Complex: return a + b;
    case Mul:
    case Abs2: return a * b;
    case Neg:
    case Abs:
    case Real:
    case Imag:
    case Conj:
    case Cast: return a;
    case Div: {
      const Node& divisor = graph[node.operands[1]];
      const auto* repeats = divisor.as<op::View>();
      const bool literal = repeats != nullptr && repeats->at.empty() && repeats->guard.empty() &&
                           graph[divisor.operands[0]].as<op::Table>();
      return literal && b < INFINITY ? a / b : INFINITY;
    }
    default: return INFINITY;
  }
}

}  // namespace

std::vector<bool> always_finite(const Graph& graph) {
  std::vector<double> bounds;
  std::vector<bool> finite;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const double bound = bound_of(graph, graph[id], bounds);
    finite.push_back(bound < 1e36);
    bounds.push_back(finite.back() ? bound : INFINITY);
  }
  return finite;
}

}  // namespace faltung
