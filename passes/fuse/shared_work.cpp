#include "passes/fuse/shared_work.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "passes/costs.h"

namespace faltung {
namespace {

using namespace kernel;

/// The results that a thread keeps while it adds.
constexpr int64_t most_results = 16;

double cost_of(const Expression& expression) {
  if (const auto* map = expression.as<op::Map>()) return function_cost(map->function, expression.type);
  return expression.as<Load>() ? load_instructions : expression.as<Literal>() || expression.as<Counter>() ? 0 : 1;
}

/// The cost of those of the expressions `ids` that change from a line to the one `step` further along the axis.
double unshared(const Kernel& kernel, const std::vector<int>& ids, int axis, int64_t step) {
  const Index here = Index::variable(line_id(axis), {0, kernel.lines[axis] - step - 1});
  const auto changes = [&](const Index& index) {
    return index.depends_on(line_id(axis)) &&
           index.substitute(line_id(axis), here) != index.substitute(line_id(axis), here + step);
  };
  std::vector<bool> changed(kernel.expressions.size());
  double cost = 0;
  for (const int id : ids) {
    const Expression& expression = kernel.expressions[id];
    changed[id] = std::ranges::any_of(expression.operands, [&](int operand) { return changed[operand]; }) ||
                  std::ranges::any_of(indices_of(expression.operation), changes);
    cost += changed[id] ? cost_of(expression) : 0;
  }
  return cost;
}

/// The period along the axis with which several loads repeat, or 0.
int64_t period_of(const Kernel& kernel, int axis) {
  std::vector<int64_t> periods;
  for (const Expression& expression : kernel.expressions) {
    const auto* load = expression.as<Load>();
    if (load == nullptr || load->at.empty() || load->at.back().terms().empty()) continue;
    for (const auto& [factor, atom] : load->at.back().terms()) {
      if (atom->kind == AtomKind::Remainder && atom->left.variables() == std::vector{line_id(axis)} &&
          atom->left.complexity() == 1)
        periods.push_back(atom->number / std::gcd(atom->number, atom->left.terms()[0].factor));
    }
  }
  const bool several = std::ssize(periods) > most_channels || (!periods.empty() && has_sums(kernel));
  return several && std::ranges::count(periods, periods[0]) == std::ssize(periods) ? periods[0] : 0;
}

/// A thread takes whole periods if they are short, and otherwise the same phase of several.
Block block_for_phases(const Kernel& kernel, int64_t period, int element_bytes, const Machine& machine) {
  const int64_t whole = std::lcm(period, std::max(16 / element_bytes, 1));
  if (whole <= most_results && !has_sums(kernel)) return {1, most_results / whole * whole};
  return {1, most_results / 2, period * ceil_div(machine.issuing_threads(), period)};
}

}  // namespace

std::optional<Block> block_for_shared_work(const Kernel& kernel, int element_bytes, const Machine& machine) {
  const int last = static_cast<int>(kernel.lines.size()) - 1;
  if (last < 0 || element_bytes < 4) return std::nullopt;
  const int64_t period = period_of(kernel, last);
  if (period > 1 && period * most_results <= kernel.lines[last])
    return block_for_phases(kernel, period, element_bytes, machine);

  std::vector<int> terms;
  for (const Expression& expression : kernel.expressions) {
    if (expression.as<Sum>()) terms.push_back(expression.operands[1]);
  }
  const std::vector<int> ids = kernel.reachable(terms);
  const auto computes = [&](int id) {
    return kernel.expressions[id].as<op::Map>() || kernel.expressions[id].as<Bound>();
  };
  if (std::ranges::count_if(ids, computes) <= most_channels * std::ssize(terms)) return std::nullopt;
  std::pair<double, int> least{INFINITY, last};
  for (int axis = 0; axis < last; ++axis) {
    if (kernel.lines[axis] > 1) least = std::min(least, {unshared(kernel, ids, axis, 1), axis});
  }
  if (least.second == last) return Block{1, 1};
  // The rows bring what they share down to a quarter of their own work, as far as the instruction cache holds a
  // round.
  constexpr double bytes_a_term = 8 * 32;
  double all = 0;
  for (const int id : ids) all += cost_of(kernel.expressions[id]);
  const double own = std::max(least.first, 1.0);
  const auto rows =
      static_cast<int64_t>(std::min(std::exp2(std::ceil(std::log2(std::max(4 * (all - own) / own, 1.0)))),
                                    static_cast<double>(machine.code_cache_bytes) / bytes_a_term / own));
  const int64_t extent = kernel.lines[least.second];
  return Block{.rows = ceil_div(extent, ceil_div(extent, std::clamp<int64_t>(rows, 1, most_results))),
               .columns = 1,
               .row_axis = least.second};
}

}  // namespace faltung
