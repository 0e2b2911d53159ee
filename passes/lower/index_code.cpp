#include "passes/lower/index_code.h"

#include <numeric>

#include "base/arithmetic.h"
#include "ir/kernel.h"
#include "passes/lower/residues.h"

namespace faltung {
namespace {

using scalar::Kind;
using scalar::Op;
using scalar::Scalar;

/// Far above the ids of a kernel's own variables, and those of the extents.
constexpr int first_id = 1 << 24;

Kind kind_for(Interval range) { return Interval{INT32_MIN, INT32_MAX}.contains(range) ? Kind::I32 : Kind::I64; }

/// A quotient lies between two bounds where its dividend lies between their multiples.
Condition without_division(const Condition& condition) {
  const auto& [index, extent] = condition;
  if (index.terms().size() != 1 || index.terms()[0].factor != 1) return condition;
  const Atom& atom = *index.terms()[0].atom;
  if (atom.kind != AtomKind::Quotient || std::abs(index.offset()) + extent > INT32_MAX / atom.number)
    return condition;
  const Condition undivided{atom.left + index.offset() * atom.number, extent * atom.number};
  return kind_for(undivided.index.bounds()) == Kind::I32 ? without_division(undivided) : condition;
}

}  // namespace

Index IndexCode::variable(Scalar value, Interval range) {
  const auto [entry, fresh] = by_value_.try_emplace(value.value.id, values_.size());
  if (fresh) values_.push_back(value);
  return Index::variable(first_id + entry->second, range);
}

Scalar IndexCode::value(const Index& index) { return value(index, kind_for(index.bounds())); }

Scalar IndexCode::value(const Index& index, Kind kind) {
  const auto number = [&](int64_t n) {
    return builder_.integer(kind == Kind::I32 ? static_cast<int32_t>(n) : n, kind);
  };
  Scalar total = number(0);
  for (const auto& [factor, atom] : index.terms()) total = total + convert(value(*atom), kind) * number(factor);
  return total + number(index.offset());
}

Scalar IndexCode::value(const Atom& atom) {
  if (atom.kind == AtomKind::Variable && atom.number < first_id)
    return builder_.push(static_cast<int>(atom.number) - kernel::extent_id(0), Type::I32);
  if (atom.kind == AtomKind::Variable) return values_.at(atom.number - first_id);
  if (atom.kind == AtomKind::Quotient || atom.kind == AtomKind::Remainder) {
    // Unsigned division rounds down once the dividend is lifted above zero.
    const int64_t lift = std::max<int64_t>(0, ceil_div(-atom.left.bounds().low, atom.number));
    const Index dividend = atom.left + lift * atom.number;
    const Kind kind = kind_for({0, std::max(dividend.bounds().high, atom.number)});
    if (kind == Kind::I64 && atom.kind == AtomKind::Remainder && Residues::can_reduce(atom.left, atom.number)) {
      return Residues(builder_, atom.number, [&](const Index& index) { return wrapped(index); }).of(atom.left);
    }
    const Op op = atom.kind == AtomKind::Quotient ? Op::UDiv : Op::URem;
    const Scalar result = builder_.apply(op, {value(dividend, kind), builder_.integer(atom.number, kind)});
    return op == Op::UDiv ? result - builder_.integer(lift, kind) : result;
  }
  const Kind kind = std::max({kind_for(atom.bounds), kind_for(atom.left.bounds()), kind_for(atom.right.bounds())});
  const Op op = atom.kind == AtomKind::Product ? Op::Mul : atom.kind == AtomKind::Minimum ? Op::Min : Op::Max;
  return builder_.apply(op, {value(atom.left, kind), value(atom.right, kind)});
}

Scalar IndexCode::inside(const Index& index, int64_t extent) {
  if (Condition{index, extent}.always()) return wrapped(index);
  return builder_.apply(Op::UMin, {wrapped(index), builder_.integer(extent - 1)});
}

Scalar IndexCode::test(const Guard& guard) {
  Scalar all = builder_.boolean(!never(guard));
  for (const Condition& condition : reduced(guard)) {
    const auto [index, extent] = without_division(condition);
    const Kind kind = std::max(kind_for(index.bounds()), kind_for({0, extent}));
    // With one end known to hold, the offset moves to the other side, and the registers of a thread share the rest.
    const Index rest = index - index.offset();
    const bool movable =
        kind == Kind::I32 && kind_for(rest.bounds()) == kind && std::abs(index.offset()) + extent < INT32_MAX;
    if (movable && index.bounds().low >= 0) {
      all = all & builder_.apply(Op::Less, {wrapped(rest), builder_.integer(extent - index.offset())});
    } else if (movable && index.bounds().high < extent) {
      all = all & builder_.apply(Op::LessEqual, {builder_.integer(-index.offset()), wrapped(rest)});
    } else {
      all = all & builder_.apply(Op::ULess, {value(index, kind), builder_.integer(extent, kind)});
    }
  }
  return all;
}

Guard reduced(const Guard& guard) {
  Guard result;
  for (const auto& [index, extent] : guard) {
    int64_t unit = extent;
    for (const Index::Term& term : index.terms()) unit = std::gcd(unit, term.factor);
    require(result, {index / unit, extent / unit});
  }
  return result;
}

}  // namespace faltung
