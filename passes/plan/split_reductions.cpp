#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "passes/costs.h"
#include "passes/plan/clusters.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/grain.h"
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
/// term.
Terms reduce_runs(Reduction reduction, const Terms& terms, int axis, int64_t length) {
  const int64_t n = terms[0].extent(axis);
  const int64_t runs = ceil_div(n, length);
  const auto source = [=](const Index& run, const Index& i) {
    return reduction == Reduction::Sum ? run * length + i : min(run * length + i, n - 1);
  };
  const Terms split = each(terms, [&](Array x) { return split_axis(x, axis, runs, length, source); });
  return each(partial(reduction, split, axis + 1), [&](Array x) {
    return merge_axes(x, axis, runs, [](const Index& run) { return std::pair(run, Index(0)); });
  });
}

/// Whether an array that may be in memory could lie in several pieces. The terms of a product never are in memory.
bool has_pieces(const Graph& graph, const Cluster& cluster, const Options& options) {
  const auto is_view = [&](NodeId id) { return graph[id].as<op::View>() != nullptr; };
  for (const NodeId id : cluster.nodes) {
    const Node& node = graph[id];
    if (is_view(id) || (node.as<op::Map>() && std::ranges::all_of(node.operands, is_view))) continue;
    if (element_count(node.shape) * element_bytes(node.type) > piece_bytes(options.limits)) return true;
  }
  return std::ranges::any_of(cluster.placements,
                             [](const Placement& placement) { return !placement.pieces.empty(); });
}

/// A matrix product whose sums are too long for one loop, as a few that are not. Each is a loop of its own in the
/// code. Nothing if there would be too few threads to hide the loads, at some 32 results each.
std::optional<Array> split_product(Array sum, const std::vector<int>& axes, const Machine& machine) {
  constexpr int64_t most_runs = 16;
  const int64_t least_results = 512 * machine.round_cores();
  const Array terms = sum.operand(0);
  const int64_t n = element_count(terms.shape()) / element_count(sum.shape());
  const int64_t runs = ceil_div(n, longest_serial_sum);
  if (runs < 2 || runs > most_runs || element_count(sum.shape()) < least_results ||
      !is_large_product(*sum.graph, sum.node()))
    return std::nullopt;
  const Terms factors = each({terms.operand(0), terms.operand(1)}, [&](Array x) { return flatten_axes(x, axes); });
  const int64_t length = ceil_div(n, runs);
  std::optional<Array> total;
  for (int64_t first = 0; first < n; first += length) {
    const Terms run =
        each(factors, [&](Array x) { return window(x, axes.back(), first, std::min(length, n - first)); });
    const Array part = reduce(Reduction::Sum, {run[0] * run[1]}, {axes.back()});
    if (!is_serial_reduction(*part.graph, part.node())) return std::nullopt;
    total = total ? *total + part : part;
  }
  return total;
}

/// Terms that are never in memory may be so many that the results of short runs would not fit there.
bool can_spare(int64_t count, Type type, const Options& options) {
  constexpr int64_t most_bytes = 128 << 20;
  return count <= std::min(most_bytes, piece_bytes(options.limits)) / element_bytes(type);
}

/// A matrix product with few results, as a batch of products over parts of its sums. Nothing if one loop will do.
std::optional<Array> batch_product(Array sum, const std::vector<int>& axes, const Options& options) {
  constexpr int64_t least_length = 128;
  const int64_t enough_results = 8192 * options.machine.round_cores();
  const Array terms = sum.operand(0);
  const int64_t results = element_count(sum.shape()), n = element_count(terms.shape()) / results;
  if (n <= longest_serial_sum || terms.node().operation != Operation(op::Map{Function::Mul})) return std::nullopt;
  const int64_t wanted = std::clamp(n / ceil_div(enough_results, results), least_length, longest_serial_sum);
  const int64_t length = round_up(ceil_div(n, ceil_div(n, wanted)), options.machine.lanes),
                runs = ceil_div(n, length);
  if (!can_spare(runs * results, sum.type(), options)) return std::nullopt;

  const Terms factors = each({terms.operand(0), terms.operand(1)}, [&](Array x) {
    x = flatten_axes(x, axes);
    Shape shape = with_extent(x.shape(), axes.back(), length);
    shape.insert(shape.begin(), runs);
    const Indices own = coordinates_of(shape);
    Indices at(own.begin() + 1, own.end());
    at[axes.back()] = own[0] * length + at[axes.back()];
    return view(x, shape, at, {{at[axes.back()], n}});
  });
  const Array parts = reduce(Reduction::Sum, {factors[0] * factors[1]}, {axes.back() + 1});
  if (!is_large_product(*parts.graph, parts.node())) return std::nullopt;
  return reduce(Reduction::Sum, {stored(parts)}, {0});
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

  if (is_serial_reduction(*x.graph, x.node())) {
    // A product is flattened factor by factor, so that it is still seen to be one.
    const bool product = terms.size() == 1 && terms[0].node().operation == Operation(op::Map{Function::Mul});
    if (!product) return partial(whole.reduction, flattened(), axis).back();
    const Array left = flatten_axes(terms[0].operand(0), whole.axes);
    return partial(whole.reduction, {left * flatten_axes(terms[0].operand(1), whole.axes)}, axis).back();
  }
  const int64_t along_grain = is_complex(terms[0].type()) ? capacity + 1 : 2 * capacity;
  if (std::ranges::count(whole.axes, grain) > 0 && terms[0].extent(grain) <= along_grain) {
    terms = partial(whole.reduction, terms, grain);
  }
  terms = flattened();
  while (const auto length = run_length(whole.reduction, terms[0], axis, options))
    terms = reduce_runs(whole.reduction, terms, axis, *length);
  return partial(whole.reduction, terms, axis).back();
}

}  // namespace

Graph split_reductions(const Graph& graph, const Options& options) {
  const Clusters clusters(graph, options);
  Grain grain;
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* whole = graph[id].as<op::Reduce>();
    if (whole == nullptr || whole->looped) return x;
    if (whole->axes.empty()) return x.operand(whole->reduction == Reduction::ArgMax ? 1 : 0);
    // The runs of a product share a kernel, which could not bind all the pieces that they go through.
    const bool splits_products = !has_pieces(graph, clusters.of(id), options);
    if (const auto runs = splits_products ? split_product(x, whole->axes, options.machine) : std::nullopt)
      return *runs;
    const bool batches = splits_products && !options.savings.no_staging && whole->reduction == Reduction::Sum;
    if (const auto total = batches ? batch_product(x, whole->axes, options) : std::nullopt)
      return reshape(split(*total, {Reduction::Sum, {0}}, -1, options), x.shape());
    return split(x, *whole, grain.axis(graph, graph[id].operands[0]), options);
  });
}

}  // namespace faltung
