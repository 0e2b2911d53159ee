#include "ir/solve.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "ir/kernel.h"

namespace faltung {
namespace {

using Term = Index::Term;

Unknown unknown_of(const Term& term) { return {static_cast<int>(term.atom->number), term.atom->bounds.size()}; }

/// An atom of the given kind that divides an affine index.
std::shared_ptr<const Atom> find_division(const Index& index, AtomKind kind) {
  for (const auto& [factor, atom] : index.terms()) {
    if (atom->kind == kind && is_affine(atom->left)) return atom;
    if (auto inner = find_division(atom->left, kind)) return inner;
  }
  return nullptr;
}

/// An atom is affine where the unknown is below `border`, and in another way from there on.
struct Fork {
  Unknown unknown;
  int64_t border;
};

bool is_one_unknown(const Index& index) { return index.terms().size() == 1 && is_affine(index); }

std::optional<Fork> fork_of(const Atom& atom) {
  if (atom.kind == AtomKind::Product) {
    for (const Index& factor : {atom.left, atom.right}) {
      if (is_one_unknown(factor) && unknown_of(factor.terms()[0]).extent == 2)
        return Fork{unknown_of(factor.terms()[0]), 1};
    }
  }
  if (atom.kind != AtomKind::Minimum && atom.kind != AtomKind::Maximum) return std::nullopt;
  Index gap = atom.left - atom.right;
  if (!is_one_unknown(gap)) return std::nullopt;
  if (gap.terms()[0].factor < 0) gap = -gap;
  const Fork fork{unknown_of(gap.terms()[0]), -floor_div(gap.offset(), gap.terms()[0].factor)};
  return fork.border > 0 && fork.border < fork.unknown.extent ? std::optional(fork) : std::nullopt;
}

std::optional<Fork> find_fork(const Index& index) {
  for (const Term& term : index.terms()) {
    if (const auto fork = fork_of(*term.atom)) return fork;
    for (const Index& inner : {term.atom->left, term.atom->right}) {
      if (const auto fork = find_fork(inner)) return fork;
    }
  }
  return std::nullopt;
}

/// Changes variables until every equation is affine, then reads each as a number in a mixed radix.
class Solver {
 public:
  Solver(const Shape& shape, std::vector<Equation> equations) : equations_(std::move(equations)) {
    for (const int64_t extent : shape) fresh(extent);
  }

  /// No solutions if it fails, or would have to fork more than `forks` times in a row.
  std::vector<Solution> run(int forks) && {
    for (const Equation& equation : equations_) {
      const std::vector<int> ids = equation.index.variables();
      const bool covered = Interval{0, equation.extent - 1}.contains(equation.index.bounds());
      if (!covered || (!ids.empty() && ids.back() >= next_id_)) return {};
    }
    while (true) {
      const std::optional<Fork> fork = forks > 0 ? next_fork() : std::nullopt;
      const auto division = next_division();
      if (!fork && !division) break;
      if (next_id_ + 2 > kernel::position_id) return {};
      if (fork) return either_side(*fork, forks - 1);
      if (!remove(*division)) return {};
    }
    for (const Equation& equation : std::vector(equations_)) {
      if (!is_affine(equation.index) || !read_digits(equation)) return {};
    }
    solution_.guard = solution_.apply(solution_.guard);
    return {std::move(solution_)};
  }

 private:
  std::vector<Solution> either_side(const Fork& fork, int forks) const {
    std::vector<Solution> all;
    for (const Interval range : {Interval{0, fork.border - 1}, Interval{fork.border, fork.unknown.extent - 1}}) {
      Solver side = *this;
      if (!side.define(fork.unknown, side.fresh(range.size()) + range.low)) return {};
      const std::vector<Solution> some = std::move(side).run(forks);
      if (some.empty()) return {};
      all.insert(all.end(), some.begin(), some.end());
    }
    return all;
  }

  std::optional<Fork> next_fork() const {
    for (const Equation& equation : equations_) {
      if (const auto fork = find_fork(equation.index)) return fork;
    }
    return std::nullopt;
  }

  Index fresh(int64_t extent) {
    if (extent > 1) solution_.free.push_back({next_id_, extent});
    return Index::variable(next_id_++, {0, extent - 1});
  }

  bool define(Unknown unknown, const Index& value) {
    if (std::ranges::count(solution_.free, unknown.id, &Unknown::id) == 0) return false;
    require(solution_.guard, {value, unknown.extent});
    solution_.define(unknown.id, value);
    for (Equation& equation : equations_) equation.index = equation.index.substitute(unknown.id, value);
    return true;
  }

  std::shared_ptr<const Atom> next_division() const {
    for (const AtomKind kind : {AtomKind::Quotient, AtomKind::Remainder}) {
      for (const Equation& equation : equations_) {
        if (auto atom = find_division(equation.index, kind)) return atom;
      }
    }
    return nullptr;
  }

  bool remove(const Atom& division) {
    const Index& dividend = division.left;
    const int64_t divisor = division.number;
    if (dividend.terms().size() > 1) return merge_digits(dividend);
    const int64_t sign = dividend.terms()[0].factor;
    const Unknown unknown = unknown_of(dividend.terms()[0]);
    if (std::abs(sign) != 1) return false;
    const Index remainder = fresh(divisor);
    if (division.kind == AtomKind::Remainder && unknown.extent <= divisor) {
      return define(unknown, (remainder - dividend.offset()) * sign % divisor);
    }
    const int64_t first = floor_div(dividend.bounds().low, divisor);
    const Index quotient = fresh(floor_div(dividend.bounds().high, divisor) - first + 1) + first;
    return define(unknown, (quotient * divisor + remainder - dividend.offset()) * sign);
  }

  /// Replaces two variables that are neighbouring digits of one number by that number.
  bool merge_digits(const Index& dividend) {
    for (const Term& high : dividend.terms()) {
      for (const Term& low : dividend.terms()) {
        const int64_t radix = unknown_of(low).extent;
        if (high.factor != low.factor * radix) continue;
        const Index number = fresh(unknown_of(high).extent * radix);
        return define(unknown_of(high), number / radix) && define(unknown_of(low), number % radix);
      }
    }
    return false;
  }

  bool read_digits(const Equation& equation) {
    std::vector<Term> terms = equation.index.terms();
    std::ranges::stable_sort(terms, std::greater(), [](const Term& term) { return std::abs(term.factor); });
    Index rest = equation.target - equation.index.bounds().low;
    int64_t reach = equation.index.bounds().size() - 1;
    for (const Term& term : terms) {
      const Unknown unknown = unknown_of(term);
      const int64_t weight = std::abs(term.factor);
      reach -= weight * (unknown.extent - 1);
      const Index digit = rest / weight;
      if (reach >= weight || !define(unknown, term.factor > 0 ? digit : unknown.extent - 1 - digit)) return false;
      rest = rest % weight;
    }
    require(solution_.guard, {rest, 1});
    return true;
  }

  std::vector<Equation> equations_;
  Solution solution_;
  int next_id_ = 0;
};

}  // namespace

bool is_affine(const Index& index) {
  return std::ranges::all_of(index.terms(), [](const Term& term) { return term.atom->kind == AtomKind::Variable; });
}

Index Solution::apply(Index index) const {
  for (const auto& [id, value] : steps) {
    if (index.depends_on(id)) index = index.substitute(id, value);
  }
  return index;
}

Indices Solution::apply(const Indices& indices) const {
  Indices result;
  for (const Index& index : indices) result.push_back(apply(index));
  return result;
}

Guard Solution::apply(const Guard& conditions) const {
  Guard result;
  for (const auto& [index, extent] : conditions) require(result, {apply(index), extent});
  return result;
}

void Solution::define(int id, Index value) {
  std::erase_if(free, [id](Unknown unknown) { return unknown.id == id; });
  steps.emplace_back(id, std::move(value));
}

int64_t Solution::free_count() const {
  int64_t count = 1;
  for (const Unknown unknown : free) count *= unknown.extent;
  return count;
}

std::optional<Solution> solve(const Shape& shape, std::vector<Equation> equations) {
  std::vector<Solution> solutions = Solver(shape, std::move(equations)).run(0);
  return solutions.empty() ? std::nullopt : std::optional(std::move(solutions[0]));
}

std::vector<Solution> solve_by_cases(const Shape& shape, std::vector<Equation> equations) {
  constexpr int most_forks = 3;
  return Solver(shape, std::move(equations)).run(most_forks);
}

}  // namespace faltung
