// Sums in two levels, a few terms written out and then those sums in a loop, to keep rounding errors small.
#include "passes/lower/sum.h"

#include <algorithm>

#include "passes/lower/early_load.h"

namespace faltung {
namespace {

using namespace kernel;
using scalar::Scalar;

std::vector<Scalar> parts_of(const std::vector<Number>& numbers) {
  std::vector<Scalar> parts;
  for (const Number& number : numbers) {
    parts.push_back(number.re);
    if (number.is_complex()) parts.push_back(number.im);
  }
  return parts;
}

void set_parts(std::vector<Number>& numbers, const std::vector<Scalar>& parts) {
  auto part = parts.begin();
  for (Number& number : numbers) {
    number.re = *part++;
    if (number.is_complex()) number.im = *part++;
  }
}

class SumLowering {
 public:
  SumLowering(Lowering& lowering, const Expression& sum, const std::vector<Point>& points)
      : lowering_(lowering), sum_(sum), points_(points), early_(early_loads(lowering, sum, points)) {}

  /// The loop carries the totals, and after them what was loaded for the next round.
  std::vector<Number> run() {
    const int64_t count = lowering_.kernel.expressions[sum_.operands[0]].as<Counter>()->extent;
    const int64_t rounds = count / terms_a_round;
    std::vector<Number> carried = sums(rounds * terms_a_round, count % terms_a_round, {});
    load_early(0, carried);

    carried = repeat(lowering_, rounds, carried, [&](const Index& round, const std::vector<Number>& before) {
      std::span<const Number> loaded = std::span(before).subspan(points_.size());
      for (EarlyLoad& load : early_) loaded = loaded.subspan(load.begin_round(loaded));
      std::vector<Number> next(points_.size());
      load_early(min(round + 1, rounds - 1) * terms_a_round, next);
      std::ranges::transform(sums(round * terms_a_round, terms_a_round, early_), before, next.begin(), std::plus());
      return next;
    });
    // An exchange may be next to use the shared memory.
    if (std::ranges::any_of(early_, &EarlyLoad::is_shared)) lowering_.builder.barrier();
    carried.resize(points_.size());
    return carried;
  }

 private:
  void load_early(const Index& first, std::vector<Number>& into) const {
    for (const EarlyLoad& load : early_) std::ranges::copy(load.fetch(first), std::back_inserter(into));
  }

  std::vector<Number> sums(const Index& first, int64_t count, std::span<const EarlyLoad> early) const {
    std::vector<Number> totals(points_.size(), constant(lowering_.builder, 0, sum_.type));
    std::vector<Point> points = points_;
    for (int64_t k = 0; k < count; ++k) {
      for (Point& point : points) point[value_id(sum_.operands[0])] = first + k;
      Known known;
      for (const EarlyLoad& load : early) known[load.expression()] = load.values(k);
      const std::vector<Number> terms = evaluate_at(lowering_, sum_.operands[1], points, std::move(known));
      for (size_t i = 0; i < terms.size(); ++i) {
        lowering_.builder.sequence_point();
        totals[i] = totals[i] + terms[i];
      }
    }
    return totals;
  }

  Lowering& lowering_;
  const Expression& sum_;
  const std::vector<Point>& points_;
  std::vector<EarlyLoad> early_;
};

}  // namespace

std::vector<Number> repeat(Lowering& lowering, int64_t count, std::vector<Number> carried,
                           const std::function<std::vector<Number>(const Index&, std::vector<Number>)>& body) {
  if (count == 0) return carried;
  const auto loop = lowering.builder.begin_loop(count, parts_of(carried));
  set_parts(carried, loop.carried);
  const Index round = count == 1 ? 0 : lowering.indices.variable(loop.counter, {0, count - 1});
  lowering.builder.end_loop(loop, parts_of(body(round, carried)));
  return carried;
}

std::vector<Number> lower_sum(Lowering& lowering, const Expression& sum, const std::vector<Point>& points) {
  return SumLowering(lowering, sum, points).run();
}

}  // namespace faltung
