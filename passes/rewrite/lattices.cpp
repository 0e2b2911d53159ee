#include "passes/rewrite/lattices.h"

#include <numeric>

#include "base/arithmetic.h"

namespace faltung {
namespace {

Lattice normal(int64_t offset, int64_t step) { return {step == 0 ? offset : floor_mod(offset, step), step}; }

Lattice join(Lattice a, Lattice b) {
  return normal(a.offset, std::gcd(std::gcd(a.step, b.step), a.offset - b.offset));
}

Lattice lattice_of(const Index& index, const std::vector<Lattice>& variables);

Lattice lattice_of(const Atom& atom, const std::vector<Lattice>& variables) {
  if (atom.kind == AtomKind::Variable) return variables[atom.number];
  const Lattice left = lattice_of(atom.left, variables);
  switch (atom.kind) {
    case AtomKind::Remainder: return normal(left.offset, std::gcd(left.step, atom.number));
    case AtomKind::Quotient:
      return left.step % atom.number == 0 ? Lattice{floor_div(left.offset, atom.number), left.step / atom.number}
                                          : Lattice{};
    default: return {};
  }
}

/// Larger numbers could overflow, and no stride that is worth knowing has them.
Lattice lattice_of(const Index& index, const std::vector<Lattice>& variables) {
  constexpr int64_t largest = int64_t{1} << 28;
  Lattice sum{index.offset(), 0};
  for (const auto& [factor, atom] : index.terms()) {
    Lattice term = lattice_of(*atom, variables);
    if (std::max({std::abs(factor), std::abs(term.offset), term.step}) > largest) return {};
    sum = normal(sum.offset + factor * term.offset, std::gcd(sum.step, factor * term.step));
  }
  return sum;
}

std::vector<Lattice> need_of(const Node& node, const Shape& operand, const std::vector<Lattice>& needed) {
  std::vector<Lattice> lattices(operand.size());
  if (const auto* view = node.as<op::View>()) {
    for (size_t axis = 0; axis < operand.size(); ++axis) {
      const Lattice lattice = lattice_of(view->at[axis], needed);
      if (0 <= lattice.offset && lattice.offset < operand[axis]) lattices[axis] = lattice;
    }
  }
  return node.as<op::Map>() ? needed : lattices;
}

}  // namespace

std::vector<std::vector<Lattice>> needed_lattices(const Graph& graph) {
  std::vector<std::vector<Lattice>> needed(graph.size());
  for (const Output& output : graph.outputs) needed[output.value].resize(graph[output.value].rank());
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    needed[id].resize(graph[id].rank());
    for (const NodeId operand : graph[id].operands) {
      std::vector<Lattice> more = need_of(graph[id], graph[operand].shape, needed[id]);
      for (size_t axis = 0; axis < needed[operand].size(); ++axis)
        more[axis] = join(more[axis], needed[operand][axis]);
      needed[operand] = std::move(more);
    }
  }
  return needed;
}

Array spread_over(Array x, int axis, Lattice lattice, int64_t extent) {
  const int64_t count = x.extent(axis);
  return reindex(x, axis, extent,
                 [=](const Index& i) { return lattice.step == 0 ? 0 : min(i / lattice.step, count - 1); });
}

}  // namespace faltung
