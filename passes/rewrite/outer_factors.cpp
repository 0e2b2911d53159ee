#include "passes/rewrite/outer_factors.h"

#include <algorithm>
#include <limits>

#include "ir/evaluate.h"
#include "passes/rewrite/broadcasts.h"

namespace faltung {
namespace {

using Factors = std::optional<std::array<Array, 2>>;

constexpr int deepest = 6;

/// The column and the row through the largest element. Each element is then made of three others, and all four
/// were rounded.
Factors factors_of_table(Array x, std::array<int, 2> axes) {
  const int64_t rows = x.extent(axes[0]), columns = x.extent(axes[1]);
  if (rows * columns != element_count(x.shape())) return std::nullopt;
  const std::vector<std::complex<double>> values = evaluate(*x.graph, x.id).numbers;
  const int64_t pivot =
      std::ranges::max_element(values, {}, [](auto value) { return std::abs(value); }) - values.begin();
  HostArray column{x.type(), with_extent(x.shape(), axes[1], 1)}, row{x.type(), with_extent(x.shape(), axes[0], 1)};
  for (int64_t i = 0; i < rows; ++i) column.numbers.push_back(values[i * columns + pivot % columns]);
  for (int64_t j = 0; j < columns; ++j)
    row.numbers.push_back(values[pivot / columns * columns + j] / values[pivot]);
  const double rounding =
      2 * (is_double(x.type()) ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon());
  for (int64_t i = 0; i < rows * columns; ++i) {
    const double error = std::abs(column.numbers[i / columns] * row.numbers[i % columns] - values[i]);
    if (!(error <= rounding * std::abs(values[i]))) return std::nullopt;
  }
  return std::array{table(*x.graph, std::move(column)), table(*x.graph, std::move(row))};
}

Factors factors_within(Array x, std::array<int, 2> axes, int depth) {
  const Node node = x.node();
  const Array one = literal(*x.graph, 1, node.type);
  if ((varying_axes(node) & axis_bit(axes[1])) == 0) return std::array{without_repeats(x), one};
  if ((varying_axes(node) & axis_bit(axes[0])) == 0) return std::array{one, without_repeats(x)};
  const auto* seen = node.as<op::View>();
  const Array source = seen != nullptr && seen->guard.empty() ? x.operand(0) : x;
  if (source.node().as<op::Table>()) return factors_of_table(x, axes);
  const Function function = is_map(source.node(), Function::Div) ? Function::Div : Function::Mul;
  if (!is_map(source.node(), function) || depth == deepest) return std::nullopt;
  const auto factors_of_operand = [&](int i) {
    const Array operand = source.id == x.id ? x.operand(i) : view(source.operand(i), node.shape, seen->at);
    return factors_within(operand, axes, depth + 1);
  };
  const Factors a = factors_of_operand(0), b = a ? factors_of_operand(1) : a;
  if (!a || !b) return std::nullopt;
  return std::array{map(function, {(*a)[0], (*b)[0]}), map(function, {(*a)[1], (*b)[1]})};
}

}  // namespace

Factors outer_factors(Array x, std::array<int, 2> axes) {
  Factors factors = is_integer(x.type()) ? std::nullopt : factors_within(x, axes, 0);
  for (int side = 0; factors && side < 2; ++side)
    (*factors)[side] = broadcast_to((*factors)[side], with_extent(x.shape(), axes[1 - side], 1));
  return factors;
}

}  // namespace faltung
