// Rebuilds a graph node by node.
#pragma once

#include "ir/array.h"

namespace faltung {

/// Gives the replacement of the node that had the number `id`. `x` is that node on its already replaced operands.
using Rule = std::function<Array(Array x, NodeId id)>;

/// Applies the rule to each live node in order, and drops what is dead afterwards. The nodes that one call adds end
/// up in depth-first order, whichever order it made them in.
Graph rewrite(const Graph& graph, const Rule& rule);

/// The same operation on other operands of the same shapes.
Array with_operands(Graph& graph, const Node& node, const std::vector<Array>& operands);

inline Array stored(Array x) { return make(*x.graph, op::Stored{}, {x}, x.type(), x.shape()); }

inline Array held_along(Array x, int axis) { return make(*x.graph, op::Stored{axis}, {x}, x.type(), x.shape()); }
/// Negative unless the node is a line that a team may hold.
inline int held_axis(const Node& node) { return node.as<op::Stored>() ? node.as<op::Stored>()->held_along : -1; }

/// How many operands and outputs name each node.
std::vector<int> count_uses(const Graph& graph);

/// A 1-D array as an array of x's rank that varies along `axis`.
Array along(Array x, int axis, Array values);

/// exp(-2 pi i turns(j) / period) for j in [0, count), in x's precision.
Array roots(Array x, int64_t count, int64_t period, const std::function<Index(const Index&)>& turns);

/// True, in x's shape, where 0 <= index(j) < extent for the coordinate j along `axis`.
Array mask_along(Array x, int axis, int64_t extent,
                 const std::function<Index(const Index&)>& index = std::identity());

/// The reals along an axis of even length, two to a complex number,
Array pair_up(Array x, int axis);
/// and back.
Array unpair(Array z, int axis);

/// Replaces axis `axis` by two of the given extents: element [a, b] is x[source(a, b)], or zero where that is
/// outside.
Array split_axis(Array x, int axis, int64_t first, int64_t second,
                 const std::function<Index(const Index&, const Index&)>& source);

/// Replaces the axes `axis` and `axis + 1` by one: element i is x[source(i)].
Array merge_axes(Array x, int axis, int64_t extent,
                 const std::function<std::pair<Index, Index>(const Index&)>& source);

}  // namespace faltung
