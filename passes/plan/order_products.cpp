// A sum of products of several factors, as an `einsum` is, goes pair by pair: each axis is summed as soon as no
// other factor varies along it.
#include <algorithm>
#include <bit>
#include <cmath>

#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// The search takes 3^n steps.
constexpr int most_factors = 10;

AxisSet axes_of(Array x) { return varying_axes(x.node()); }

/// Weights go onto the smallest factor that has all their axes. They thus stay inside the sum, which they may be
/// there to keep from overflowing.
void absorb_weights(std::vector<Array>& factors) {
  std::ranges::stable_sort(factors, {}, [](Array x) { return element_count(x.shape()); });
  for (auto weight = factors.begin(); weight != factors.end();) {
    const auto covers = [&](Array x) { return (axes_of(*weight) & ~axes_of(x)) == 0; };
    const auto host = std::find_if(weight + 1, factors.end(), covers);
    if (host != factors.end()) *host = *host * *weight;
    weight = host != factors.end() ? factors.erase(weight) : weight + 1;
  }
}

/// Bit i of a subset stands for factor i.
class Contraction {
 public:
  Contraction(std::vector<Array> factors, Array terms, AxisSet summed, const Machine& machine)
      : factors_(std::move(factors)),
        shape_(terms.shape()),
        type_(terms.type()),
        summed_(summed),
        machine_(machine),
        best_(all() + 1) {
    for (unsigned subset = 1; subset <= all(); ++subset) {
      best_[subset].axes = best_[subset & (subset - 1)].axes | axes_of(factors_[std::countr_zero(subset)]);
    }
    for (unsigned subset = 1; subset <= all(); ++subset) choose(subset);
  }

  /// Whether the pairs beat one sum, whose every term loads all the factors.
  bool gains() const {
    const double each =
        static_cast<double>(factors_.size()) * (load_instructions + function_cost(Function::Mul, type_));
    const AxisSet axes = best_[all()].axes;
    return (summed_ & ~axes) == 0 && best_[all()].seconds < step(axes, each, {left_in(all())});
  }

  Array result() const { return build(all()); }

 private:
  struct Best {
    AxisSet axes = 0;
    double seconds = INFINITY;
    unsigned first = 0;  ///< One side of its last product.
  };

  unsigned all() const { return (1U << factors_.size()) - 1; }
  AxisSet left_in(unsigned subset) const { return best_[subset].axes & (~summed_ | best_[all() & ~subset].axes); }

  double step(AxisSet terms, double instructions, std::initializer_list<AxisSet> arrays) const {
    Work work{.instructions = instructions * static_cast<double>(count_along(shape_, terms))};
    for (const AxisSet axes : arrays)
      work.bytes += static_cast<double>(count_along(shape_, axes)) * element_bytes(type_);
    return seconds(work, machine_);
  }

  void choose(unsigned subset) {
    Best& best = best_[subset];
    if (std::has_single_bit(subset))
      best.seconds = left_in(subset) == best.axes ? 0 : step(best.axes, 1, {best.axes});
    for (unsigned a = (subset - 1) & subset, b = subset & ~a; a > b; a = (a - 1) & subset, b = subset & ~a) {
      const double total = best_[a].seconds + best_[b].seconds +
                           step(left_in(a) | left_in(b), function_cost(Function::Mul, type_),
                                {left_in(a), left_in(b), left_in(subset)});
      if (total < best.seconds) best = {best.axes, total, a};
    }
  }

  Array build(unsigned subset) const {
    const unsigned first = best_[subset].first;
    const Array terms = first == 0 ? factors_[std::countr_zero(subset)] : build(first) * build(subset & ~first);
    return sum_over(terms, axes_of(terms) & ~left_in(subset));
  }

  std::vector<Array> factors_;
  Shape shape_;
  Type type_;
  AxisSet summed_;
  const Machine& machine_;
  std::vector<Best> best_;  ///< By subset.
};

}  // namespace

Graph order_products(const Graph& graph, const Options& options) {
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* sum = graph[id].as<op::Reduce>();
    if (sum == nullptr || sum->reduction != Reduction::Sum) return x;
    const Array terms = x.operand(0);
    const AxisSet summed = axis_set(sum->axes) & axes_of(terms);
    std::vector<Array> factors = factors_of(terms);
    if (factors.size() == 2 && (summed & ~(axes_of(factors[0]) & axes_of(factors[1]))) == 0) return x;
    absorb_weights(factors);
    if (factors.size() < 2 || std::ssize(factors) > most_factors) return x;
    const Contraction contraction(std::move(factors), terms, summed, options.machine);
    const bool repeats_terms = count_along(terms.shape(), axis_set(sum->axes) & ~summed) > 1;
    return !repeats_terms && contraction.gains() ? broadcast_to(contraction.result(), x.shape()) : x;
  });
}

}  // namespace faltung
