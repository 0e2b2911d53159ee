// How a program's graph follows some of its sizes. It is found by elaborating the program at several of them.
#pragma once

#include <algorithm>
#include <map>

#include "dsl/extents/comparison.h"
#include "ir/graph.h"
#include "ir/host_map.h"

namespace faltung::dsl {

/// A value for each extent.
using Extents = std::vector<int64_t>;

struct Elaboration {
  Graph graph;
  std::vector<Comparison> comparisons;
};

using Elaborate = std::function<Elaboration(const Extents&)>;

/// The program at some extents is not what was expected.
struct Misfit : std::exception {
  Misfit(Span at, std::string why) : span(at), reason(std::move(why)) {}

  Span span;
  std::string reason;
};

/// A real or complex literal that follows the extents, as the 1 / (H W) of a mean does.
struct Monomial {
  struct Factor {
    Dimension base;
    double power;
  };

  std::complex<double> coefficient;
  std::vector<Factor> factors;

  std::complex<double> at(const Extents& extents) const;
};

/// A Dimension's `param` counts among the extents here.
struct Pattern {
  Elaboration model;
  /// By node: its shape, and then an integer literal's value or the numbers of its indices and guards. An index has
  /// its offset, and then for each term its factor, its divisor if it has one, and its operands.
  std::vector<std::vector<Dimension>> numbers;
  std::vector<std::vector<Dimension>> ports;
  std::vector<Dimension> differences;  ///< By comparison.
  std::map<NodeId, Monomial> literals;

  std::span<const Dimension> shape(NodeId id) const { return std::span(numbers[id]).first(model.graph[id].rank()); }
};

/// From the program at `high`, and with one extent at a time lowered as far as `low`. Throws a Misfit.
Pattern find_pattern(const Elaborate& elaborate, const Extents& low, const Extents& high);

inline int64_t value_of(const Dimension& number, const Extents& extents) {
  return number.at(number.varies() ? extents[number.param] : 0);
}
inline bool any_varies(std::span<const Dimension> numbers) {
  return std::ranges::any_of(numbers, &Dimension::varies);
}
inline bool is_literal(const Node& node) { return node.as<op::Table>() != nullptr && node.shape.empty(); }
/// Whether two literals of a type differ by no more than their roundings.
bool are_close(std::complex<double> a, std::complex<double> b, Type type);

}  // namespace faltung::dsl
