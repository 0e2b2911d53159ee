#include "dsl/facts.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/host_map.h"
#include "ir/scatter.h"

namespace faltung::dsl {
namespace {

/// A longer formula is left to the device, which computes it sooner than the host could send it.
constexpr int64_t longest_formula_table = 1 << 16;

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

Range hull(std::initializer_list<DoubleDouble> values) { return {std::min(values), std::max(values)}; }
DoubleDouble magnitude(Range a) { return std::max(-a.low, a.high); }

/// Rounded down, by a positive divisor. The division itself is not exact.
DoubleDouble quotient(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble nearest = rint(a / b);
  return nearest * b > a ? nearest - 1 : nearest;
}

Range range_of(Function function, Range a, Range b) {
  switch (function) {
    case Function::Add: return Range{a.low + b.low, a.high + b.high};
    case Function::Sub: return Range{a.low - b.high, a.high - b.low};
    case Function::Mul: return hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    case Function::Neg: return Range{-a.high, -a.low};
    case Function::Abs: return Range{std::max({a.low, -a.high, {}}), magnitude(a)};
    case Function::Sign: return Range{a.low < 0 ? -1 : 0, 1};
    case Function::Min: return Range{std::min(a.low, b.low), std::min(a.high, b.high)};
    case Function::Max: return Range{std::max(a.low, b.low), std::max(a.high, b.high)};
    case Function::Where: return hull({a.low, a.high, b.low, b.high});
    case Function::Mod: return hull({0, std::min(b.low + 1, {}), std::max(b.high - 1, {})});
    case Function::FloorDiv:
      if (b.low <= 0) return Range{-magnitude(a), magnitude(a)};
      return hull(
          {quotient(a.low, b.low), quotient(a.low, b.high), quotient(a.high, b.low), quotient(a.high, b.high)});
    case Function::Pow: {
      DoubleDouble most = 1;
      for (int i = 0; i < 128 && i < b.high; ++i) most *= std::max<DoubleDouble>(magnitude(a), 1);
      return Range{a.low < 0 ? -most : 0, most};
    }
    default: return a;
  }
}

Range range_of(const op::Coordinate& coordinate) {
  return Range(coordinate.index.bounds().low, coordinate.index.bounds().high);
}

/// The products that each result adds up.
DoubleDouble terms_of(const Graph& draft, const Node& node) {
  const Shape &a = draft[node.operands.front()].shape, &b = draft[node.operands.back()].shape;
  const auto* convolve = node.as<op::Convolve>();
  const int64_t summed = element_count(a) / element_count(node.shape);
  if (!convolve) return summed;
  DoubleDouble terms = 1;
  for (const int axis : convolve->axes) terms *= std::min(a[axis], b[axis]);
  return terms;
}

bool is_sum(const Node& node) {
  return node.as<op::Convolve>() || (node.as<op::Reduce>() && node.as<op::Reduce>()->reduction == Reduction::Sum);
}

bool is_argmax(const Node& node) {
  return node.as<op::Reduce>() && node.as<op::Reduce>()->reduction == Reduction::ArgMax;
}

Range range_of(const op::Scatter& scatter, const Shape& updates, Range base, Range update) {
  if (scatter.combine != Combine::Add) return range_of(Function::Where, base, update);
  const auto terms = static_cast<DoubleDouble>(turn_of_update(scatter, updates).bounds().size());
  return range_of(Function::Add, base, hull({0, update.low * terms, update.high * terms}));
}

/// Before it wraps.
Range range_of(const Graph& draft, const Node& node, const std::vector<Facts>& earlier) {
  if (const auto* table = node.as<op::Table>()) {
    const auto [low, high] = std::ranges::minmax(table->values->integers);
    return Range(low, high);
  }
  if (const auto* coordinate = node.as<op::Coordinate>()) return range_of(*coordinate);
  if (node.as<op::Param>()) return Range::of(Type::I32);
  if (const auto* scatter = node.as<op::Scatter>()) {
    const NodeId updates = node.operands[1];
    return range_of(*scatter, draft[updates].shape, earlier[node.operands[0]].range, earlier[updates].range);
  }
  const auto* map = node.as<op::Map>();
  const NodeId first = node.operands[map && map->function == Function::Where ? 1 : 0];
  const Range a = earlier[first].range, b = earlier[node.operands.back()].range;
  if (is_argmax(node)) return b;
  if (!is_whole(draft[first].type)) return Range::of(node.type);
  if (map) {
    const bool square = map->function == Function::Mul && node.operands[0] == node.operands[1];
    return square ? Range{0, magnitude(a) * magnitude(a)} : range_of(map->function, a, b);
  }
  if (is_sum(node)) {
    const Range term = node.as<op::Convolve>() ? range_of(Function::Mul, a, b) : a;
    return hull({term.low, term.high, term.low * terms_of(draft, node), term.high * terms_of(draft, node)});
  }
  const auto* view = node.as<op::View>();
  return view && !view->guard.empty() ? hull({0, a.low, a.high}) : a;
}

/// As in NumPy, an i32 array stays one beside its like, beside a boolean, and beside a plain number that fits.
Width width_of(const Graph& draft, const Node& node, const std::vector<Facts>& earlier) {
  using enum Width;
  if (node.as<op::Param>()) return Short;
  if (node.operands.empty() || is_argmax(node)) return Weak;
  if (is_sum(node)) return Long;
  const auto* map = node.as<op::Map>();
  const auto* scatter = node.as<op::Scatter>();
  if (!map && !scatter) return earlier[node.operands[0]].width;
  if (map && map->function == Function::Cast) {
    const Type from = draft[node.operands[0]].type;
    if (node.type == Type::I32) return Wrapping;
    return from == Type::I32 || from == Type::Bool ? earlier[node.operands[0]].width : Long;
  }
  Width widest = Weak;
  bool array = false, wraps = true;
  const std::span<const NodeId> values = std::span(node.operands).first(scatter ? 2 : node.operands.size());
  for (const NodeId id : values) {
    const Facts& part = earlier[id];
    const bool number = part.scalar && (!part.known || part.range.fits(Type::I32));
    widest = std::max(widest, part.width);
    array = array || part.width == Wrapping;
    wraps = wraps && (part.width == Wrapping || number || (part.width != Long && part.range.within({0, 1})));
  }
  const bool adds_up = scatter && scatter->combine == Combine::Add;
  if (array && wraps && (!adds_up || earlier[values[0]].width == Wrapping)) return Wrapping;
  if (adds_up) return Long;
  const bool outgrows = (map && (map->function == Function::Mul || map->function == Function::Pow)) ||
                        std::ranges::any_of(values, [&](NodeId id) { return earlier[id].is_long(); });
  return widest == Weak ? Weak : outgrows ? Long : std::max(widest, Short);
}

/// An integer from the program's graph: an array, a loop's variable, a cast or an `argmax`.
void describe_leaf(Facts& facts, const Graph& concrete, NodeId id) {
  const Type type = concrete[id].type;
  while (concrete[id].as<op::View>()) id = concrete[id].operands[0];
  if (is_argmax(concrete[id])) id = concrete[id].operands[1];
  const auto* labels = concrete[id].as<op::Coordinate>();
  facts.range = labels ? range_of(*labels) : Range::of(type);
  facts.width = labels ? Width::Weak : type == Type::I32 ? Width::Wrapping : Width::Long;
}

void describe_integer(Facts& facts, const Graph& draft, const Node& node, const std::vector<Facts>& earlier) {
  facts.width = width_of(draft, node, earlier);
  const Range range = range_of(draft, node, earlier);
  const Type held = facts.width == Width::Wrapping ? Type::I32 : Type::I64;
  if (range.fits(held) || (facts.known && held == Type::I64)) {
    // Far past any integer type, and far from infinity, which could make a NaN.
    facts.range = {std::clamp<DoubleDouble>(range.low, -1e30, 1e30),
                   std::clamp<DoubleDouble>(range.high, -1e30, 1e30)};
  } else {
    facts.range = Range::of(held);
  }
}

}  // namespace

Range Range::of(Type type) { return type == Type::I32 ? Range{INT32_MIN, INT32_MAX} : Range{INT64_MIN, INT64_MAX}; }

int64_t Range::extreme() const {
  return static_cast<int64_t>(std::clamp<DoubleDouble>(-low > high ? low : high, -0x1p63, 0x1p63 - 1024));
}

Facts facts_of(const Graph& draft, const Node& node, const std::vector<Facts>& earlier, const Graph& concrete,
               bool formulas) {
  const auto all = [&](bool Facts::*fact) {
    return std::ranges::all_of(node.operands, [&](NodeId id) { return earlier[id].*fact; });
  };
  const auto* leaf = node.as<op::Argument>();
  const auto* map = node.as<op::Map>();
  const bool pointwise = map || node.as<op::View>();
  // What is not pointwise takes its operands with their broadcasts.
  const auto reads = [&](auto test) {
    return pointwise || std::ranges::all_of(node.operands, [&](NodeId id) { return test(draft[id].shape); });
  };
  const auto is_line = [](const Shape& shape) { return std::popcount(long_axes(shape)) <= 1; };
  const auto is_short = [&](const Shape& shape) {
    return element_count(shape) <= (formulas ? 1 : longest_formula_table);
  };

  Facts facts;
  facts.varies = varying_axes(node, earlier);
  const Shape compact = compact_shape(node.shape, facts.varies);
  // A mark must reach the program's graph, so nothing past it is folded.
  facts.data = leaf || node.as<op::Stored>() ||
               std::ranges::any_of(node.operands, [&](NodeId id) { return earlier[id].data; });
  facts.known = !facts.data && !node.as<op::Param>() && all(&Facts::known);
  facts.line = node.as<op::Table>() || (facts.known && all(&Facts::line) && is_line(compact) && reads(is_line));
  facts.foldable =
      node.as<op::Table>() || (facts.line && all(&Facts::foldable) && is_short(compact) && reads(is_short));
  facts.scalar = !facts.varies && (facts.foldable || (leaf ? !is_whole(node.type) : all(&Facts::scalar)));
  if (!is_whole(node.type)) return facts;

  if (node.type == Type::Bool) {
    facts.range = {0, 1};
  } else if (leaf) {
    describe_leaf(facts, concrete, leaf->port);
  } else {
    describe_integer(facts, draft, node, earlier);
  }
  const bool cheap = pointwise && (!map || map->function != Function::Pow) && all(&Facts::exact);
  facts.exact = facts.known && facts.range.fits(Type::I32) && (cheap || node.as<op::Coordinate>() || facts.scalar);
  return facts;
}

Shape compact_shape(Shape shape, unsigned varies) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!(varies >> axis & 1U)) shape[axis] = 1;
  }
  return shape;
}

}  // namespace faltung::dsl
