#include <algorithm>
#include <utility>

#include "compiler/arithmetic.h"
#include "passes/costs.h"
#include "passes/graph/grain.h"
#include "passes/graph/graph_passes.h"
#include "passes/graph/rewrite.h"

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

/// Each run is a loop of its own in the code, and so long a sum needs more threads to hide its loads.
bool suits_serial_runs(Array sum) {
  const int64_t results = element_count(sum.shape());
  return results >= 16384 && element_count(sum.operand(0).shape()) / results <= 16 * longest_serial_sum &&
         is_large_product(*sum.graph, sum.node());
}

/// As a few products that are each short enough for one thread.
Array split_product(Array terms, const std::vector<int>& axes) {
  const Terms factors = each({terms.operand(0), terms.operand(1)}, [&](Array x) { return flatten_axes(x, axes); });
  const int axis = axes.back();
  const int64_t n = factors[0].extent(axis);
  const int64_t length = ceil_div(n, ceil_div(n, longest_serial_sum));
  std::optional<Array> total;
  for (int64_t first = 0; first < n; first += length) {
    const Terms run = each(factors, [&](Array x) { return window(x, axis, first, std::min(length, n - first)); });
    const Array sum = reduce(Reduction::Sum, {run[0] * run[1]}, {axis});
    total = total ? *total + sum : sum;
  }
  return *total;
}

Array split(Array x, const op::Reduce& whole, int grain, const Options& options) {
  Terms terms{x.operand(0)};
  if (whole.reduction == Reduction::ArgMax) terms.push_back(x.operand(1));
  const int64_t capacity = tile_capacity(terms[0].type(), options.limits);
  const int axis = whole.axes.back();
  const auto flattened = [&] { return each(terms, [&](Array y) { return flatten_axes(y, whole.axes); }); };

  if (is_serial_reduction(*x.graph, x.node())) {
    // A product is flattened factor by factor, so that it is still seen to be one.
    const bool product = terms.size() == 1 && terms[0].node().operation == Operation(op::Map{Function::Mul});
    if (!product) return partial(whole.reduction, flattened(), axis).back();
    const Array left = flatten_axes(terms[0].operand(0), whole.axes);
    return partial(whole.reduction, {left * flatten_axes(terms[0].operand(1), whole.axes)}, axis).back();
  }
  if (options.tuning.vintage >= Vintage::Third && suits_serial_runs(x)) return split_product(terms[0], whole.axes);
  const int64_t along_grain = is_complex(terms[0].type()) ? capacity + 1 : 2 * capacity;
  if (std::ranges::count(whole.axes, grain) > 0 && terms[0].extent(grain) <= along_grain) {
    terms = partial(whole.reduction, terms, grain);
  }
  terms = flattened();
  const int64_t longest = std::min<int64_t>(capacity / 2, 4096);
  while (terms[0].extent(axis) > longest) terms = reduce_runs(whole.reduction, terms, axis, longest);
  return partial(whole.reduction, terms, axis).back();
}

}  // namespace

Graph split_reductions(const Graph& graph, const Options& options) {
  Grain grain;
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* whole = graph[id].as<op::Reduce>();
    if (whole == nullptr) return x;
    if (whole->axes.empty()) return x.operand(whole->reduction == Reduction::ArgMax ? 1 : 0);
    return split(x, *whole, grain.axis(graph, graph[id].operands[0]), options);
  });
}

}  // namespace faltung
