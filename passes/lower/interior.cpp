// With a narrower range for the line, the index algebra drops each min, max and guard by itself. Neighbouring
// elements then share their words again.
#include "passes/lower/interior.h"

#include <algorithm>

#include "passes/costs.h"

namespace faltung {
namespace {

using namespace kernel;
using Columns = std::vector<std::vector<Number>>;

bool is_clamped(const Index& index) {
  return std::ranges::any_of(index.terms(), [](const Index::Term& term) {
    const Atom& atom = *term.atom;
    return atom.kind == AtomKind::Minimum || atom.kind == AtomKind::Maximum || is_clamped(atom.left) ||
           is_clamped(atom.right);
  });
}

/// What a step does about the ends of its arrays.
struct Edges {
  Indices clamped;  ///< The coordinates along the rows of what it loads that are clamped.
  Guard guards;

  /// Whether lines in the range are rid of all the clamps, or of nearly all of many guards.
  bool vanish(int axis, Interval lines) const {
    constexpr int64_t many = 8;
    const Index line = Index::variable(line_id(axis), lines);
    const auto stays = [&](const Index& index) { return is_clamped(index.substitute(line_id(axis), line)); };
    if (!clamped.empty()) return clamped[0].depends_on(line_id(axis)) && std::ranges::none_of(clamped, stays);
    const auto holds = [&](const Condition& x) {
      return Condition{x.index.substitute(line_id(axis), line), x.extent}.always();
    };
    return std::ssize(guards) >= many &&
           many * (std::ssize(guards) - std::ranges::count_if(guards, holds)) <= 2 * std::ssize(guards);
  }
};

/// None if the step also does what cannot be in a branch.
Edges edges_of(const Lowering& lowering, const kernel::Step& step) {
  Edges edges;
  for (const int id : lowering.kernel.reachable(step.values)) {
    const Expression& x = lowering.kernel.expressions[id];
    if (x.as<Read>() || x.as<Sum>() || x.as<Product>() || x.as<Running>() || x.as<Previous>()) return {};
    if (const auto* test = x.as<Test>())
      edges.guards.insert(edges.guards.end(), test->guard.begin(), test->guard.end());
    const auto* load = x.as<Load>();
    if (load == nullptr || lowering.sequence.tensors[load->tensor].image) continue;
    for (const Digit& digit : lowering.sequence.tensors[load->tensor].layout) {
      if (std::abs(digit.stride) <= most_channels && is_clamped(load->at[digit.axis]))
        edges.clamped.push_back(load->at[digit.axis]);
    }
  }
  return edges;
}

struct Interior {
  int axis;
  Interval lines;
};

/// The lines along one axis that reach no edge, if they are most.
std::optional<Interior> find_interior(const Lowering& lowering, const Edges& edges) {
  for (int axis = 0; axis < std::ssize(lowering.kernel.lines); ++axis) {
    const int64_t extent = lowering.kernel.lines[axis];
    if (extent < 8 || !edges.vanish(axis, {extent / 8, extent - 1 - extent / 8})) continue;
    for (int64_t margin = 1; 8 * margin <= extent; margin *= 2) {
      const Index line = Index::variable(line_id(axis), {margin, extent - 1 - margin});
      if (!edges.vanish(axis, line.bounds())) continue;
      const Interval own = lowering.line[axis].bounds();
      if (!own.overlaps(line.bounds()) || line.bounds().contains(own)) return std::nullopt;
      return Interior{axis, {std::max(own.low, margin), std::min(own.high, extent - 1 - margin)}};
    }
  }
  return std::nullopt;
}

/// The step's values where the predicate holds, and else `otherwise`. `made` has what the other side of the branch
/// made, if that came first, and is left with what this one did.
Columns evaluate_if(Lowering& lowering, scalar::Scalar predicate, const kernel::Step& step,
                    const Indices& positions, Columns otherwise, std::vector<scalar::Scalar>& made) {
  const auto parts_of = [](Columns& columns) {
    std::vector<scalar::Scalar*> parts;
    for (std::vector<Number>& column : columns) {
      for (Number& x : column) {
        parts.push_back(&x.re);
        if (x.is_complex()) parts.push_back(&x.im);
      }
    }
    return parts;
  };
  std::vector<scalar::Scalar> first;
  for (const scalar::Scalar* part : parts_of(otherwise)) first.push_back(*part);
  const scalar::Builder::Loop branch = lowering.builder.begin_loop(1, first, predicate);
  Columns values = evaluate(lowering, step.values, positions);
  const std::vector<scalar::Scalar*> parts = parts_of(values);
  std::vector<scalar::Scalar> next(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) next[i] = *parts[i];
  lowering.builder.end_loop(branch, next);
  // Known zeros prune butterflies, so a constant that both sides agree on stays one.
  for (size_t i = 0; i < parts.size(); ++i)
    *parts[i] = !made.empty() && made[i] == next[i] && next[i].constant() ? next[i] : branch.carried[i];
  made = next;
  return values;
}

}  // namespace

Columns evaluate_step(Lowering& lowering, const kernel::Step& step, const Indices& positions) {
  const std::optional<Interior> interior = find_interior(lowering, edges_of(lowering, step));
  if (!interior) return evaluate(lowering, step.values, positions);
  Columns values;
  for (const int id : step.values)
    values.emplace_back(positions.size(), constant(lowering.builder, 0, lowering.kernel.expressions[id].type));

  const Index line = lowering.line[interior->axis];
  const scalar::Scalar inside = lowering.indices.test({{line - interior->lines.low, interior->lines.size()}});
  std::vector<scalar::Scalar> made;
  lowering.line[interior->axis] = lowering.indices.variable(lowering.indices.value(line), interior->lines);
  values = evaluate_if(lowering, inside, step, positions, std::move(values), made);
  lowering.line[interior->axis] = line;
  return evaluate_if(lowering, !inside, step, positions, std::move(values), made);
}

}  // namespace faltung
