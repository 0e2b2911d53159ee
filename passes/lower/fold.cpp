// Sums in two levels, a few terms written out and then those sums in a loop, to keep rounding errors small.
#include "passes/lower/fold.h"

#include <algorithm>

#include "passes/kernel/accesses.h"

namespace faltung {
namespace {

using namespace kernel;
using scalar::Scalar;

constexpr int64_t terms_a_round = 8;
constexpr int64_t most_bytes_ahead = 16;  // For one term.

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

/// A load that reaches another cache line with every term. Each round of the loop does it for the next round, or
/// the driver would wait for one line after another.
struct FarLoad {
  int expression;
  std::vector<Point> distinct;  ///< A point for each address.
  std::vector<size_t> source;   ///< By point of the sum, its place in `distinct`.
};

class FoldLowering {
 public:
  FoldLowering(Lowering& lowering, const Expression& sum, const std::vector<Point>& points)
      : lowering_(lowering),
        sum_(sum),
        points_(points),
        counter_(value_id(sum.operands[0])),
        count_(lowering.kernel.expressions[sum.operands[0]].as<Counter>()->extent) {
    find_far_loads();
  }

  /// The loop carries the totals, and after them what was loaded ahead.
  std::vector<Number> run() const {
    const int64_t rounds = count_ / terms_a_round;
    std::vector<Number> carried = sums(rounds * terms_a_round, count_ % terms_a_round, {});
    std::ranges::copy(load_ahead(0), std::back_inserter(carried));

    const auto loop = lowering_.builder.begin_loop(rounds, parts_of(carried));
    set_parts(carried, loop.carried);
    const Index round = lowering_.indices.variable(loop.counter, {0, rounds - 1});
    const std::vector<Number> ahead = load_ahead(min(round + 1, rounds - 1) * terms_a_round);
    std::vector<Number> next =
        sums(round * terms_a_round, terms_a_round, std::span(carried).subspan(points_.size()));
    std::ranges::transform(next, carried, next.begin(), std::plus());
    next.insert(next.end(), ahead.begin(), ahead.end());
    lowering_.builder.end_loop(loop, parts_of(next));
    lowering_.memory.forget_sizes();

    set_parts(carried, loop.carried);
    carried.resize(points_.size());
    return carried;
  }

 private:
  void find_far_loads() {
    constexpr int64_t cache_line_bytes = 128;
    int64_t bytes = 0;
    for (const int id : lowering_.kernel.reachable({sum_.operands[1]})) {
      const Expression& expression = lowering_.kernel.expressions[id];
      const auto* load = expression.as<Load>();
      if (load == nullptr || expression.operands != std::vector{sum_.operands[0]}) continue;
      const Tensor& tensor = lowering_.pipeline.tensors[load->tensor];
      const Index address = tensor.address(load->at);
      if (std::abs(slope(address, counter_)) * bytes_of(tensor.storage) < cache_line_bytes) continue;
      FarLoad far = by_address(id, address);
      bytes += std::ssize(far.distinct) * std::max(bytes_of(tensor.storage), 4);
      if (bytes <= most_bytes_ahead) far_.push_back(std::move(far));
    }
  }

  FarLoad by_address(int expression, const Index& address) const {
    FarLoad far{expression};
    std::map<Index, size_t> places;
    for (const Point& point : points_) {
      const auto [place, fresh] = places.try_emplace(at_point(address, point), far.distinct.size());
      if (fresh) far.distinct.push_back(point);
      far.source.push_back(place->second);
    }
    return far;
  }

  std::vector<Point> at_term(std::vector<Point> points, const Index& term) const {
    for (Point& point : points) point[counter_] = term;
    return points;
  }

  /// By term, by load and by address.
  std::vector<Number> load_ahead(const Index& first) const {
    std::vector<Number> values;
    for (int64_t k = 0; k < terms_a_round; ++k) {
      for (const FarLoad& far : far_)
        std::ranges::copy(evaluate_at(lowering_, far.expression, at_term(far.distinct, first + k)),
                          std::back_inserter(values));
    }
    return values;
  }

  /// `loaded` is what `load_ahead` gave for these terms, or empty.
  std::vector<Number> sums(const Index& first, int64_t count, std::span<const Number> loaded) const {
    std::vector<Number> totals(points_.size(), constant(lowering_.builder, 0, sum_.type));
    for (int64_t k = 0; k < count; ++k) {
      Known known;
      for (size_t i = 0; i < far_.size() && !loaded.empty(); ++i) {
        for (const size_t place : far_[i].source) known[far_[i].expression].push_back(loaded[place]);
        loaded = loaded.subspan(far_[i].distinct.size());
      }
      const std::vector<Number> terms =
          evaluate_at(lowering_, sum_.operands[1], at_term(points_, first + k), std::move(known));
      std::ranges::transform(totals, terms, totals.begin(), std::plus());
    }
    return totals;
  }

  Lowering& lowering_;
  const Expression& sum_;
  const std::vector<Point>& points_;
  int counter_;
  int64_t count_;
  std::vector<FarLoad> far_;
};

}  // namespace

std::vector<Number> lower_fold(Lowering& lowering, const Expression& sum, const std::vector<Point>& points) {
  return FoldLowering(lowering, sum, points).run();
}

}  // namespace faltung
