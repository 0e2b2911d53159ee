#include "passes/rewrite/broadcasts.h"

#include <algorithm>
#include <bit>

namespace faltung {
namespace {

constexpr int deepest = 10;

/// A product that has many more elements than its factors, or one of those times a further factor.
bool multiplies_out(Array x, int depth = 0) {
  const auto is_smaller = [&](Array factor) {
    return varying_axes(factor.node()) != varying_axes(x.node()) ||
           (depth < deepest && multiplies_out(factor, depth + 1));
  };
  return is_map(x.node(), Function::Mul) && is_smaller(x.operand(0)) && is_smaller(x.operand(1));
}

void collect_factors(Array x, std::vector<Array>& factors) {
  const Node node = x.node();
  const auto* seen = node.as<op::View>();
  const Array product = seen != nullptr && seen->guard.empty() ? x.operand(0) : x;
  if (std::ssize(factors) > 4 * deepest || !multiplies_out(product)) return factors.push_back(without_repeats(x));
  for (const int i : {1, 0})
    collect_factors(product.id == x.id ? x.operand(i) : view(product.operand(i), node.shape, seen->at), factors);
}

/// The stride of the lowest digit, if the index is a run of one variable's digits.
std::optional<int64_t> lowest_stride(const Index& index) {
  if (index.terms().size() != 1 || index.terms()[0].factor != 1 || index.offset() != 0) return std::nullopt;
  const Atom& atom = *index.terms()[0].atom;
  if (atom.kind == AtomKind::Variable) return 1;
  const std::optional<int64_t> stride = lowest_stride(atom.left);
  if (!stride || (atom.kind != AtomKind::Quotient && atom.kind != AtomKind::Remainder)) return std::nullopt;
  return atom.kind == AtomKind::Quotient ? *stride * atom.number : *stride;
}

}  // namespace

AxisSet axis_set(const std::vector<int>& axes) {
  AxisSet set = 0;
  for (const int axis : axes) set |= axis_bit(axis);
  return set;
}

std::vector<int> axes_in(AxisSet axes) {
  std::vector<int> list;
  for (; axes != 0; axes &= axes - 1) list.push_back(std::countr_zero(axes));
  return list;
}

int64_t count_along(const Shape& shape, AxisSet axes) {
  int64_t count = 1;
  for (const int axis : axes_in(axes)) count *= shape[axis];
  return count;
}

AxisSet varying_axes(const Node& node) {
  AxisSet axes = 0;
  if (const auto* view = node.as<op::View>()) {
    for (const Index& index : view->at) axes |= axis_set(index.variables());
    for (const Condition& condition : view->guard) axes |= axis_set(condition.index.variables());
    return axes;
  }
  for (int axis = 0; axis < node.rank(); ++axis) axes |= node.shape[axis] > 1 ? axis_bit(axis) : 0;
  return axes;
}

Array without_repeats(Array x, AxisSet whole) {
  Shape shape(x.rank(), 1);
  for (const int axis : axes_in(varying_axes(x.node()) | whole)) shape[axis] = x.extent(axis);
  return view(x, shape, coordinates_of(shape));
}

std::vector<Array> factors_of(Array x) {
  std::vector<Array> factors;
  collect_factors(x, factors);
  return factors;
}

std::optional<std::set<int64_t>> digit_strides(const Index& index, int variable) {
  std::set<int64_t> strides;
  for (const auto& [factor, atom] : index.terms()) {
    if (!atom->left.depends_on(variable) && !atom->right.depends_on(variable)) continue;
    if (atom->kind == AtomKind::Quotient || atom->kind == AtomKind::Remainder) {
      const std::optional<int64_t> stride = lowest_stride(atom->left);
      if (!stride) return std::nullopt;
      strides.insert(*stride * atom->number);
    }
    for (const Index* part : {&atom->left, &atom->right}) {
      std::optional<std::set<int64_t>> more = digit_strides(*part, variable);
      if (!more) return std::nullopt;
      strides.merge(*more);
    }
  }
  return strides;
}

Array sum_over(Array x, AxisSet axes) { return axes == 0 ? x : reduce(Reduction::Sum, {x}, axes_in(axes)); }

}  // namespace faltung
