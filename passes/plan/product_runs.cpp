#include "passes/plan/product_runs.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/arithmetic.h"
#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/sums.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// Finds the serial sums that a formula reads.
class Search {
 public:
  /// The same value, with each other transform and reduction stored, so that none shares the product's kernel.
  Array visit(Array x, const Indices& at) {
    const Node node = x.node();
    const auto* reduce = node.as<op::Reduce>();
    if (reduce != nullptr && reduce->serial && element_count(node.shape) >= least_) sums.emplace(x.id, at);
    if (sums.contains({x.id, at}) || ++visited_ > most_nodes) return x;
    if (reduce != nullptr || node.as<op::Transform>() || node.as<op::Gather>()) return stored(x);
    const auto* seen = node.as<op::View>();
    if (seen == nullptr && !node.as<op::Map>()) return x;
    std::vector<Array> operands;
    operands.reserve(node.operands.size());
    for (const NodeId operand : node.operands)
      operands.push_back(visit({x.graph, operand}, seen != nullptr ? substitute(seen->at, at) : at));
    return with_operands(*x.graph, node, operands);
  }

  explicit Search(int64_t least) : least_(least) {}
  bool found_one() const { return sums.size() == 1 && visited_ <= most_nodes; }

  std::set<std::pair<NodeId, Indices>> sums;  ///< And where they are read.

 private:
  static constexpr int most_nodes = 200;

  int64_t least_;  ///< A sum with fewer results is repeated, and so stored.
  int visited_ = 0;
};

/// The axes of the terms that a factor varies along. Nothing unless each runs along one axis of the product.
std::optional<AxisSet> axes_of_factor(Array product, int side, const Indices& at) {
  AxisSet all = 0, own = 0;
  for (int axis = 0; axis < product.rank(); ++axis) {
    const AxisSet axes = axis_set(at[axis].variables());
    if ((all & axes) != 0) return std::nullopt;
    all |= axes;
    own |= (varying_axes(product.operand(0).operand(side).node()) & axis_bit(axis)) != 0 ? axes : 0;
  }
  return own;
}

}  // namespace

std::optional<ProductRuns> find_product_runs(Array reduction, const Options& options) {
  const Shape shape = reduction.operand(0).shape();
  const std::vector<int> axes = reduction.node().as<op::Reduce>()->axes;
  Search search(element_count(shape));
  const Array terms = search.visit(reduction.operand(0), coordinates_of(shape));
  if (!search.found_one() || options.savings.recompute) return std::nullopt;
  const Array product{reduction.graph, search.sums.begin()->first};
  std::optional<ProductProblem> problem = as_matrix_product(*product.graph, product.node());
  if (!problem) return std::nullopt;
  const std::optional<AxisSet> rows = axes_of_factor(product, 0, search.sums.begin()->second),
                               columns = axes_of_factor(product, 1, search.sums.begin()->second);
  if (!rows || !columns) return std::nullopt;
  const auto length = [&](int axis) { return ((*rows ^ *columns) & axis_bit(axis)) != 0 ? shape[axis] : 0; };
  const int axis = std::ranges::max(axes, {}, length);
  if (length(axis) <= short_reduction) return std::nullopt;

  const std::optional<TileChoice> apart = best_tile(*problem, options);
  if ((*rows & axis_bit(axis)) != 0) {
    std::swap(problem->sides[0], problem->sides[1]);
    std::swap(problem->factors[0], problem->factors[1]);
  }
  problem->run = shape[axis];
  const std::optional<TileChoice> joined = best_tile(*problem, options);
  const double bytes = static_cast<double>(element_count(shape)) * element_bytes(product.type());
  if (!apart || !joined || joined->seconds >= apart->seconds + seconds({.bytes = bytes}, options.machine))
    return std::nullopt;
  return ProductRuns{terms, axis, joined->tile.extent(1)};
}

}  // namespace faltung
