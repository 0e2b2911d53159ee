// The signal is cut into blocks as long as the kernel. A result's taps then cover the end of one block and the
// start of the next, so it is enough to know each block's first and last element that is not finite. Along the
// other axes those few numbers are widened tap by tap. Past its ends an array is repeated, which marks no result
// that the end itself does not, and spares the loads a guard.
#include "passes/rewrite/local_nans.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

using enum Function;

Array is_finite(Array x) {
  if (is_complex(x.type())) return map(And, {is_finite(real(x)), is_finite(imag(x))});
  return map(Less, {map(Abs, {x}), literal(*x.graph, INFINITY, x.type())});
}

/// Of the axis after `axis`, which goes away.
Array greatest_after(Array x, int axis) {
  const Array kept = stored(reduce(Reduction::Max, {x}, {axis + 1}));
  return merge_axes(kept, axis, x.extent(axis), [](const Index& i) { return std::pair(i, Index(0)); });
}

/// The greatest among the elements that each result of a full convolution with so many taps covers.
Array widened(Array x, int axis, int64_t taps) {
  const auto covered = [&](const Index& result, const Index& tap) { return clamp(result - tap, x.extent(axis)); };
  return taps == 1 ? x : greatest_after(split_axis(x, axis, x.extent(axis) + taps - 1, taps, covered), axis);
}

}  // namespace

Array nonfinite_indicator(Array x) {
  return where(is_finite(x), literal(*x.graph, 0, x.type()), literal(*x.graph, 1, x.type()));
}

Array finite_part(Array x) { return where(is_finite(x), x, literal(*x.graph, 0, x.type())); }

Array reached_by_nans(Array signal, const Shape& taps, int rank) {
  Graph& graph = *signal.graph;
  const auto axis = static_cast<int>(std::max_element(taps.end() - rank, taps.end()) - taps.begin());
  const int64_t n = signal.extent(axis), m = taps[axis];
  const int64_t count = ceil_div(n, m);
  // Each block comes twice, to find how far its farthest such element is from its start and from its end.
  const Array blocks = split_axis(signal, axis, 2 * count, std::min(n, m), [&](const Index& twice, const Index& i) {
    return min(twice / 2 * m + i, n - 1);
  });
  const Index place = coordinates_of(blocks.shape())[axis + 1];
  const Array distances = where(mask_along(blocks, axis, 1, [](const Index& twice) { return twice % 2; }),
                                coordinate(graph, blocks.shape(), place + 1, Type::I32),
                                coordinate(graph, blocks.shape(), m - place, Type::I32));
  Array marks = greatest_after(where(is_finite(blocks), literal(graph, 0, Type::I32), distances), axis);
  for (int other = signal.rank() - rank; other < signal.rank(); ++other)
    marks = other == axis ? marks : widened(marks, other, taps[other]);
  const Array last = reindex(marks, axis, n + m - 1, [&](const Index& j) { return (j / m - 1) * 2; });
  const Array first = reindex(marks, axis, n + m - 1, [&](const Index& j) { return j / m * 2 + 1; });
  const Index own = coordinates_of(last.shape())[axis] % m;
  const auto beyond = [&](const Index& uncovered, Array distance) {
    return map(Less, {coordinate(graph, last.shape(), uncovered, Type::I32), distance});
  };
  return map(Or, {beyond(own + 1, last), beyond(m - 1 - own, first)});
}

Array poisoned(Array condition, Array x) {
  return where(condition, literal(*x.graph, {NAN, is_complex(x.type()) ? NAN : 0}, x.type()), x);
}

}  // namespace faltung
