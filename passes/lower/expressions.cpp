// Evaluates an expression for all of a thread's registers at once, so that a fragment is exchanged once for all of
// them, and only for the registers that a Where leaves in play.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "base/overloaded.h"
#include "passes/lower/context.h"
#include "passes/lower/elementary.h"
#include "passes/lower/pointwise.h"
#include "passes/lower/product.h"
#include "passes/lower/sum.h"
#include "passes/reduction.h"

namespace faltung {
namespace {

using namespace kernel;
using scalar::Scalar;

using Subset = std::vector<int>;

bool all_finite(const HostArray& values) {
  return std::ranges::all_of(values.numbers, [](auto z) { return std::abs(z.real()) + std::abs(z.imag()) < 1e38; });
}

/// Words that lie side by side, as a row of weights or two samples of a window do, are loaded together.
int load_bytes(const Tensor& table, const Load& load) {
  const int bytes = bytes_of(table.storage);
  if (bytes != 4) return std::max(bytes, 4);
  const Index address = table.address(load.at);
  return (address % 4).is_constant() ? 16 : (address % 2).is_constant() ? 8 : 4;
}

class Evaluator {
 public:
  Evaluator(Lowering& lowering, std::vector<Point> points, Known known = {})
      : lowering_(lowering), builder_(lowering.builder), points_(std::move(points)), values_(std::move(known)) {}

  std::vector<Number> all(int id) {
    Subset every(points_.size());
    std::iota(every.begin(), every.end(), 0);
    need(id, every);
    return values_[id];
  }

 private:
  void need(int id, Subset subset) {
    std::vector<Number>& values = values_.try_emplace(id, points_.size()).first->second;
    std::erase_if(subset, [&](int i) { return values[i].re.builder != nullptr; });
    if (subset.empty()) return;
    const Expression& expression = lowering_.kernel.expressions[id];
    const std::vector<Number> results = compute(id, expression, subset);
    for (size_t k = 0; k < subset.size(); ++k) values[subset[k]] = results[k];
  }

  std::vector<Number> compute(int id, const Expression& expression, const Subset& subset) {
    const Type type = expression.type;
    if (expression.as<Sum>() || expression.as<Product>()) return sum_of(expression, subset);
    if (expression.as<Running>() || expression.as<Previous>()) return carry(id, expression, subset);
    if (expression.operation == kernel::Operation(op::Map{Function::Where})) return choose(expression, subset);
    for (const int operand : expression.operands) need(operand, subset);
    const auto each = [&](const auto& value_at) {
      std::vector<Number> results;
      results.reserve(subset.size());
      for (const int i : subset) {
        builder_.sequence_point();
        results.push_back(value_at(i));
      }
      return results;
    };
    const auto same = [&](const Number& value) { return std::vector(subset.size(), value); };
    return std::visit(
        Overloaded{
            [&](const Literal& literal) { return same(constant(builder_, literal.value, type)); },
            [&](const op::Param& param) { return same({builder_.push(param.param, type)}); },
            [&](const op::Coordinate& coordinate) {
              return each([&](int i) {
                return Number{convert(lowering_.indices.value(resolve(coordinate.index, i)), kind_of(type))};
              });
            },
            [&](const op::Root& root) {
              return each([&](int i) { return turn(resolve(root.turns, i), root.period, type); });
            },
            [&](const op::Map& map) { return each([&](int i) { return apply(map.function, expression, i); }); },
            [&](const Test& test) { return each([&](int i) { return check(test.guard, i); }); },
            [&](const Load& load) { return fetch(load, subset); },
            [&](const Read& read) {
              Indices positions;
              for (const int i : subset) positions.push_back(resolve(read.position, i));
              return lowering_.exchange.read(lowering_.fragments[read.step], positions);
            },
            [&](const Bound& bound) {
              return each([&](int i) { return bind(id, values_[expression.operands[0]][i].re, bound.extent, i); });
            },
            [&](const auto&) { return same({builder_.integer(0)}); },  // A Counter has its value in the points.
        },
        expression.operation);
  }

  Index resolve(const Index& index, int i) const { return at_point(on_line(lowering_, index), points_[i]); }

  Number apply(Function function, const Expression& expression, int i) {
    std::vector<Number> operands;
    operands.reserve(expression.operands.size());
    for (const int operand : expression.operands) operands.push_back(values_[operand][i]);
    return lower_function(function, expression.type, operands);
  }

  Number check(const Guard& guard, int i) {
    Guard resolved;
    for (const auto& [index, extent] : guard) require(resolved, {resolve(index, i), extent});
    return {lowering_.indices.test(resolved)};
  }

  Number finite(const Number& x) { return {builder_.finite(x.re), x.is_complex() ? builder_.finite(x.im) : x.im}; }

  Number turn(const Index& turns, int64_t period, Type type) {
    if (turns.is_constant()) return constant(builder_, root_of_unity(turns.offset(), period), type);
    if (turns.bounds().high <= 0) return conj(turn(-turns, period, type));
    return finite(root_of_unity(lowering_.indices.value(turns % period), period, kind_of(type)));
  }

  Number bind(int id, Scalar index, int64_t extent, int i) {
    const Scalar above = builder_.apply(scalar::Op::Max, {index, builder_.integer(0)});
    const Scalar inside =
        builder_.apply(scalar::Op::Min, {above, builder_.integer(std::min<int64_t>(extent - 1, INT32_MAX))});
    points_[i][value_id(id)] = lowering_.indices.variable(inside, {0, extent - 1});
    return {inside};
  }

  Number entry(const Tensor& table, int64_t address) {
    const std::vector<std::complex<double>>& numbers = table.values->numbers;
    const int64_t place = std::clamp<int64_t>(address - table.offset, 0, std::ssize(numbers) - 1);
    return constant(builder_, numbers[place], type_of(table.storage));
  }

  std::vector<Number> fetch(const Load& load, const Subset& subset) {
    const Tensor& declared = lowering_.sequence.tensors[load.tensor];
    const Tensor& tensor =
        declared.role == Role::Table ? lowering_.tables.place(declared, load_bytes(declared, load)) : declared;
    const bool is_finite = tensor.values && !tensor.values->numbers.empty() && all_finite(*tensor.values);
    const Indices place = on_line(lowering_, place_in(tensor, load.at));
    std::vector<Number> values;
    for (const int i : subset) {
      Indices here = place;
      for (Index& index : here) index = at_point(index, points_[i]);
      const Number value = is_finite && here[0].is_constant() ? entry(tensor, here[0].offset())
                                                              : lowering_.memory.load_at(tensor, here);
      values.push_back(is_finite ? finite(value) : value);
    }
    return values;
  }

  std::vector<Number> choose(const Expression& where, const Subset& subset) {
    need(where.operands[0], subset);
    const auto condition = [&](int i) { return values_[where.operands[0]][i].re; };
    for (const int side : {1, 2}) {
      Subset taken = subset;
      std::erase_if(taken, [&](int i) { return condition(i).is(side - 1); });
      need(where.operands[side], taken);
    }
    std::vector<Number> values;
    for (const int i : subset) {
      builder_.sequence_point();
      const Number& yes = values_[where.operands[1]][i];
      const Number& no = values_[where.operands[2]][i];
      values.push_back(condition(i).is(1) ? yes : condition(i).is(0) ? no : select(condition(i), yes, no));
    }
    return values;
  }

  std::vector<Number> carry(int id, const Expression& expression, const Subset& subset) {
    const auto place = [&](int i) { return points_[i].at(position_id); };
    Subset fresh = subset;
    std::erase_if(fresh, [&](int i) { return lowering_.trips.find(id, place(i)) != nullptr; });
    need(expression.operands[0], fresh);
    const auto* running = expression.as<Running>();
    const Type type = expression.type;
    const Number first = constant(builder_, running != nullptr ? identity_of(running->reduction, type) : 0, type);
    std::vector<Number> values;
    for (const int i : subset) {
      values.push_back(lowering_.trips.carry(id, place(i), first, [&](const Number& before) {
        const Number& now = values_[expression.operands[0]][i];
        if (running == nullptr) return std::pair(before, now);
        const Number total = lower_function(combiner_of(running->reduction, type), type, std::array{before, now});
        return std::pair(total, total);
      }));
    }
    return values;
  }

  std::vector<Number> sum_of(const Expression& sum, const Subset& subset) {
    std::vector<Point> points;
    for (const int i : subset) points.push_back(points_[i]);
    return sum.as<Product>() ? lower_product(lowering_, sum, points) : lower_sum(lowering_, sum, points);
  }

  Lowering& lowering_;
  scalar::Builder& builder_;
  std::vector<Point> points_;
  Known values_;  ///< A Number without a builder is not yet known.
};

}  // namespace

std::vector<std::vector<Number>> evaluate(Lowering& lowering, const std::vector<int>& expressions,
                                          const Indices& positions) {
  std::vector<Point> points;
  for (const Index& position : positions) points.push_back({{position_id, position}});
  Evaluator evaluator(lowering, std::move(points));
  std::vector<std::vector<Number>> values;
  values.reserve(expressions.size());
  for (const int id : expressions) values.push_back(evaluator.all(id));
  return values;
}

Index at_point(const Index& index, const Point& point) {
  return index.substitute([&](int id) {
    const auto value = point.find(id);
    return value == point.end() ? nullptr : &value->second;
  });
}

std::vector<Number> evaluate_at(Lowering& lowering, int expression, std::vector<Point> points, Known known) {
  return Evaluator(lowering, std::move(points), std::move(known)).all(expression);
}

Index on_line(const Lowering& lowering, const Index& index) {
  const Indices& line = lowering.line;
  return index.substitute([&](int id) {
    if (id == trip_id) return &lowering.trips.trip();
    return id >= line_id(0) && id < line_id(static_cast<int>(line.size())) ? &line[id - line_id(0)] : nullptr;
  });
}

Indices on_line(const Lowering& lowering, Indices indices) {
  for (Index& index : indices) index = on_line(lowering, index);
  return indices;
}

Indices positions_of(const std::vector<Slot>& slots) {
  Indices positions;
  for (const Slot& slot : slots) positions.push_back(slot.position);
  return positions;
}

}  // namespace faltung
