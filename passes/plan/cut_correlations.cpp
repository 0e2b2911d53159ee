// A filter's gradient, or a few lags of a correlation, is a few results of a convolution of two long operands. Each
// block of the one meets only a slightly longer block of the other, and their spectra add up before one short
// inverse.
#include <algorithm>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"
#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/regions.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// The results whose taps all meet a sample. The operands start with one new axis for each convolved one.
struct ValidPart {
  Array signal;
  Array taps;
  op::Convolve convolve;

  int64_t count(int axis) const { return signal.extent(axis) - taps.extent(axis) + 1; }
};

Array whole(const ValidPart& part) {
  Shape shape(part.signal.rank());
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    shape[axis] = std::max(part.signal.extent(axis), part.taps.extent(axis));
  for (const int axis : part.convolve.axes) shape[axis] += part.taps.extent(axis) - 1;
  for (const int axis : part.convolve.summed) shape[axis] = 1;
  Array y = make(*part.signal.graph, part.convolve, {part.signal, part.taps}, part.signal.type(), shape);
  for (const int axis : part.convolve.axes) y = window(y, axis, part.taps.extent(axis) - 1, part.count(axis));
  return y;
}

/// Blocks of `length` along `axis`, which start `step` apart and follow one another along the axis `blocks`.
Array in_blocks(Array x, int axis, int64_t length, int blocks, int64_t count, int64_t start, int64_t step) {
  const Shape shape = with_extent(with_extent(x.shape(), axis, length), blocks, count);
  Indices at = coordinates_of(shape);
  at[axis] = at[axis] + at[blocks] * step + start;
  at[blocks] = 0;
  return view(x, shape, at);
}

/// Cuts the taps from their `i`th axis on. What is left over is a convolution of its own, since zeros among the
/// taps would carry the signal's NaNs too far.
Array cut(const ValidPart& part, const Shape& lengths, int i) {
  if (i == std::ssize(lengths)) return whole(part);
  const int axis = part.convolve.axes[i];
  const int64_t n = part.taps.extent(axis), length = lengths[i], blocks = n / length, extra = part.count(axis) - 1;
  if (blocks == 1) return cut(part, lengths, i + 1);
  ValidPart most{in_blocks(part.signal, axis, length + extra, i, blocks, n - length, -length),
                 in_blocks(part.taps, axis, length, i, blocks, 0, length), part.convolve};
  most.convolve.summed.insert(std::ranges::lower_bound(most.convolve.summed, i), i);
  const Array sum = cut(most, lengths, i + 1);
  const int64_t rest = n % length;
  if (rest == 0) return sum;
  return sum +
         cut({window(part.signal, axis, 0, rest + extra), window(part.taps, axis, n - rest, rest), part.convolve},
             lengths, i + 1);
}

/// A few times the results, and short enough for a team to keep a running sum. If it can, it leaves nothing over.
int64_t block_length(const ValidPart& part, int axis, const Options& options) {
  const double points = static_cast<double>(fragment_capacity(part.taps.type(), options)) / 8;
  const auto side = static_cast<int64_t>(std::pow(points, 1 / static_cast<double>(part.convolve.axes.size())));
  const int64_t n = part.taps.extent(axis), count = part.count(axis);
  const int64_t ideal = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(3 * count, side))) - count + 1;
  if (n < 2 * ideal) return n;
  const int64_t even = std::ranges::max(divisors(n), {}, [&](int64_t d) { return 8 * d <= 9 * ideal ? d : 0; });
  return 2 * even > ideal ? even : ideal;
}

Array by_blocks(Array full, const Region& needed, const Options& options) {
  ValidPart part{full.operand(0), full.operand(1), *full.node().as<op::Convolve>()};
  const std::vector<int> axes = part.convolve.axes;
  int64_t points = 1;
  for (const int axis : axes) {
    if (needed[axis].empty()) return full;
    const int64_t low = needed[axis].front().low, high = needed[axis].back().high;
    const Interval taps{std::max<int64_t>(0, low - part.signal.extent(axis) + 1),
                        std::min(high, part.taps.extent(axis) - 1)};
    // A short signal would be mostly padding.
    if (2 * part.signal.extent(axis) <= taps.size()) return full;
    part.taps = window(part.taps, axis, taps.low, taps.size());
    part.signal = window(part.signal, axis, low - taps.high, taps.size() + high - low);
    points *= part.signal.extent(axis);
  }
  Shape lengths;
  int64_t blocks = 1;
  for (const int axis : axes)
    blocks *= part.taps.extent(axis) / lengths.emplace_back(block_length(part, axis, options));
  if (blocks <= most_channels || points <= fragment_capacity(full.type(), options)) return full;

  for (Array* operand : {&part.signal, &part.taps}) {
    Shape shape = operand->shape();
    shape.insert(shape.begin(), axes.size(), 1);
    *operand = reshape(*operand, shape);
  }
  for (std::vector<int>* list : {&part.convolve.axes, &part.convolve.summed}) {
    for (int& axis : *list) axis += static_cast<int>(axes.size());
  }
  Array y = cut(part, lengths, 0);
  const Shape shape = y.shape();
  y = reshape(y, {shape.begin() + std::ssize(axes), shape.end()});
  for (const int axis : axes) y = window(y, axis, -needed[axis].front().low, full.extent(axis));
  return y;
}

}  // namespace

Graph cut_correlations(const Graph& graph, const Options& options) {
  const std::vector<Region> needed = needed_regions(graph);
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* convolve = graph[id].as<op::Convolve>();
    const bool is_free = convolve != nullptr && convolve->method != op::Convolve::Method::Direct &&
                         options.convolve == ConvolveMethod::Cheapest && !is_integer(x.type());
    return is_free ? by_blocks(x, needed[id], options) : x;
  });
}

}  // namespace faltung
