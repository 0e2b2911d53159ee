#include "passes/reach.h"

#include <algorithm>

namespace faltung {
namespace {

Reach reach_of(const Atom& atom, const Reaches& variables) {
  Reach whole{atom.bounds.low, atom.bounds.high};
  if (atom.kind == AtomKind::Variable) {
    const auto given = variables.find(static_cast<int>(atom.number));
    return given == variables.end() ? whole : given->second;
  }
  const Reach a = reach_of(atom.left, variables), b = reach_of(atom.right, variables);
  const int64_t d = atom.number;
  if (atom.kind == AtomKind::Product) return whole;
  if (atom.kind != AtomKind::Remainder) return {rebuild(atom, a.low, b.low), rebuild(atom, a.high, b.high)};
  // Where the dividend passes a multiple, these are the ends of the whole range.
  if (!(a.high - a.low).is_constant()) return whole;
  const int64_t width = (a.high - a.low).offset();
  return {max(a.high % d - width, 0), min(a.low % d + width, d - 1)};
}

}  // namespace

Reach reach_of(const Index& index, const Reaches& variables) {
  Reach sum{index.offset(), index.offset()};
  for (const auto& [factor, atom] : index.terms()) {
    const auto [low, high] = reach_of(*atom, variables);
    sum = {sum.low + (factor > 0 ? low : high) * factor, sum.high + (factor > 0 ? high : low) * factor};
  }
  return sum;
}

Reaches reaches_under(const Guard& guard) {
  Reaches variables;
  for (const auto& [index, extent] : guard) {
    if (index.terms().size() != 1 || index.terms()[0].factor != 1) continue;
    const Atom& atom = *index.terms()[0].atom;
    if (atom.kind != AtomKind::Variable) continue;
    variables[static_cast<int>(atom.number)] = {std::max(atom.bounds.low, -index.offset()),
                                                std::min(atom.bounds.high, extent - 1 - index.offset())};
  }
  return variables;
}

Condition at_most(const Index& a, const Index& b) {
  const Index room = b - a;
  return {room, std::max<int64_t>(room.bounds().high, 0) + 1};
}

}  // namespace faltung
