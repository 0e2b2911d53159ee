// A sum of products of several factors, as an `einsum` is, goes pair by pair: each axis is summed as soon as no
// other factor varies along it.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <set>

#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/phases.h"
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
  Contraction(std::vector<Array> factors, Shape shape, Type type, AxisSet summed, const Machine& machine)
      : factors_(std::move(factors)),
        shape_(std::move(shape)),
        type_(type),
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

  double least_seconds() const { return best_[all()].seconds; }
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

bool sums_products(Array x) {
  const auto* sum = x.node().as<op::Reduce>();
  return sum != nullptr && sum->reduction == Reduction::Sum && is_map(x.operand(0).node(), Function::Mul);
}

Array in_pairs(Array x, const Machine& machine) {
  const Array terms = x.operand(0);
  const AxisSet axes = axis_set(x.node().as<op::Reduce>()->axes), summed = axes & axes_of(terms);
  std::vector<Array> factors = factors_of(terms);
  if (factors.size() == 2 && (summed & ~(axes_of(factors[0]) & axes_of(factors[1]))) == 0) return x;
  absorb_weights(factors);
  if (factors.size() < 2 || std::ssize(factors) > most_factors) return x;
  const Contraction contraction(std::move(factors), terms.shape(), terms.type(), summed, machine);
  const bool repeats_terms = count_along(terms.shape(), axes & ~summed) > 1;
  return !repeats_terms && contraction.gains() ? broadcast_to(contraction.result(), x.shape()) : x;
}

/// Products of products, as in a @ b @ v, are one sum with more axes.
class Chain {
 public:
  /// The nodes in `kept` have to be computed anyway, or are computed less often.
  Chain(Array sum, const std::set<NodeId>& kept, const Machine& machine)
      : sum_(sum), kept_(kept), machine_(machine), shape_(sum.shape()) {
    open(sum, coordinates_of(shape_));
  }

  /// Nothing unless another order saves more than a launch.
  std::optional<Array> reordered() const {
    if (sums_ < 2 || std::ssize(factors_) > most_factors || terms_ > 0x1p60) return std::nullopt;
    std::vector<Array> factors;
    AxisSet all = 0;
    for (const auto& [factor, at] : factors_) {
      Shape shape(shape_.size(), 1);
      for (const Index& index : at) {
        for (const int axis : index.variables()) shape[axis] = shape_[axis];
      }
      factors.push_back(view(factor, shape, at));
      all |= axes_of(factors.back());
    }
    absorb_weights(factors);
    const AxisSet summed = axis_bit(static_cast<int>(shape_.size())) - axis_bit(sum_.rank());
    if (factors.size() < 2 || (summed & ~all) != 0) return std::nullopt;
    const Contraction contraction(std::move(factors), shape_, sum_.type(), summed, machine_);
    if (contraction.least_seconds() + seconds({}, machine_) >= as_written_) return std::nullopt;
    const Array result = contraction.result();
    Shape shape = result.shape();
    shape.resize(sum_.rank());
    return broadcast_to(reshape(result, shape), sum_.shape());
  }

 private:
  /// Each axis that it sums becomes a new one of the chain.
  void open(Array sum, Indices at) {
    const Array terms = sum.operand(0);
    for (const int axis : sum.node().as<op::Reduce>()->axes) {
      if (terms.extent(axis) == 1) continue;
      shape_.push_back(terms.extent(axis));
      terms_ *= static_cast<double>(shape_.back());
      at[axis] = coordinates_of(shape_).back();
    }
    int64_t elements = element_count(sum.shape());
    for (const NodeId factor : terms.node().operands)
      elements += count_along(terms.shape(), axes_of({sum.graph, factor}));
    as_written_ +=
        seconds({static_cast<double>(elements) * element_bytes(sum.type()),
                 static_cast<double>(element_count(terms.shape())) * function_cost(Function::Mul, sum.type())},
                machine_);
    ++sums_;
    for (const int side : {0, 1}) collect(terms.operand(side), at);
  }

  void collect(Array x, const Indices& at) {
    const auto* seen = x.node().as<op::View>();
    if (seen != nullptr && seen->guard.empty()) return collect(x.operand(0), substitute(seen->at, at));
    if (sums_products(x) && !kept_.contains(x.id) && !kept_.contains(x.operand(0).id) && sums_ < most_factors &&
        std::ssize(shape_) + x.rank() < std::numeric_limits<AxisSet>::digits)
      return open(x, at);
    factors_.emplace_back(x, at);
  }

  Array sum_;
  const std::set<NodeId>& kept_;
  const Machine& machine_;
  Shape shape_;  ///< The result's axes, and then the summed ones.
  double terms_ = static_cast<double>(element_count(shape_));
  std::vector<std::pair<Array, Indices>> factors_;
  int sums_ = 0;
  double as_written_ = 0;
};

}  // namespace

Graph order_products(const Graph& graph, const Options& options) {
  const std::vector<int> uses = count_uses(graph);
  const std::vector<Phase> phases = phases_of(graph);
  std::vector<bool> stays(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId operand : graph[id].operands)
      stays[operand] = uses[operand] > 1 || phases[operand] != phases[id];
  }
  std::set<NodeId> kept;
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* sum = graph[id].as<op::Reduce>();
    if (sum != nullptr && sum->reduction == Reduction::Sum) {
      const Array pairs = in_pairs(x, options.machine);
      x = pairs.id == x.id && sums_products(x) ? Chain(x, kept, options.machine).reordered().value_or(x) : pairs;
    }
    if (stays[id]) kept.insert(x.node().as<op::View>() ? x.operand(0).id : x.id);
    return x;
  });
}

}  // namespace faltung
