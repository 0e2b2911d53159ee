#include <algorithm>

#include "base/arithmetic.h"
#include "passes/costs.h"
#include "passes/plan/line_plans.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/four_step.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/real.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// One copy of a filter that is repeated many times along other axes than `axis`.
std::optional<Array> repeated(Array x, int axis) {
  constexpr int64_t fewest_repeats = 8;
  const auto* view = x.node().as<op::View>();
  // A real filter is better kept as it is, in a quarter of the memory.
  if (view == nullptr || x.operand(0).node().operation == Operation(op::Map{Function::Cast})) return std::nullopt;
  Shape shape = x.shape();
  for (int other = 0; other < x.rank(); ++other) {
    const auto uses = [&](const Index& index) { return index.depends_on(other); };
    if (other != axis && std::ranges::none_of(view->at, uses)) shape[other] = 1;
  }
  if (!view->guard.empty() || element_count(shape) * fewest_repeats > element_count(x.shape())) return std::nullopt;
  return faltung::view(x, shape, coordinates_of(shape));
}

/// Where a real inverse undoes a real transform but for a constant filter that many lines share.
Graph merge_filters(const Graph& graph) {
  const std::vector<Phase> phases = phases_of(graph);
  const std::vector<int> uses = count_uses(graph);
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* inverse = graph[id].as<op::Transform>();
    if (inverse == nullptr || inverse->basis != Basis::RealInverse) return x;
    const Node& product = graph[graph[id].operands[0]];
    if (product.operation != Operation(op::Map{Function::Mul}) || uses[graph[id].operands[0]] > 1) return x;
    const int side = phases[product.operands[0]].setup ? 1 : 0;
    const Array spectrum = x.operand(0).operand(side);
    const auto filter = repeated(x.operand(0).operand(1 - side), inverse->axis);
    const op::Transform forward{Basis::RealForward, inverse->axis, inverse->rows};
    const bool undoes = spectrum.node().operation == Operation(forward) && spectrum.operand(0).shape() == x.shape();
    if (!undoes || !filter || !phases[product.operands[1 - side]].setup || x.extent(inverse->axis) % 2 != 0)
      return x;
    return real_filter(spectrum.operand(0), forward, *filter);
  });
}

/// By node: whether a real inverse is computed from it.
std::vector<bool> feeds_inverse(const Graph& graph) {
  std::vector<bool> feeds(graph.size());
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const auto* transform = graph[id].as<op::Transform>();
    if (!feeds[id] && (transform == nullptr || transform->basis != Basis::RealInverse)) continue;
    for (const NodeId operand : graph[id].operands) feeds[operand] = true;
  }
  return feeds;
}

/// For a real four-step, if its halves are short enough to store two sectors abreast. Odd columns do twice the
/// arithmetic.
std::optional<int64_t> real_first_factor(Array x, int axis, const Options& options) {
  const int64_t n = x.extent(axis), longest = longest_line(x.type(), false, options) / 2;
  if (largest_prime_factor(n) > largest_radix(x.type())) return std::nullopt;
  // Each short line stores all over the long one.
  if (n * dense_strides(x.shape())[axis] * element_bytes(x.type()) > options.limits.max_binding_bytes / 2)
    return std::nullopt;
  std::vector<int64_t> factors = divisors(n);
  std::erase_if(factors, [&](int64_t n1) { return std::max(n1, n / n1) > longest; });
  if (factors.empty()) return std::nullopt;
  return std::ranges::min(factors, {}, [&](int64_t n1) { return std::max(n1, n / n1) * (1 + 2 * (n1 % 2)); });
}

/// A line that is split comes out transposed, which suits only an inverse.
Array expand_forward(Array x, const op::Transform& transform, bool inverted, Pricer& pricer, Choices& choices) {
  const Options& options = pricer.options();
  if (inverted || transform.rows > 1 || options.savings.no_staging) return real_forward(x, transform, false);
  const int64_t n = x.extent(transform.axis);
  const bool splits = would_split_real(x, transform.axis, pricer);
  if (const auto n1 = splits ? real_first_factor(x, transform.axis, options) : std::nullopt) {
    note(choices,
         describe(n, {LinePlan::Method::FourStep, *n1}) + ", since real columns then leave nothing to unpack");
    return real_four_step(x, transform.axis, *n1, [](Array y, int axis) {
      return real_forward(y, {Basis::RealForward, axis}, false);
    });
  }
  return real_forward(x, transform,
                      is_contiguous(x.shape(), transform.axis) && n / 2 > longest_line(x.type(), true, options));
}

}  // namespace

Graph expand_real(const Graph& graph, const Options& options, Choices& choices) {
  const Graph folded = merge_filters(graph);
  const std::vector<bool> inverted = feeds_inverse(folded);
  Pricer pricer(options);
  return rewrite(folded, [&](Array x, NodeId id) {
    if (!x.node().as<op::Transform>()) return x;
    const op::Transform transform = *x.node().as<op::Transform>();
    const Array operand = x.operand(0);
    if (transform.basis == Basis::RealForward)
      return expand_forward(operand, transform, inverted[id], pricer, choices);
    if (transform.basis != Basis::RealInverse) return x;
    return real_inverse(operand, transform, x.extent(transform.axis));
  });
}

}  // namespace faltung
