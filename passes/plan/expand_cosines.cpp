#include "passes/costs.h"
#include "passes/plan/line_plans.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/cosines.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// A longer line does better as a real transform, which has a four-step of its own.
bool packs(Array x, int axis, Pricer& pricer) {
  return x.extent(axis) % 2 == 0 && !would_split_real(x, axis, pricer);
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
  Pricer pricer(options);
  return rewrite(graph, [&](Array y, NodeId id) {
    const auto* transform = graph[id].as<op::Transform>();
    if (transform == nullptr || transform->basis < Basis::Cosine1) return y;
    const bool cuts =
        !options.savings.no_staging && transform->basis == Basis::Cosine3 && follows_other_axis(graph, graph[id]);
    const Array x = cuts ? stored(y.operand(0)) : y.operand(0);
    return by_fourier(x, transform->basis, transform->axis, packs(x, transform->axis, pricer));
  });
}

}  // namespace faltung
