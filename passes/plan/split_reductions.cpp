#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/plan/product_runs.h"
#include "passes/plan/serial_sums.h"
#include "passes/plan/sums.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/clusters.h"
#include "passes/rewrite/grain.h"
#include "passes/rewrite/origins.h"
#include "passes/rewrite/rewrite.h"
#include "program/pieces.h"

namespace faltung {
namespace {

/// The values to reduce, and for ArgMax their labels.
using Terms = std::vector<Array>;

Terms each(Terms terms, const std::function<Array(Array)>& change) {
  std::ranges::transform(terms, terms.begin(), change);
  return terms;
}

/// Partial results that can be reduced further in the same way.
Terms partial(Reduction reduction, const Terms& terms, int axis) {
  if (terms[0].extent(axis) == 1) return terms;
  const Array result = reduce(reduction, terms, {axis});
  return reduction == Reduction::ArgMax ? Terms{reduce(Reduction::Max, {terms[0]}, {axis}), result} : Terms{result};
}

/// Gathers `axes` into the last of them.
Array flatten_axes(Array x, const std::vector<int>& axes) {
  Shape extents;
  Shape shape = x.shape();
  for (const int axis : axes) extents.push_back(std::exchange(shape[axis], 1));
  shape[axes.back()] = element_count(extents);
  Indices at = coordinates_of(shape);
  const Indices digits = unflatten(at[axes.back()], extents);
  for (size_t i = 0; i < axes.size(); ++i) at[axes[i]] = digits[i];
  return view(x, shape, at);
}

/// Reduces each run of `length` along the axis. The last run is filled with zeros for a sum, else with its last
/// term. If the runs are `held`, their kernel does nothing more.
Terms reduce_runs(Reduction reduction, const Terms& terms, int axis, int64_t length, bool held = false) {
  const int64_t n = terms[0].extent(axis);
  const int64_t runs = ceil_div(n, length);
  const auto source = [=](const Index& run, const Index& i) {
    return reduction == Reduction::Sum ? run * length + i : min(run * length + i, n - 1);
  };
  Terms split = each(terms, [&](Array x) { return split_axis(x, axis, runs, length, source); });
  if (held) split[0] = held_along(split[0], axis + 1);
  return each(partial(reduction, split, axis + 1), [&](Array x) {
    return merge_axes(held ? stored(x) : x, axis, runs, [](const Index& run) { return std::pair(run, Index(0)); });
  });
}

/// Whether an array that may be in memory could lie in several pieces. A formula that is far larger than its
/// sources never is.
bool has_pieces(const Graph& graph, const Cluster& cluster, const std::vector<int64_t>& sources,
                const Options& options) {
  for (const NodeId id : cluster.nodes) {
    const Node& node = graph[id];
    if (node.as<op::View>() || element_count(node.shape) >= most_channels * sources[id]) continue;
    if (element_count(node.shape) * element_bytes(node.type) > piece_bytes(options.limits)) return true;
  }
  return std::ranges::any_of(cluster.placements,
                             [](const Placement& placement) { return !placement.pieces.empty(); });
}

/// Terms that are never in memory may be so many that the results of short runs would not fit there.
bool can_spare(int64_t count, Type type, const Options& options) {
  constexpr int64_t most_bytes = 128 << 20;
  return count <= std::min(most_bytes, piece_bytes(options.limits)) / element_bytes(type);
}

/// The length of the runs in which to reduce the axis, or nothing if one team is to do it all. Columns go many
/// abreast, which leaves each few threads.
std::optional<int64_t> run_length(Reduction reduction, Array terms, int axis, const Options& options) {
  constexpr int64_t long_column = 2048, column_run = 256;
  const int64_t few_terms = 2048 * options.machine.round_cores(), many_terms = 64 * few_terms;
  const Shape shape = terms.shape();
  const int64_t n = shape[axis], count = element_count(shape);
  const int64_t longest = std::min<int64_t>(fragment_capacity(terms.type(), options) / 2, 4096);
  if (options.savings.no_staging) return n > longest ? std::optional(longest) : std::nullopt;

  const bool columns = element_count(Shape(shape.begin() + axis + 1, shape.end())) > 1 && count >= few_terms &&
                       can_spare(count / column_run, terms.type(), options);
  if (n <= (columns && count >= many_terms ? std::min(long_column, longest) : longest)) return std::nullopt;
  const int64_t most = std::min(longest, columns ? column_run : reduction == Reduction::ArgMax ? 2048 : longest);
  return std::min(most, round_up(ceil_div(n, ceil_div(n, most)), options.machine.lanes));
}

Array split(Array x, const op::Reduce& whole, int grain, const Options& options) {
  Terms terms{x.operand(0)};
  if (whole.reduction == Reduction::ArgMax) terms.push_back(x.operand(1));
  const int64_t capacity = fragment_capacity(terms[0].type(), options);
  const int axis = whole.axes.back();
  const auto flattened = [&] { return each(terms, [&](Array y) { return flatten_axes(y, whole.axes); }); };

  if (is_short_reduction(*x.graph, x.node())) return partial(whole.reduction, flattened(), axis).back();
  const int64_t along_grain = is_complex(terms[0].type()) ? capacity + 1 : 2 * capacity;
  if (std::ranges::count(whole.axes, grain) > 0 && terms[0].extent(grain) <= along_grain) {
    terms = partial(whole.reduction, terms, grain);
  }
  terms = flattened();
  while (const auto length = run_length(whole.reduction, terms[0], axis, options))
    terms = reduce_runs(whole.reduction, terms, axis, *length);
  return partial(whole.reduction, terms, axis).back();
}

/// The same reduction, of what the tiles of a matrix product leave of its terms.
Array after_tiles(Array x, const op::Reduce& whole, const ProductRuns& runs) {
  Terms terms{runs.terms};
  if (whole.reduction == Reduction::ArgMax) terms.push_back(x.operand(1));
  return reduce(whole.reduction, reduce_runs(whole.reduction, terms, runs.axis, runs.length, true), whole.axes);
}

/// A sum of the products of two views, with no view in between. A factor that takes only a few results of a
/// transform stores just those. `terms` are those of the old graph.
Array as_plain_product(Array sum, const Graph& graph, NodeId terms,
                       const std::vector<std::optional<Origin>>& origins) {
  const Node node = sum.node(), outer = sum.operand(0).node();
  const auto* seen = outer.as<op::View>();
  const Array product = seen != nullptr && seen->guard.empty() ? sum.operand(0).operand(0) : sum.operand(0);
  const Node& old = graph[graph[terms].as<op::View>() ? graph[terms].operands[0] : terms];
  if (node.as<op::Reduce>()->reduction != Reduction::Sum || !is_map(old, Function::Mul) ||
      !is_map(product.node(), Function::Mul))
    return sum;
  std::vector<Array> factors;
  for (const int side : {0, 1}) {
    const Array factor =
        seen != nullptr ? with_operands(*sum.graph, outer, {product.operand(side)}) : product.operand(side);
    if (!product.operand(side).node().as<op::View>() || !factor.node().as<op::View>()) return sum;
    const Array once = without_repeats(factor);
    const bool crops =
        origins[old.operands[side]] && 2 * element_count(once.shape()) <= element_count(factor.operand(0).shape());
    factors.push_back(crops ? broadcast_to(stored(once), outer.shape) : factor);
  }
  return with_operands(*sum.graph, node, {factors[0] * factors[1]});
}

}  // namespace

Graph split_reductions(const Graph& graph, const Options& options) {
  const Clusters clusters(graph, options);
  const std::vector<int64_t> sources = largest_sources(graph);
  const std::vector<std::optional<Origin>> origins = origins_of(graph);
  Grain grain;
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* whole = graph[id].as<op::Reduce>();
    if (whole == nullptr || whole->looped) return x;
    if (whole->axes.empty()) return x.operand(whole->reduction == Reduction::ArgMax ? 1 : 0);
    const NodeId terms = graph[id].operands[0];
    const bool in_pieces = has_pieces(graph, clusters.of(id), sources, options);
    if (const auto runs = in_pieces ? std::nullopt : find_product_runs(x, options))
      return split(after_tiles(x, *whole, *runs), *whole, -1, options);
    if (const auto runs =
            sum_serially(as_plain_product(x, graph, terms, origins), sources[terms], in_pieces, options))
      return reshape(runs->extent(0) == 1
                         ? *runs
                         : split(reduce(Reduction::Sum, {stored(*runs)}, {0}), {Reduction::Sum, {0}}, -1, options),
                     x.shape());
    return split(x, *whole, grain.axis(graph, terms), options);
  });
}

}  // namespace faltung
