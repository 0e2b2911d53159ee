#include "passes/fuse/products.h"

#include <algorithm>
#include <map>

#include "passes/accesses.h"
#include "passes/cost/product_tile.h"
#include "passes/fuse/expressions.h"
#include "passes/product_tile.h"
#include "passes/rewrite/broadcasts.h"

namespace faltung {
namespace {

using namespace kernel;

/// The axes of the lines, by what they are to the products.
struct Roles {
  AxisSet items = 0;
  std::array<AxisSet, 2> sides{};
};

/// By expression, the axes of the lines that change it.
std::vector<AxisSet> dependence_of(const Kernel& kernel) {
  std::vector<AxisSet> axes;
  for (const Expression& expression : kernel.expressions) {
    AxisSet own = 0;
    for (const int operand : expression.operands) own |= axes[operand];
    for (const Index& index : indices_of(expression.operation)) {
      for (int axis = 0; axis < std::ssize(kernel.lines); ++axis)
        own |= index.depends_on(line_id(axis)) ? axis_bit(axis) : 0;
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
    const Scope scope = scope_at(seat.item, {place_in_tile(tile_, 0, seat.thread[0], digits[0]),
                                       place_in_tile(tile_, 1, seat.thread[1], digits[1])});
    Copier copier(old_, add_, scope.lines, [&](Copier&, int id) {
      return factors_.contains(id) ? std::optional(product_for(id)) : std::nullopt;
    });
    for (kernel::Step step : old_.steps) {
      Store& store = std::get<Store>(step.action);
      store.at = copier.moved(store.at);
      for (Condition& condition : store.guard) condition.index = copier.moved(condition.index);
      for (const Condition& condition : scope.inside) require(store.guard, condition);
      for (int& value : step.values) value = copier.copy(value);
      step.extent = extent;
      new_.steps.push_back(std::move(step));
    }
    return std::move(new_);
  }

 private:
  /// What the old lines have become.
  struct Scope {
    Indices lines;
    Guard inside;
  };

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
      roles_ = {(axis_bit(static_cast<int>(old_.lines.size())) - 1) & ~sides[0] & ~sides[1], sides};
      factors_[id] = factors;
      problem =
          ProductProblem{count_along(old_.lines, roles_.items),
                         {count_along(old_.lines, sides[0]), count_along(old_.lines, sides[1])},
                         std::max(problem ? problem->terms : 0, old_.expressions[parts[0]].as<Counter>()->extent),
                         term.type,
                         types,
                         {direction_of(factors[0], 0, parts[0]), direction_of(factors[1], 1, parts[0])},
                         innermost(roles_.items) > innermost(sides[1]) ? Along::Items : Along::Side};
    }
    return problem;
  }

  /// Of those with more than one line, or -1.
  int innermost(AxisSet axes) const {
    int found = -1;
    for (const int axis : axes_in(axes)) found = old_.lines[axis] > 1 ? axis : found;
    return found;
  }

  Along direction_of(int factor, int side, int counter) const {
    const std::array variables{line_id(innermost(roles_.sides[side])), value_id(counter),
                               innermost(roles_.items) < 0 ? -1 : line_id(innermost(roles_.items))};
    return faltung::direction_of(old_, sequence_, factor, variables);
  }

  Scope scope_at(const Index& item, const std::array<Index, 2>& places) const {
    Scope scope{Indices(old_.lines.size())};
    const auto spread = [&](AxisSet axes, const Index& number) {
      Shape extents;
      for (const int axis : axes_in(axes)) extents.push_back(old_.lines[axis]);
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
    const Scope scope = scope_at(add_.variable(operands[1]), {add_.variable(operands[2]), add_.variable(operands[3])});
    Copier copier(old_, add_, scope.lines,
                  [&](Copier&, int id) { return id == term ? std::optional(operands[0]) : std::nullopt; });
    for (const int factor : factors_.at(sum)) operands.push_back(copier.copy(factor));
    return add_.add(Product{tile_}, operands, old_.expressions[sum].type);
  }

  const Kernel& old_;
  const Sequence& sequence_;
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
  return Tiler(kernel, sequence).run(options);
}

}  // namespace faltung
