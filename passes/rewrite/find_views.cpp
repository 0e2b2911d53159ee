// An index array that is made of `arange`s, as in x[hop * arange(F)[:, None] + arange(L)], is an index function.
// Through a view the later passes see which elements are read, and no index is stored or loaded.
#include <algorithm>
#include <map>

#include "passes/rewrite/graph_passes.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

using enum Function;

/// Inside these no arithmetic on integers wraps.
constexpr Interval narrow{INT32_MIN, INT32_MAX};
constexpr int most_atoms = 24, deepest = 32;

/// Nothing unless the table rises evenly along each axis.
std::optional<Index> index_of(const HostArray& table) {
  const std::vector<int64_t>& values = table.integers;
  if (!std::ranges::all_of(values, [](int64_t value) { return narrow.contains({value, value}); }))
    return std::nullopt;
  const std::vector<int64_t> strides = dense_strides(table.shape);
  const Indices own = coordinates_of(table.shape);
  Index index = values[0];
  for (size_t axis = 0; axis < own.size(); ++axis) {
    const int64_t stride = strides[axis], extent = table.shape[axis];
    const int64_t rise = extent > 1 ? values[stride] - values[0] : 0;
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (i / stride % extent > 0 && values[i] - values[i - stride] != rise) return std::nullopt;
    }
    index = index + own[axis] * rise;
  }
  return index;
}

std::optional<Index> index_of(Function function, const Indices& operands) {
  const Index &a = operands.front(), &b = operands.back();
  const bool divides = b.is_constant() && b.offset() > 0;
  switch (function) {
    case Cast: return a;
    case Neg: return -a;
    case Add: return a + b;
    case Sub: return a - b;
    case Min: return min(a, b);
    case Max: return max(a, b);
    case Mul: return a.is_constant() || b.is_constant() ? std::optional(a * b) : std::nullopt;
    case FloorDiv: return divides ? std::optional(a / b.offset()) : std::nullopt;
    case Mod: return divides ? std::optional(a % b.offset()) : std::nullopt;
    default: return std::nullopt;
  }
}

class Finder {
 public:
  explicit Finder(const Graph& graph) : graph_(graph) {}

  /// A node's value, over its own coordinates.
  std::optional<Index> index_in(NodeId id, int depth = 0) {
    if (const auto known = indices_.find(id); known != indices_.end()) return known->second;
    const std::optional<Index> index =
        is_integer(graph_[id].type) && depth < deepest ? derive(graph_[id], depth) : std::nullopt;
    const bool is_tame = index && narrow.contains(index->bounds()) && index->complexity() <= most_atoms;
    return indices_[id] = is_tame ? index : std::nullopt;
  }

 private:
  std::optional<Index> derive(const Node& node, int depth) {
    if (const auto* counted = node.as<op::Coordinate>()) return counted->index;
    if (const auto* table = node.as<op::Table>()) return index_of(*table->values);
    const auto* seen = node.as<op::View>();
    if (!node.as<op::Map>() && (seen == nullptr || !seen->guard.empty())) return std::nullopt;
    Indices operands;
    for (const NodeId operand : node.operands) {
      const std::optional<Index> index = index_in(operand, depth + 1);
      if (!index) return std::nullopt;
      operands.push_back(*index);
    }
    return seen != nullptr ? operands[0].substitute(seen->at) : index_of(node.as<op::Map>()->function, operands);
  }

  const Graph& graph_;
  std::map<NodeId, std::optional<Index>> indices_;
};

}  // namespace

Graph find_views(const Graph& graph) {
  Finder finder(graph);
  return rewrite(graph, [&](Array x, NodeId id) {
    const auto* gather = graph[id].as<op::Gather>();
    const std::optional<Index> index = gather != nullptr ? finder.index_in(graph[id].operands[1]) : std::nullopt;
    if (!index) return x;
    Indices at = gather->at;
    at[gather->axis] = clamp(*index, x.operand(0).extent(gather->axis));
    return view(x.operand(0), x.shape(), at);
  });
}

}  // namespace faltung
