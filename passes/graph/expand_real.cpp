// A real line of even length n = 2m is transformed as the m complex numbers z[j] = x[2j] + i x[2j+1]. With
// Z'[k] = conj(Z[m - k]) and a[k] = (1 - i exp(-2 pi i k / n)) / 2, its spectrum is X = Z' + a (Z - Z').
// Going back, Z = X' + conj(a) (X - X'). Lines never share a transform, so a NaN stays in its own.
#include "passes/graph/graph_passes.h"
#include "passes/graph/rewrite.h"

namespace faltung {
namespace {

Array blend_weights(Array x, int axis, int64_t m) {
  const Array turned = roots(x, m + 1, 4 * m, [=](const Index& k) { return k * 2 + m; });
  return along(x, axis, scale(turned + literal(*x.graph, 1, turned.type()), 0.5));
}

Array blend(Array straight, Array mirrored, Array weight) {
  return conj(mirrored) + weight * (straight - conj(mirrored));
}

Array forward(Array x, int axis) {
  const int64_t n = x.extent(axis);
  const int64_t m = n / 2;
  if (n % 2 != 0) return window(transform(x, Basis::Forward, axis), axis, 0, m + 1);
  const Array z = transform(complex(window(x, axis, 0, m, 2), window(x, axis, 1, m, 2)), Basis::Forward, axis);
  return blend(reindex(z, axis, m + 1, [=](const Index& k) { return k % m; }),
               reindex(z, axis, m + 1, [=](const Index& k) { return -k % m; }), blend_weights(x, axis, m));
}

Array inverse(Array spectrum, int axis, int64_t n) {
  const int64_t m = n / 2;
  if (n % 2 != 0) {
    const Array halved = where(mask_along(spectrum, axis, 1), scale(real(spectrum), 0.5), spectrum);
    return scale(real(transform(window(halved, axis, 0, n), Basis::Inverse, axis)), 2);
  }
  const Array ends = mask_along(spectrum, axis, 1, [=](const Index& k) { return k % m; });
  const Array x = where(ends, real(spectrum), spectrum);
  const Array weight =
      conj(broadcast_to(window(blend_weights(x, axis, m), axis, 0, m), with_extent(x.shape(), axis, m)));
  const Array z = transform(blend(window(x, axis, 0, m), window(x, axis, m, m, -1), weight), Basis::Inverse, axis);
  const Array pairs = reindex(z, axis, n, [](const Index& j) { return j / 2; });
  return scale(where(mask_along(pairs, axis, 1, [](const Index& j) { return j % 2; }), real(pairs), imag(pairs)),
               2);
}

}  // namespace

Graph expand_real(const Graph& graph) {
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* transform = graph[id].as<op::Transform>();
    if (transform && transform->basis == Basis::RealForward) return forward(x.operand(0), transform->axis);
    if (transform && transform->basis == Basis::RealInverse) {
      return inverse(x.operand(0), transform->axis, x.extent(transform->axis));
    }
    return x;
  });
}

}  // namespace faltung
