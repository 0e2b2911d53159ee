#include "passes/fuse/products.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "passes/accesses.h"
#include "passes/cost/product_tile.h"
#include "passes/fuse/expressions.h"
#include "passes/product_tile.h"
#include "passes/reduction.h"
#include "passes/rewrite/broadcasts.h"

namespace faltung {
namespace {

using namespace kernel;

/// The axes of the lines, by what they are to the products.
struct Roles {
  AxisSet items = 0;
  std::array<AxisSet, 2> sides{};
};

/// The extents of a kernel's results: those of its lines, and then that of the line that it holds.
Shape extents_of(const Kernel& kernel) {
  Shape extents = kernel.lines;
  if (kernel.steps[0].as<Hold>()) extents.push_back(kernel.steps[0].extent);
  return extents;
}

/// The variable along an axis of those.
int id_of(const Kernel& kernel, int axis) { return axis < std::ssize(kernel.lines) ? line_id(axis) : position_id; }

/// Whether all that the kernel does is to hold a line, reduce it, and store what that gives.
bool reduces_held_line(const Kernel& kernel) {
  const int64_t length = kernel.steps[0].extent;
  const auto follows = [&](const kernel::Step& step) {
    const auto is_plain = [&](int id) {
      const auto* read = kernel.expressions[id].as<Read>();
      if (read == nullptr) return !kernel.expressions[id].as<Sum>();
      return step.as<Store>() ? read->step > 0 : *read == Read{0, position(length)};
    };
    return (step.as<Store>() ? step.extent == 1 : step.as<Reduce>() && step.extent == length) &&
           std::ranges::all_of(kernel.reachable(step.values), is_plain);
  };
  return kernel.trips == 1 && kernel.steps[0].as<Hold>() &&
         std::all_of(kernel.steps.begin() + 1, kernel.steps.end(), follows);
}

/// By expression, the axes of the results that change it.
std::vector<AxisSet> dependence_of(const Kernel& kernel) {
  const auto rank = static_cast<int>(extents_of(kernel).size());
  std::vector<AxisSet> axes;
  for (const Expression& expression : kernel.expressions) {
    AxisSet own = 0;
    for (const int operand : expression.operands) own |= axes[operand];
    for (const Index& index : indices_of(expression.operation)) {
      for (int axis = 0; axis < rank; ++axis) own |= index.depends_on(id_of(kernel, axis)) ? axis_bit(axis) : 0;
    }
    axes.push_back(own);
  }
  return axes;
}

/// A real factor of a complex product stays real.
int without_cast(const Kernel& kernel, int id) {
  const Expression& cast = kernel.expressions[id];
  const bool widens = cast.operation == kernel::Operation(op::Map{Function::Cast}) &&
                      kernel.expressions[cast.operands[0]].type == real_of(cast.type);
  return widens ? cast.operands[0] : id;
}

class Tiler {
 public:
  Tiler(const Kernel& kernel, const Sequence& sequence) : old_(kernel), sequence_(sequence), add_(new_) {}

  std::optional<Kernel> run(const Options& options) && {
    const std::optional<ProductProblem> problem = study();
    const std::optional<TileChoice> choice = problem ? best_tile(*problem, options) : std::nullopt;
    if (!choice) return std::nullopt;
    tile_ = choice->tile;
    // The workgroups that read the same part of the larger factor run together.
    first_side_ = problem->sides[0] >= problem->sides[1] ? 0 : 1;
    new_.lines = {ceil_div(problem->items, tile_.items)};
    for (const int side : {first_side_, 1 - first_side_})
      new_.lines.push_back(ceil_div(problem->sides[side], tile_.extent(side)));

    const int64_t extent = tile_.team() * tile_.each[0] * tile_.each[1];
    const Indices digits = unflatten(position(extent), {tile_.each[0], tile_.each[1], tile_.team()});
    const Seat seat = seat_of(tile_, digits[2]);
    const Scope scope = scope_at(seat, digits[0], digits[1]);
    Copier copier(old_, add_, scope.lines, [&](Copier&, int id) {
      return factors_.contains(id) ? std::optional(product_for(id)) : std::nullopt;
    });
    if (problem->run > 0) {
      new_.steps.push_back({Hold{}, extent, {copier.copy(old_.steps[0].values[0])}});
      reduce_rows();
    } else {
      for (const kernel::Step& step : old_.steps) add_store(step, extent, scope, copier);
    }
    return std::move(new_);
  }

 private:
  /// What the old lines have become.
  struct Scope {
    Indices lines;
    Guard inside;
  };
  /// A value and, for ArgMax, its label.
  using Term = std::vector<int>;

  void add_store(kernel::Step step, int64_t extent, const Scope& scope, Copier& copier) {
    Store& store = std::get<Store>(step.action);
    store.at = copier.moved(store.at);
    for (Condition& condition : store.guard) condition.index = copier.moved(condition.index);
    for (const Condition& condition : scope.inside) require(store.guard, condition);
    for (int& value : step.values) value = copier.copy(value);
    step.extent = extent;
    new_.steps.push_back(std::move(step));
  }

  Term pairwise(const kernel::Step& step, const std::vector<Term>& terms) {
    const auto apply = [&](Function function, Type type, std::vector<int> operands) {
      return add_.map(function, std::move(operands), type);
    };
    return reduce_pairwise<int>(step.as<Reduce>()->reduction, add_.type(terms[0][0]), terms,
                                add_.literal(INT32_MAX, Type::I32), apply);
  }

  /// Each thread reduces its own columns, from the registers of the first step.
  Term reduce_in_threads(const kernel::Step& step) {
    const Indices digits = unflatten(position(tile_.each[0] * tile_.team()), {tile_.each[0], tile_.team()});
    const Type type = old_.expressions[old_.steps[0].values[0]].type;
    std::vector<Term> terms;
    for (int64_t column = 0; column < tile_.each[1]; ++column) {
      const int own = add_.add(Read{0, (digits[0] * tile_.each[1] + column) * tile_.team() + digits[1]}, {}, type);
      Copier copier(old_, add_, scope_at(seat_of(tile_, digits[1]), digits[0], column).lines, [&](Copier&, int id) {
        return old_.expressions[id].as<Read>() ? std::optional(own) : std::nullopt;
      });
      terms.push_back(step.values);
      for (int& value : terms.back()) value = copier.copy(value);
    }
    return pairwise(step, terms);
  }

  /// Then a thread takes one row, and reduces what each thread of that row has left.
  void reduce_rows() {
    const Shape rows{tile_.items, tile_.each[0] / run_of_rows(), tile_.threads[0], run_of_rows()};
    const Indices digits = unflatten(position(element_count(rows)), rows);
    const Index row = digits[1] * run_of_rows() + digits[3];
    const Scope scope = scope_at({digits[0], {digits[2], 0}}, row, 0);
    std::map<int, int> results;  // By old step.
    Copier copier(old_, add_, scope.lines, [&](Copier&, int id) {
      const auto* read = old_.expressions[id].as<Read>();
      return read != nullptr ? std::optional(results.at(read->step)) : std::nullopt;
    });
    for (int index = 1; index < std::ssize(old_.steps); ++index) {
      const kernel::Step& step = old_.steps[index];
      if (step.as<Store>()) {
        add_store(step, element_count(rows), scope, copier);
        continue;
      }
      std::vector<Term> terms(tile_.threads[1]);
      for (const int value : reduce_in_threads(step)) {
        const auto held = static_cast<int>(new_.steps.size());
        new_.steps.push_back({Hold{}, tile_.each[0] * tile_.team(), {value}});
        for (int64_t thread = 0; thread < tile_.threads[1]; ++thread) {
          const Index place = row * tile_.team() + member_in(tile_, {digits[0], {digits[2], thread}});
          terms[thread].push_back(add_.add(Read{held, place}, {}, add_.type(value)));
        }
      }
      results[index] = pairwise(step, terms).back();
    }
  }

  int64_t run_of_rows() const { return std::gcd(tile_.run, tile_.each[0]); }

  /// Finds the factors of each Sum, and the roles of the axes.
  std::optional<ProductProblem> study() {
    const std::vector<AxisSet> axes = dependence_of(old_);
    const auto is_sum = [&](int id) { return old_.expressions[id].as<Sum>() != nullptr; };
    std::optional<ProductProblem> problem;
    for (int id = 0; id < std::ssize(old_.expressions); ++id) {
      if (!is_sum(id)) continue;
      const std::vector<int>& parts = old_.expressions[id].operands;
      const Expression& term = old_.expressions[parts[1]];
      if (term.operation != kernel::Operation(op::Map{Function::Mul}) ||
          std::ranges::any_of(old_.reachable(parts), is_sum))
        return std::nullopt;
      std::array factors{without_cast(old_, term.operands[0]), without_cast(old_, term.operands[1])};
      if (axes[factors[0]] > axes[factors[1]]) std::swap(factors[0], factors[1]);
      const std::array sides{axes[factors[0]] & ~axes[factors[1]], axes[factors[1]] & ~axes[factors[0]]};
      const std::array types{old_.expressions[factors[0]].type, old_.expressions[factors[1]].type};
      if (sides[0] == 0 || sides[1] == 0 || (problem && (sides != roles_.sides || types != problem->factors)))
        return std::nullopt;
      roles_ = {(axis_bit(static_cast<int>(extents_.size())) - 1) & ~sides[0] & ~sides[1], sides};
      factors_[id] = factors;
      problem =
          ProductProblem{count_along(extents_, roles_.items),
                         {count_along(extents_, sides[0]), count_along(extents_, sides[1])},
                         std::max(problem ? problem->terms : 0, old_.expressions[parts[0]].as<Counter>()->extent),
                         term.type,
                         types,
                         {direction_of(factors[0], 0, parts[0]), direction_of(factors[1], 1, parts[0])},
                         innermost(roles_.items) > innermost(sides[1]) ? Along::Items : Along::Side};
    }
    if (!problem || old_.steps[0].as<Store>()) return problem;
    problem->run = extents_.back();
    problem->whole_runs = true;
    return innermost(roles_.sides[1]) == std::ssize(old_.lines) ? problem : std::nullopt;
  }

  /// Of those with more than one line, or -1.
  int innermost(AxisSet axes) const {
    int found = -1;
    for (const int axis : axes_in(axes)) found = extents_[axis] > 1 ? axis : found;
    return found;
  }

  Along direction_of(int factor, int side, int counter) const {
    const std::array variables{id_of(old_, innermost(roles_.sides[side])), value_id(counter),
                               innermost(roles_.items) < 0 ? -1 : line_id(innermost(roles_.items))};
    return faltung::direction_of(old_, sequence_, factor, variables);
  }

  /// At one of a thread's rows and columns.
  Scope scope_at(const Seat& seat, const Index& row, const Index& column) const {
    return scope_at(
        seat.item, {place_in_tile(tile_, 0, seat.thread[0], row), place_in_tile(tile_, 1, seat.thread[1], column)});
  }

  Scope scope_at(const Index& item, const std::array<Index, 2>& places) const {
    Scope scope{Indices(extents_.size())};
    const auto spread = [&](AxisSet axes, const Index& number) {
      Shape extents;
      for (const int axis : axes_in(axes)) extents.push_back(extents_[axis]);
      require(scope.inside, {number, element_count(extents)});
      const Indices digits = unflatten(number, extents);
      for (size_t i = 0; const int axis : axes_in(axes)) scope.lines[axis] = digits[i++];
    };
    spread(roles_.items, new_.line(0) * tile_.items + item);
    for (const int side : {0, 1})
      spread(roles_.sides[side], new_.line(side == first_side_ ? 1 : 2) * tile_.extent(side) + places[side]);
    return scope;
  }

  int product_for(int sum) {
    const int term = old_.expressions[sum].operands[0];
    std::vector<int> operands;
    for (const int64_t extent :
         {old_.expressions[term].as<Counter>()->extent, tile_.items, tile_.extent(0), tile_.extent(1)})
      operands.push_back(add_.add(Counter{extent, counters_++}, {}, Type::I32));
    const Scope scope =
        scope_at(add_.variable(operands[1]), {add_.variable(operands[2]), add_.variable(operands[3])});
    Copier copier(old_, add_, scope.lines,
                  [&](Copier&, int id) { return id == term ? std::optional(operands[0]) : std::nullopt; });
    for (const int factor : factors_.at(sum)) operands.push_back(copier.copy(factor));
    return add_.add(Product{tile_}, operands, old_.expressions[sum].type);
  }

  const Kernel& old_;
  const Sequence& sequence_;
  Shape extents_ = extents_of(old_);
  Kernel new_;
  Expressions add_;
  Roles roles_;
  std::map<int, std::array<int, 2>> factors_;  ///< By Sum.
  ProductTile tile_;
  int first_side_ = 0;
  int counters_ = 0;
};

}  // namespace

std::optional<Kernel> tile_products(const Kernel& kernel, const Sequence& sequence, const Options& options) {
  const auto is_store = [](const kernel::Step& step) { return step.as<Store>() != nullptr; };
  if (!std::ranges::all_of(kernel.steps, is_store) && !reduces_held_line(kernel)) return std::nullopt;
  return Tiler(kernel, sequence).run(options);
}

}  // namespace faltung
