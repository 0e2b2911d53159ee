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
#include "passes/rewrite/origins.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

using enum Function;

/// The compiler computes no larger matrix to look for zeros.
constexpr int64_t largest_matrix = 1 << 20;
/// A band is written out.
constexpr size_t widest_band = 128;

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
  HostArray weights;           ///< With zeros after each band, up to whole accesses of 16 bytes.
  std::vector<Interval> rows;  ///< For each place in a band, those whose weight there may not be zero.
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
  const int64_t padded = round_up(width, 4);
  bands.weights.shape = with_extent(matrix.shape, axis, padded);
  bands.rows.assign(width, {rows - 1, 0});
  for (int64_t i = 0; i < rows * padded; ++i) {
    const int64_t row = i / (stride * padded) * stride + i % stride, j = i / stride % padded;
    bands.weights.numbers.push_back(j < width ? entry(row, bands.starts.integers[row] + j) : 0);
    if (bands.weights.numbers.back() != 0.0)
      bands.rows[j] = {std::min(bands.rows[j].low, row), std::max(bands.rows[j].high, row)};
  }
  return bands;
}

/// A term is guarded by the rows that have it, so that a register of narrow bands does without the rest.
Array banded_sum(Array data, Bands bands, int axis) {
  Graph& graph = *data.graph;
  const Array starts = table(graph, std::move(bands.starts)), weights = table(graph, std::move(bands.weights));
  const Index row = flatten(coordinates_of(starts.shape()), starts.shape());
  const int64_t width = std::ssize(bands.rows), places = data.extent(axis) - width + 1;
  std::optional<Array> total;
  for (int64_t j = 0; j < width; ++j) {
    const Array term = take_along_axis(window(data, axis, j, places), starts, axis) * window(weights, axis, j, 1);
    const Array has_term = mask(graph, starts.shape(), {row - bands.rows[j].low, bands.rows[j].size()});
    total = total ? where(has_term, *total + term, *total) : term;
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

/// Whether neighbouring results would read different lines of an array in memory.
bool reads_across(Array sum, Array data, int axis) {
  const auto* seen = data.node().as<op::View>();
  const std::vector<int> kept = axes_in(varying_axes(sum.node()));
  const bool along_rows = seen != nullptr ? !seen->at.empty() && seen->at.back().depends_on(axis)
                                          : axes_in(varying_axes(data.node())).back() == axis;
  return along_rows && !kept.empty() && data.extent(kept.back()) > 1;
}

/// For each row, where a team deals out the rows, and a warp does every term that one of its rows has. Such a term
/// loads its weight, and its element from banks that collide.
double held_terms(const Bands& bands, const Machine& machine) {
  int64_t terms = 0;
  for (const Interval rows : bands.rows) terms += round_up(std::max<int64_t>(rows.size(), 0), machine.lanes);
  return static_cast<double>(terms) / static_cast<double>(element_count(bands.starts.shape));
}

/// `side` is the factor that is the matrix. The other is `held` by a team if it comes from a transform.
std::optional<Array> skip(Array sum, int side, bool finite, bool held, const Machine& machine) {
  const int axis = sum.node().as<op::Reduce>()->axes[0];
  const Array matrix = without_repeats(sum.operand(0).operand(side)),
              data = without_repeats(sum.operand(0).operand(1 - side));
  const int64_t n = data.extent(axis);
  if (matrix.extent(axis) != n || n == 1 || element_count(matrix.shape()) > largest_matrix) return std::nullopt;
  Bands bands = bands_of(evaluate(*sum.graph, matrix.id), axis);
  const double results = static_cast<double>(element_count(sum.shape())), product = function_cost(Mul, sum.type());
  const double load =
      !held && reads_across(sum, data, axis) ? static_cast<double>(machine.issuing_threads()) : load_instructions;
  const Work banded{.instructions = results * (held ? held_terms(bands, machine) * (3 * load + product)
                                                    : static_cast<double>(bands.rows.size()) * (load + product))};
  const Work dense{held ? 2 * static_cast<double>(element_count(data.shape())) * element_bytes(data.type()) : 0,
                   results * static_cast<double>(n) * product};
  if (bands.rows.size() > widest_band || 2 * std::ssize(bands.rows) > n ||
      seconds(banded, machine) >= seconds(dense, machine))
    return std::nullopt;
  const Array result = banded_sum(data, std::move(bands), axis);
  return broadcast_to(finite ? result : with_skipped_nans(result, data, axis), sum.shape());
}

}  // namespace

Graph skip_zeros(const Graph& graph, const Options& options) {
  const std::vector<bool> banded = may_be_banded(graph), finite = always_finite(graph);
  const std::vector<std::optional<Origin>> origins = origins_of(graph);
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* sum = graph[id].as<op::Reduce>();
    if (sum == nullptr || sum->reduction != Reduction::Sum || sum->axes.size() != 1 || is_integer(x.type()))
      return x;
    const Node& terms = graph[graph[id].operands[0]];
    for (int side = 0; side < 2 && is_map(terms, Mul); ++side) {
      const NodeId data = terms.operands[1 - side];
      if (banded[terms.operands[side]])
        return skip(x, side, finite[data], origins[data].has_value(), options.machine).value_or(x);
    }
    return x;
  });
}

}  // namespace faltung
