#include "passes/rewrite/stuffing.h"

#include <algorithm>
#include <set>

#include "passes/rewrite/broadcasts.h"

namespace faltung {
namespace {

/// Of the views and maps that are looked through, and of the periods that are tried.
constexpr int deepest = 8;
constexpr int64_t longest_period = 4096;

bool is_zero(const op::Table& table, const Index& place) {
  const HostArray& values = *table.values;
  const int64_t i = place.offset();
  if (!place.is_constant() || i < 0 || i >= element_count(values.shape)) return false;
  return values.numbers.empty() ? values.integers[i] == 0 : values.numbers[i] == 0.0;
}

bool is_zero(Array x, const Indices& at, int depth) {
  const Node& node = x.node();
  const auto operand_is_zero = [&](int i) { return is_zero(x.operand(i), at, depth + 1); };
  const auto is_finite = [&](int i) { return std::abs(literal_value(x.operand(i)).value_or(NAN)) < 1e38; };
  if (depth > deepest) return false;
  if (const auto* table = node.as<op::Table>()) return is_zero(*table, flatten(at, node.shape));
  if (const auto* view = node.as<op::View>())
    return never(substitute(view->guard, at)) || is_zero(x.operand(0), substitute(view->at, at), depth + 1);
  if (is_map(node, Function::Where)) return operand_is_zero(2) && (operand_is_zero(0) || operand_is_zero(1));
  if (is_map(node, Function::Mul)) return is_finite(0) ? operand_is_zero(1) : is_finite(1) && operand_is_zero(0);
  return is_map(node, Function::Cast) && operand_is_zero(0);
}

void find_periods(const Index& index, std::set<int64_t>& periods) {
  for (const auto& [factor, atom] : index.terms()) {
    if (atom->kind == AtomKind::Remainder && atom->number <= longest_period) periods.insert(atom->number);
    find_periods(atom->left, periods);
  }
}

void find_periods(Array x, int depth, std::set<int64_t>& periods) {
  const Node& node = x.node();
  if (const auto* view = node.as<op::View>()) {
    for (const Index& index : view->at) find_periods(index, periods);
    for (const Condition& condition : view->guard) find_periods(condition.index, periods);
  }
  if (depth == deepest || !(node.as<op::View>() || node.as<op::Map>())) return;
  for (int i = 0; i < std::ssize(node.operands); ++i) find_periods(x.operand(i), depth + 1, periods);
}

/// The one phase of the period that is not all zeros.
std::optional<int64_t> only_phase(Array x, int axis, int64_t period) {
  std::optional<int64_t> found;
  for (int64_t phase = 0; phase < period; ++phase) {
    Indices at = coordinates_of(with_extent(x.shape(), axis, Lattice{phase, period}.count(x.extent(axis))));
    at[axis] = at[axis] * period + phase;
    if (is_zero(x, at, 0)) continue;
    if (found) return std::nullopt;
    found = phase;
  }
  return found;
}

}  // namespace

Lattice nonzero_lattice(Array x, int axis) {
  std::set<int64_t> periods;
  find_periods(x, 0, periods);
  Lattice best;
  for (const int64_t period : periods) {
    if (period > x.extent(axis)) break;
    if (const auto phase = only_phase(x, axis, period)) best = {*phase, period};
  }
  return best;
}

Array scatter_as_view(Array x) {
  const Node node = x.node();
  const auto* scatter = node.as<op::Scatter>();
  if (scatter == nullptr || !scatter->axes.empty() || !scatter->guard.empty() || scatter->combine == Combine::Max ||
      literal_value(x.operand(0)) != 0.0 || x.operand(1).rank() != node.rank())
    return x;
  const Shape updates = x.operand(1).shape();
  const Indices from = coordinates_of(updates);
  Indices at = coordinates_of(node.shape);
  Guard guard;
  for (int axis = 0; axis < node.rank(); ++axis) {
    const Index& place = scatter->at[axis];
    const int64_t step = place.is_constant() ? 1 : place.terms()[0].factor;
    if (step < 1 || place != from[axis] * step + place.offset()) return x;
    guard.push_back({(at[axis] - place.offset()) % step, 1});
    at[axis] = (at[axis] - place.offset()) / step;
    guard.push_back({at[axis], updates[axis]});
  }
  return view(x.operand(1), node.shape, at, guard);
}

}  // namespace faltung
