// Every gth result of a transform of n points is a transform of L = n / g, of the operand with its g parts added:
// y[o + g m] = sum over k < L of w^(g m k) w^(o k) (sum over c of w^(o c L) x[k + c L]).
#include <numeric>

#include "base/arithmetic.h"
#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/lattices.h"
#include "passes/rewrite/origins.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

Array aliased(Array y, op::Transform link, Lattice needed) {
  const int axis = link.axis;
  const int64_t n = y.extent(axis), length = n / needed.step;
  const int64_t turns = link.basis == Basis::Forward ? needed.offset : n - needed.offset;
  const auto twiddled = [&](Array x, int64_t spacing) {
    return needed.offset == 0 ? x : x * along(x, axis, roots(x, x.extent(axis), n / spacing, [&](const Index& j) {
                                                return j * turns;
                                              }));
  };
  const Array parts = split_axis(y.operand(0), axis, needed.step, length,
                                 [&](const Index& c, const Index& k) { return c * length + k; });
  const Array sum = merge_axes(reduce(Reduction::Sum, {twiddled(parts, length)}, {axis}), axis, length,
                               [](const Index& k) { return std::pair(Index(0), k); });
  return spread_over(transform(twiddled(stored(sum), 1), link.basis, axis), axis, needed, n);
}

/// The short transform gets a kernel of its own, since it would leave most of a long line's team idle.
bool gains(Array y, int axis, int64_t parts, bool follows_transform, const Machine& machine) {
  const auto count = static_cast<double>(element_count(y.shape()));
  const double bytes = count * element_bytes(y.type()), share = 1 / static_cast<double>(parts);
  const double work = count * transform_cost(y.extent(axis), y.type()), before = follows_transform ? work : 0;
  return seconds({bytes * (1 + share), before}, machine) + seconds({2 * bytes * share, work * share}, machine) <
         seconds({bytes * (1 + share), before + work}, machine);
}

}  // namespace

Graph alias_strides(const Graph& graph, const Options& options) {
  const std::vector<std::optional<Origin>> origins = origins_of(graph);
  const std::vector<std::vector<Lattice>> needed = needed_lattices(graph);
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* link = graph[id].as<op::Transform>();
    // The axes of a longer chain are planned together.
    if (link == nullptr || link->rows > 1 || x.operand(0).node().as<op::Transform>() ||
        (link->basis != Basis::Forward && link->basis != Basis::Inverse))
      return x;
    const auto [offset, step] = needed[id][link->axis];
    const int64_t n = x.extent(link->axis);
    int64_t parts = step == 0 ? 1 : std::gcd(step, n);
    while (parts > short_reduction) parts /= prime_factors(parts)[0];
    const bool follows = origins[graph[id].operands[0]].has_value();
    return parts > 1 && parts < n && gains(x, link->axis, parts, follows, options.machine)
               ? aliased(x, *link, {offset % parts, parts})
               : x;
  });
}

}  // namespace faltung
