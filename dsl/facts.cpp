#include "dsl/facts.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "dsl/mistake.h"

namespace faltung::dsl {
namespace {

unsigned long_axes(const Shape& shape) {
  unsigned axes = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) axes |= shape[axis] > 1 ? 1U << axis : 0;
  return axes;
}

unsigned axes_in(const Index& index) {
  unsigned axes = 0;
  for (const int axis : index.variables()) axes |= 1U << axis;
  return axes;
}

unsigned varying_axes(const Node& node, const std::vector<Facts>& earlier) {
  unsigned axes = 0;
  if (const auto* coordinate = node.as<op::Coordinate>()) {
    axes = axes_in(coordinate->index);
  } else if (const auto* view = node.as<op::View>()) {
    for (const Condition& condition : view->guard) axes |= axes_in(condition.index);
    for (size_t axis = 0; axis < view->at.size(); ++axis) {
      if (earlier[node.operands[0]].varies >> axis & 1U) axes |= axes_in(view->at[axis]);
    }
  } else if (node.as<op::Map>()) {
    for (const NodeId operand : node.operands) axes |= earlier[operand].varies;
  } else {
    axes = ~0U;
  }
  return axes & long_axes(node.shape);
}

Range hull(std::initializer_list<long double> values) { return {std::min(values), std::max(values)}; }
long double magnitude(Range a) { return std::max(-a.low, a.high); }

std::optional<Range> range_of(Function function, Range a, Range b) {
  switch (function) {
    case Function::Add: return Range{a.low + b.low, a.high + b.high};
    case Function::Sub: return Range{a.low - b.high, a.high - b.low};
    case Function::Mul: return hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    case Function::Neg: return Range{-a.high, -a.low};
    case Function::Abs: return Range{0, magnitude(a)};
    case Function::Sign: return Range{a.low < 0 ? -1.0L : 0.0L, 1};
    case Function::Min: return Range{std::min(a.low, b.low), std::min(a.high, b.high)};
    case Function::Max: return Range{std::max(a.low, b.low), std::max(a.high, b.high)};
    case Function::Where: return hull({a.low, a.high, b.low, b.high});
    case Function::Mod: return hull({0, std::min(b.low + 1, 0.0L), std::max(b.high - 1, 0.0L)});
    case Function::FloorDiv:
      if (b.low <= 0) return Range{-magnitude(a), magnitude(a)};
      return hull({std::floor(a.low / b.low), std::floor(a.low / b.high), std::floor(a.high / b.low),
                   std::floor(a.high / b.high)});
    case Function::Pow: {
      const long double most = std::pow(std::max(magnitude(a), 1.0L), std::min(b.high, 128.0L));
      return Range{a.low < 0 ? -most : 0, most};
    }
    default: return std::nullopt;
  }
}

std::optional<Range> range_of(const Graph& draft, const Node& node, const std::vector<Facts>& earlier) {
  if (node.type == Type::Bool) return Range{0, 1};
  if (const auto* table = node.as<op::Table>()) {
    const auto [low, high] = std::ranges::minmax(table->values->integers);
    return Range(low, high);
  }
  if (const auto* coordinate = node.as<op::Coordinate>()) {
    return Range(coordinate->index.bounds().low, coordinate->index.bounds().high);
  }
  const auto* map = node.as<op::Map>();
  const auto* reduce = node.as<op::Reduce>();
  if (reduce && reduce->reduction == Reduction::ArgMax) return earlier[node.operands[1]].range;
  const auto a = earlier[node.operands[map && map->function == Function::Where ? 1 : 0]].range;
  if (!a) return std::nullopt;
  if (map && map->function != Function::Cast) {
    const auto b = earlier[node.operands.back()].range;
    if (!b) return std::nullopt;
    const bool square = map->function == Function::Mul && node.operands[0] == node.operands[1];
    return square ? Range{0, magnitude(*a) * magnitude(*a)} : range_of(map->function, *a, *b);
  }
  if (reduce && reduce->reduction == Reduction::Sum) {
    const int64_t terms = element_count(draft[node.operands[0]].shape) / element_count(node.shape);
    return Range{a->low * terms, a->high * terms};
  }
  const auto* view = node.as<op::View>();
  return view && !view->guard.empty() ? hull({0, a->low, a->high}) : a;
}

}  // namespace

bool Range::fits(Type type) const {
  return type == Type::I32 ? INT32_MIN <= low && high <= INT32_MAX : INT64_MIN <= low && high <= INT64_MAX;
}

int64_t Range::extreme() const {
  return static_cast<int64_t>(std::clamp(-low > high ? low : high, -0x1p63L, 0x1p63L - 1024));
}

Facts facts_of(const Graph& draft, const Node& node, const std::vector<Facts>& earlier) {
  const auto all = [&](bool Facts::*fact) {
    return std::ranges::all_of(node.operands, [&](NodeId id) { return earlier[id].*fact; });
  };
  Facts facts;
  facts.varies = varying_axes(node, earlier);
  facts.data =
      node.as<op::Argument>() || std::ranges::any_of(node.operands, [&](NodeId id) { return earlier[id].data; });
  facts.known = !facts.data && !node.as<op::Param>() && all(&Facts::known);
  if (!facts.known) return facts;

  const auto* map = node.as<op::Map>();
  const bool pointwise = map || node.as<op::View>();
  const auto is_line = [&](NodeId id) {
    return std::popcount(long_axes(draft[id].shape)) <= 1 && element_count(draft[id].shape) <= max_table_elements;
  };
  facts.foldable = node.as<op::Table>() || (std::popcount(facts.varies) <= 1 && all(&Facts::foldable) &&
                                            (pointwise || std::ranges::all_of(node.operands, is_line)));
  if (node.type != Type::Bool && !is_integer(node.type)) return facts;

  facts.range = range_of(draft, node, earlier);
  if (facts.range) {
    // Far past any integer type, and far from infinity, which could make a NaN.
    facts.range = {std::clamp(facts.range->low, -1e30L, 1e30L), std::clamp(facts.range->high, -1e30L, 1e30L)};
  }
  const bool cheap = pointwise && (!map || map->function != Function::Pow) && all(&Facts::exact);
  facts.exact =
      facts.range && facts.range->fits(Type::I32) && (cheap || node.as<op::Coordinate>() || !facts.varies);
  return facts;
}

Shape compact_shape(Shape shape, unsigned varies) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!(varies >> axis & 1U)) shape[axis] = 1;
  }
  return shape;
}

}  // namespace faltung::dsl
