#include "passes/fuse/expressions.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/overloaded.h"

namespace faltung {

using namespace kernel;

int Expressions::add(kernel::Operation operation, std::vector<int> operands, Type type) {
  size_t hash = operation.index();
  for (const Index& index : indices_of(operation)) {
    hash = hash_combine(hash, index.hash());
    for (const int id : index.variables()) {
      const int value = id - value_id(0);
      if (value >= 0 && std::ranges::count(operands, value) == 0) operands.push_back(value);
    }
  }
  for (const int operand : operands) hash = hash_combine(hash, operand);
  if (const auto* literal = std::get_if<Literal>(&operation))
    hash = hash_combine(hash, std::hash<double>()(literal->value.real()));

  Expression expression{std::move(operation), std::move(operands), type};
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    if (kernel_.expressions[entry->second] == expression) return entry->second;
  }
  kernel_.expressions.push_back(std::move(expression));
  return by_hash_.emplace(hash, kernel_.expressions.size() - 1)->second;
}

int Expressions::guarded(const Guard& guard, int value, std::complex<double> otherwise) {
  if (guard.empty()) return value;
  const int test = add(Test{guard}, {}, Type::Bool);
  const bool is_mask = type(value) == Type::Bool && otherwise == 0.0 && value == literal(1, Type::Bool);
  return is_mask ? test : map(Function::Where, {test, value, literal(otherwise, type(value))}, type(value));
}

Index Expressions::variable(int id) const {
  const Expression& x = kernel_.expressions[id];
  return Index::variable(value_id(id), {0, (x.as<Bound>() ? x.as<Bound>()->extent : x.as<Counter>()->extent) - 1});
}

int Copier::copy(int id) {
  if (const auto known = copies_.find(id); known != copies_.end()) return known->second;
  if (const std::optional<int> other = replace_(*this, id)) return copies_[id] = *other;
  Expression expression = from_.expressions[id];
  for (int& operand : expression.operands) operand = copy(operand);
  const auto move = [&](Index& index) { index = moved(index); };
  std::visit(Overloaded{[&](op::Coordinate& coordinate) { move(coordinate.index); },
                        [&](op::Root& root) { move(root.turns); },
                        [&](Load& load) { std::ranges::for_each(load.at, move); },
                        [&](Test& test) { std::ranges::for_each(test.guard, move, &Condition::index); },
                        [](const auto&) {}},
             expression.operation);
  return copies_[id] = to_.add(std::move(expression.operation), std::move(expression.operands), expression.type);
}

Index Copier::moved(const Index& index) {
  std::map<int, Index> values;
  for (const int id : index.variables()) {
    values[id] = id >= value_id(0)   ? to_.variable(copy(id - value_id(0)))
                 : id == position_id ? lines_.back()
                                     : lines_[id - line_id(0)];
  }
  return index.substitute([&](int id) { return &values.at(id); });
}

Indices Copier::moved(Indices indices) {
  for (Index& index : indices) index = moved(index);
  return indices;
}

}  // namespace faltung
