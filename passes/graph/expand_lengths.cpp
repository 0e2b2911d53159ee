#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compiler/arithmetic.h"
#include "passes/costs.h"
#include "passes/graph/four_step.h"
#include "passes/graph/graph_passes.h"
#include "passes/graph/primes.h"
#include "passes/graph/rewrite.h"

namespace faltung {
namespace {

class Expander {
 public:
  Expander(const Options& options, Choices& choices) : options_(options), choices_(choices) {}

  /// The columns of a real array are half as wide as those of its packed pairs, so they need more abreast and split
  /// sooner.
  Array expand_real_columns(Array x, int axis, bool inverse) {
    constexpr int64_t many_points = 1 << 20;
    const int64_t n = x.extent(axis), points = element_count(x.shape());
    const Line line{x.type(), false};
    const bool splits = options_.tuning.vintage >= Vintage::Eighth && 3 * n > longest(line) && n <= longest(line) &&
                        has_butterflies(n, line) && points >= many_points;
    const auto n1 = splits ? first_factor(n, line) : std::nullopt;
    if (!n1) return expand(x, axis, inverse, line.contiguous);
    note(choices_, fmt::format("length {}: four-step as {} x {}, since too few real columns fit a workgroup", n,
                               *n1, n / *n1));
    return four_step(x, axis, inverse, *n1, dft(false));
  }

  Array expand(Array x, int axis, bool inverse, bool contiguous) {
    const int64_t n = x.extent(axis);
    if (n == 1) return x;
    const Line line{x.type(), contiguous};
    if (has_butterflies(n, line) && n <= longest(line)) {
      return transform(x, inverse ? Basis::Inverse : Basis::Forward, axis);
    }
    if (!fits_by_convolution(n, line)) {
      if (const auto n1 = first_factor(n, line)) {
        note(choices_, four_step_choice(n, *n1));
        return four_step(x, axis, inverse, *n1, dft(false));
      }
    }
    return by_convolution(x, axis, inverse, line);
  }

 private:
  struct Line {
    Type type;
    bool contiguous;
  };

  Dft dft(bool contiguous) {
    return [this, contiguous](Array x, int axis, bool inverse) { return expand(x, axis, inverse, contiguous); };
  }

  int64_t longest(Line line) const { return longest_line(line.type, line.contiguous, options_.limits); }
  static bool has_butterflies(int64_t n, Line line) { return largest_prime_factor(n) <= largest_radix(line.type); }
  bool fits_by_convolution(int64_t n, Line line) const {
    return !has_butterflies(n, line) && 2 * n - 2 <= longest(line);
  }

  /// The factor that leaves the fewest passes, and those the most alike. Nothing if a prime is too long for one
  /// pass.
  std::optional<int64_t> first_factor(int64_t n, Line line) const {
    line.contiguous = false;
    const auto room = [&](int64_t m) { return has_butterflies(m, line) ? m : 2 * m - 2; };
    if (room(largest_prime_factor(n)) > longest(line)) return std::nullopt;
    const auto score = [&](int64_t n1) {
      const int rest = pass_count(room(n / n1), line.type, false, options_.limits);
      const double other = std::pow(static_cast<double>(room(n / n1)), 1.0 / rest);
      return std::pair(rest, std::max(static_cast<double>(room(n1)), other));
    };
    std::vector<int64_t> factors = divisors(n);
    std::erase_if(factors, [&](int64_t n1) { return n1 == 1 || n1 == n || room(n1) > longest(line); });
    if (factors.empty()) return std::nullopt;
    return std::ranges::min(factors, {}, score);
  }

  double convolution_cost(int64_t m, Line line) const {
    const int passes = pass_count(m, line.type, line.contiguous, options_.limits);
    const double memory = (passes - 1) * 4 * element_bytes(line.type) * byte_cost;
    return static_cast<double>(m) * (2 * transform_cost(m, line.type) + memory + 6);
  }

  Array by_convolution(Array x, int axis, bool inverse, Line line) {
    const int64_t n = x.extent(axis);
    const int64_t padded = std::ranges::min(smooth_numbers(2 * n - 2, 4 * n, 13), {},
                                            [&](int64_t m) { return convolution_cost(m, line); });
    const double bluestein_cost = convolution_cost(padded, line) + 12.0 * static_cast<double>(n);
    const double rader_cost = convolution_cost(n - 1, line) + permutation_cost * static_cast<double>(n);
    const bool cheaper = has_butterflies(n - 1, line) && n <= longest(line) && rader_cost < bluestein_cost;
    const bool wanted = options_.primes == PrimeMethod::Cheapest ? cheaper : options_.primes == PrimeMethod::Rader;
    if (wanted && largest_prime_factor(n) == n && n <= longest_rader) {
      note(choices_, fmt::format("length {}: Rader's convolution of length {}, since it is prime", n, n - 1));
      return rader(x, axis, inverse, dft(line.contiguous));
    }
    note(choices_, fmt::format("length {}: Bluestein's convolution of length {}, for its factor {}", n, padded,
                               largest_prime_factor(n)));
    return bluestein(x, axis, inverse, padded, dft(line.contiguous));
  }

  static constexpr double permutation_cost = 70;
  static constexpr int64_t longest_rader = 1 << 22;  // Its permutations are tables.

  const Options& options_;
  Choices& choices_;
};

/// By node: whether it is a transform that takes or gives pairs of real numbers, as those of `expand_real` do.
std::vector<bool> packs_reals(const Graph& graph) {
  std::vector<bool> packs(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.as<op::Transform>())
      packs[id] = graph[node.operands[0]].operation == Operation(op::Map{Function::Complex});
    if (node.operation != Operation(op::Map{Function::Imag})) continue;
    const Node& pairs = graph[node.operands[0]];
    if (pairs.as<op::View>()) packs[pairs.operands[0]] = true;
  }
  return packs;
}

}  // namespace

Graph expand_lengths(const Graph& graph, const Options& options, Choices& choices) {
  Expander expander(options, choices);
  const std::vector<bool> packs = packs_reals(graph);
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* transform = graph[id].as<op::Transform>();
    if (transform == nullptr || transform->rows > 1) return x;
    const int axis = transform->axis;
    const bool inverse = transform->basis == Basis::Inverse, contiguous = is_contiguous(x.shape(), axis);
    if (packs[id] && !contiguous) return expander.expand_real_columns(x.operand(0), axis, inverse);
    return expander.expand(x.operand(0), axis, inverse, contiguous);
  });
}

}  // namespace faltung
