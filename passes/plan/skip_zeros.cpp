// A bank of filters is a matrix that is zero outside a band. Where that is known at compile time, each row's sum
// takes only as many terms as the widest band has.
#include <algorithm>

#include "base/arithmetic.h"
#include "ir/evaluate.h"
#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/magnitudes.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

using enum Function;

/// The compiler computes no larger matrix to look for zeros.
constexpr int64_t largest_matrix = 1 << 18;

/// By node: whether it is known at compile time, and a table or a formula that could have runs of zeros.
std::vector<bool> may_be_banded(const Graph& graph) {
  std::vector<bool> known(graph.size()), clipped(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const bool computes =
        node.as<op::Table>() || node.as<op::Coordinate>() || node.as<op::Map>() || node.as<op::Reduce>();
    known[id] = (node.as<op::View>() || (computes && element_count(node.shape) <= largest_matrix)) &&
                std::ranges::all_of(node.operands, [&](NodeId operand) { return known[operand]; });
    const bool clips = node.type == Type::Bool || is_map(node, Max) || (node.as<op::Table>() && node.rank() > 1);
    clipped[id] = known[id] &&
                  (clips || std::ranges::any_of(node.operands, [&](NodeId operand) { return clipped[operand]; }));
  }
  return clipped;
}

/// Both arrays have the matrix's shape, but for the summed axis.
struct Bands {
  HostArray starts;
  HostArray weights;
};

Bands bands_of(const HostArray& matrix, int axis) {
  const int64_t n = matrix.shape[axis], stride = dense_strides(matrix.shape)[axis];
  Bands bands{{Type::I32, with_extent(matrix.shape, axis, 1)}, {matrix.type}};
  const auto entry = [&](int64_t row, int64_t k) {
    return matrix.numbers[(row / stride * n + k) * stride + row % stride];
  };
  const int64_t rows = element_count(bands.starts.shape);
  int64_t width = 1;
  for (int64_t row = 0; row < rows; ++row) {
    int64_t first = 0, end = n;
    while (first < end && entry(row, first) == 0.0) ++first;
    while (first < end && entry(row, end - 1) == 0.0) --end;
    bands.starts.integers.push_back(first);
    width = std::max(width, end - first);
  }
  for (int64_t& first : bands.starts.integers) first = std::min(first, n - width);
  bands.weights.shape = with_extent(matrix.shape, axis, width);
  for (int64_t i = 0; i < rows * width; ++i) {
    const int64_t row = i / (stride * width) * stride + i % stride;
    bands.weights.numbers.push_back(entry(row, bands.starts.integers[row] + i / stride % width));
  }
  return bands;
}

/// Along `axis`, the run that starts at each of `starts`. The terms of a sum then share one index.
Array take_runs(Array runs, Array starts, int axis) {
  Shape own = runs.shape();
  own.erase(own.begin() + axis);
  const Shape shape = *broadcast_shapes(own, starts.shape());
  Indices at = coordinates_of(shape);
  for (size_t i = 0; i < at.size(); ++i) at[i] = own[i] == 1 ? 0 : at[i];
  at.insert(at.begin() + axis, 0);
  return make(*runs.graph, op::Gather{at, axis}, {runs, broadcast_to(starts, shape)}, runs.type(), shape);
}

Array banded_sum(Array data, Bands bands, int axis) {
  Graph& graph = *data.graph;
  const int64_t width = bands.weights.shape[axis];
  // Rows of whole 16 bytes are loaded so.
  const Array padded = window(table(graph, std::move(bands.weights)), axis, 0, round_up(width, 4));
  const Array starts = table(graph, std::move(bands.starts)), weights = table(graph, evaluate(graph, padded.id));
  std::optional<Array> total;
  for (int64_t first = 0; first < width; first += short_reduction) {
    const Array part = window(weights, axis, first, std::min(short_reduction, width - first));
    const Array runs = split_axis(data, axis, data.extent(axis) - width + 1, part.extent(axis),
                                  [=](const Index& start, const Index& i) { return start + first + i; });
    const Array sum = reduce(Reduction::Sum, {take_runs(runs, starts, axis) * part}, {axis});
    total = total ? *total + sum : sum;
  }
  return *total;
}

/// Zero times what is not finite is NaN, so one such element of a line reaches all its sums.
Array with_skipped_nans(Array sum, Array data, int axis) {
  const Array size =
      is_complex(data.type()) ? map(Max, {map(Abs, {real(data)}), map(Abs, {imag(data)})}) : map(Abs, {data});
  const Array largest = reduce(Reduction::Max, {size}, {axis}), nan = largest - largest;
  if (is_complex(sum.type())) return sum + complex(nan, nan);
  const Array infinite = map(Equal, {map(Abs, {sum}), literal(*sum.graph, INFINITY, sum.type())});
  return where(map(And, {infinite, map(Not, {map(IsNan, {largest})})}), sum, sum + nan);
}

/// `side` is the factor that is the matrix.
std::optional<Array> skip(Array sum, int side, bool finite, const Machine& machine) {
  const int axis = sum.node().as<op::Reduce>()->axes[0];
  const Array matrix = without_repeats(sum.operand(0).operand(side)),
              data = without_repeats(sum.operand(0).operand(1 - side));
  const int64_t n = data.extent(axis);
  if (matrix.extent(axis) != n || n == 1 || element_count(matrix.shape()) > largest_matrix) return std::nullopt;
  Bands bands = bands_of(evaluate(*sum.graph, matrix.id), axis);
  const double results = static_cast<double>(element_count(sum.shape())), product = function_cost(Mul, sum.type());
  const double banded = results * static_cast<double>(bands.weights.shape[axis]) * (load_instructions + product);
  if (seconds({.instructions = banded}, machine) >=
      seconds({.instructions = results * static_cast<double>(n) * product}, machine))
    return std::nullopt;
  const Array result = banded_sum(data, std::move(bands), axis);
  return broadcast_to(finite ? result : with_skipped_nans(result, data, axis), sum.shape());
}

}  // namespace

Graph skip_zeros(const Graph& graph, const Options& options) {
  const std::vector<bool> banded = may_be_banded(graph), finite = always_finite(graph);
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* sum = graph[id].as<op::Reduce>();
    if (sum == nullptr || sum->reduction != Reduction::Sum || sum->axes.size() != 1 || is_integer(x.type()))
      return x;
    const Node& terms = graph[graph[id].operands[0]];
    for (int side = 0; side < 2 && is_map(terms, Mul); ++side) {
      if (banded[terms.operands[side]])
        return skip(x, side, finite[terms.operands[1 - side]], options.machine).value_or(x);
    }
    return x;
  });
}

}  // namespace faltung
