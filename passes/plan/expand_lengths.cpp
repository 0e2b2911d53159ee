#include <algorithm>

#include "passes/plan/line_plans.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/clusters.h"
#include "passes/rewrite/four_step.h"
#include "passes/rewrite/primes.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

enum class Content : uint8_t {
  Complex,
  Pairs,  ///< Of real numbers, so that it will need a mirrored copy.
  Real,   ///< On the way in or out, so that half of a butterfly falls away.
};

class Expander {
 public:
  Expander(const Options& options, Choices& choices) : pricer_(options), choices_(choices) {}

  /// `lines` are those of x, or of all the transforms that have to be cut alike.
  Array expand(Array x, int axis, bool inverse, const Sketch& lines, bool is_part) {
    using enum LinePlan::Method;
    if (lines.length == 1) return x;
    const LinePlan plan = plan_lines(lines, pricer_, is_part);
    if (plan.method == Whole) return transform(x, inverse ? Basis::Inverse : Basis::Forward, axis);
    note(choices_, describe(lines.length, plan));
    const Dft dft = [&](Array y, int own, bool back) {
      return expand(y, own, back, part_of(lines, y, own, plan), true);
    };
    if (plan.method == FourStep) return four_step(x, axis, inverse, plan.size, dft);
    return plan.method == Rader ? rader(x, axis, inverse, dft) : bluestein(x, axis, inverse, plan.size, dft);
  }

 private:
  Sketch part_of(const Sketch& whole, Array part, int axis, const LinePlan& plan) const {
    Sketch lines = lines_of(part.shape(), part.type(), axis);
    lines.lines =
        plan.method == LinePlan::Method::FourStep ? whole.lines * (whole.length / lines.length) : whole.lines;
    lines.transforms = plan.method == LinePlan::Method::FourStep ? 1 : 2;
    lines.products = 1;
    return lines;
  }

  Pricer pricer_;
  Choices& choices_;
};

/// By node: what a transform takes or gives, going by the forms that `expand_real` leaves.
std::vector<Content> contents_of(const Graph& graph) {
  std::vector<Content> contents(graph.size());
  const auto is_map = [&](NodeId id, Function function) {
    return graph[id].operation == Operation(op::Map{function});
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].operands.empty()) continue;
    const NodeId operand = graph[id].operands[0];
    if (graph[id].as<op::Transform>() && is_map(operand, Function::Complex)) contents[id] = Content::Pairs;
    if (graph[id].as<op::Transform>() && is_map(operand, Function::Cast)) contents[id] = Content::Real;
    if (is_map(id, Function::Imag) && graph[operand].as<op::View>())
      contents[graph[operand].operands[0]] = Content::Pairs;
    if (is_map(id, Function::Real) && contents[operand] == Content::Complex) contents[operand] = Content::Real;
  }
  return contents;
}

/// Transforms of one length and stride that meet are planned as a filter of the most lines that any has.
Sketch lines_in_cluster(Array x, const Graph& graph, NodeId id, const Cluster& cluster,
                        const std::vector<Content>& contents) {
  const auto form_of = [&](NodeId node) {
    const int axis = graph[node].as<op::Transform>()->axis;
    return std::pair(graph[node].shape[axis], dense_strides(graph[node].shape)[axis] == 1);
  };
  const int axis = graph[id].as<op::Transform>()->axis;
  Sketch lines = lines_of(x.shape(), contents[id] == Content::Complex ? x.type() : real_of(x.type()), axis);
  for (const NodeId other : cluster.transforms) {
    if (form_of(other) != form_of(id)) continue;
    lines.lines =
        std::max(lines.lines, lines_of(graph[other].shape, x.type(), graph[other].as<op::Transform>()->axis).lines);
    lines.mirrors = lines.mirrors || contents[other] == Content::Pairs;
    if (other != id) std::tie(lines.transforms, lines.products) = std::pair(2, 1);
  }
  return lines;
}

}  // namespace

Graph expand_lengths(const Graph& graph, const Options& options, Choices& choices) {
  Expander expander(options, choices);
  const std::vector<Content> contents = contents_of(graph);
  const Clusters clusters(graph, options);
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* transform = graph[id].as<op::Transform>();
    if (transform == nullptr || transform->rows > 1 || transform->pruning.parts > 1) return x;
    return expander.expand(x.operand(0), transform->axis, transform->basis == Basis::Inverse,
                           lines_in_cluster(x, graph, id, clusters.of(id), contents), false);
  });
}

}  // namespace faltung
