#include "passes/lower/trips.h"

namespace faltung {

Trips::Trips(scalar::Builder& builder, IndexCode& indices, int64_t count) : builder_(builder) {
  if (count == 1) return;
  loop_ = builder.begin_loop(count, {});
  trip_ = indices.variable(loop_->counter, {0, count - 1});
}

const Number* Trips::find(int expression, const Index& position) const {
  const auto known = values_.find({expression, position});
  return known == values_.end() ? nullptr : &known->second;
}

Number Trips::carry(int expression, const Index& position, const Number& first,
                    const std::function<std::pair<Number, Number>(const Number&)>& update) {
  if (const Number* known = find(expression, position)) return *known;
  Number before{builder_.carry(*loop_, first.re)};
  if (first.is_complex()) before.im = builder_.carry(*loop_, first.im);
  const auto [value, left] = update(before);
  next_.push_back(left.re);
  if (first.is_complex()) next_.push_back(left.im);
  return values_[{expression, position}] = value;
}

void Trips::end() {
  if (loop_) builder_.end_loop(*loop_, next_);
}

}  // namespace faltung
