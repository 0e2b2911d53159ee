// Types 2 and 3 follow Makhoul: with the even samples in order and then the odd ones backwards, a cosine transform
// is a real Fourier transform of the same length and a quarter-sample phase.
#include "passes/costs.h"
#include "passes/graph/graph_passes.h"
#include "passes/graph/rewrite.h"

namespace faltung {
namespace {

Array flip(Array x, int axis) { return window(x, axis, x.extent(axis) - 1, x.extent(axis), -1); }

Array evens(Array x, int axis) {
  return mask_along(x, axis, 1, [](const Index& j) { return j % 2; });
}

Array alternate(Array x, int axis) { return where(evens(x, axis), x, -x); }

Array deal(Array x, int axis) {
  const int64_t n = x.extent(axis);
  return reindex(x, axis, n, [=](const Index& j) { return min(j * 2, 2 * n - 1 - j * 2); });
}

/// Element i of the result is z[i / 2] for even i, and counts back from z's end for odd i.
Array undeal(Array z, int axis, int64_t n) {
  const int64_t last = z.extent(axis) - 1;
  return reindex(z, axis, n, [=](const Index& i) { return clamp(i / 2 + i % 2 * (last - i / 2 * 2), last + 1); });
}

/// Multiplies element j by exp(-2 pi i (step j + start) / period).
Array turn(Array x, int axis, int64_t step, int64_t start, int64_t period) {
  return x * along(x, axis, roots(x, x.extent(axis), period, [=](const Index& j) { return j * step + start; }));
}

Array cosine1(Array x, int axis) {
  const int64_t m = x.extent(axis) - 1;
  const Array ends = mask_along(x, axis, 1, [=](const Index& j) { return j % m; });
  return scale(real(transform(window(where(ends, scale(x, 0.5), x), axis, 0, 2 * m), Basis::RealForward, axis)), 2);
}

Array sine1(Array x, int axis) {
  const int64_t n = x.extent(axis);
  return scale(imag(window(transform(window(x, axis, -1, 2 * n + 2), Basis::RealForward, axis), axis, 1, n)), -2);
}

Array cosine2(Array x, int axis) {
  const int64_t n = x.extent(axis);
  const Array half = turn(transform(deal(x, axis), Basis::RealForward, axis), axis, 1, 0, 4 * n);
  const Array both = reindex(half, axis, n, [=](const Index& k) { return min(min(k, n - k), n / 2); });
  return scale(where(mask_along(x, axis, n / 2 + 1), real(both), -imag(both)), 2);
}

Array cosine3(Array x, int axis) {
  const int64_t n = x.extent(axis);
  const Array half = complex(window(x, axis, 0, n / 2 + 1), -window(x, axis, n, n / 2 + 1, -1));
  return undeal(transform(turn(half, axis, -1, 0, 4 * n), Basis::RealInverse, axis, n), axis, n);
}

Array cosine4(Array x, int axis) {
  const int64_t n = x.extent(axis);
  if (n % 2 != 0) {
    const Array spectrum = transform(turn(deal(alternate(x, axis), axis), axis, 1, 0, 2 * n), Basis::Forward, axis);
    return scale(real(turn(spectrum, axis, 2, 1, 8 * n)), 2);
  }
  const Array z = complex(window(x, axis, 0, n / 2, 2), window(x, axis, n - 1, n / 2, -2));
  const Array spectrum = transform(turn(z, axis, 4, 1, 8 * n), Basis::Forward, axis);
  const Array both = undeal(turn(spectrum, axis, 1, 0, 2 * n), axis, n);
  return scale(where(evens(x, axis), real(both), -imag(both)), 2);
}

/// Type 3 ends in a view. Joined with the views that start the next axis, it would leave fusion no one place to
/// cut.
bool follows_other_axis(const Graph& graph, const Node& node) {
  const int axis = node.as<op::Transform>()->axis;
  const auto* before = graph[node.operands[0]].as<op::Transform>();
  return before != nullptr && before->basis == Basis::Cosine3 && before->axis != axis &&
         std::min(node.shape[axis], node.shape[before->axis]) > most_channels;
}

}  // namespace

Graph expand_cosines(const Graph& graph, const Options& options) {
  return rewrite(graph, [&](Array y, NodeId id) {
    const auto* transform = graph[id].as<op::Transform>();
    if (transform == nullptr) return y;
    const bool cuts = options.tuning.vintage >= Vintage::Eighth && transform->basis == Basis::Cosine3 &&
                      follows_other_axis(graph, graph[id]);
    const Array x = cuts ? stored(y.operand(0)) : y.operand(0);
    const int axis = transform->axis;
    switch (transform->basis) {
      case Basis::Cosine1: return cosine1(x, axis);
      case Basis::Cosine2: return cosine2(x, axis);
      case Basis::Cosine3: return cosine3(x, axis);
      case Basis::Cosine4: return cosine4(x, axis);
      case Basis::Sine1: return sine1(x, axis);
      case Basis::Sine2: return flip(cosine2(alternate(x, axis), axis), axis);
      case Basis::Sine3: return alternate(cosine3(flip(x, axis), axis), axis);
      case Basis::Sine4: return alternate(cosine4(flip(x, axis), axis), axis);
      default: return y;
    }
  });
}

}  // namespace faltung
