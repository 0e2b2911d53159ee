#include "passes/fuse/loops.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "passes/cost/trips.h"
#include "passes/costs.h"

namespace faltung {
namespace {

Tie tie_of_term(const Tie& terms, const Shape& shape, int axis, int64_t term) {
  Indices at = coordinates_of(shape);
  at[axis] = term;
  return terms.through(at);
}

/// The bytes of a result for each of so many lines.
int64_t bytes_a_line(const Node& result, int64_t lines) {
  return ceil_div(element_count(result.shape), lines) * element_bytes(result.type);
}

/// Term t of run r is line t runs + r, and the runs are the next axis.
std::optional<Looping> accumulate(const Graph& graph, NodeId id, const Tie& terms, const LineSpace& space,
                                  int across) {
  const Node& node = graph[id];
  const Shape& shape = graph[node.operands[0]].shape;
  const int axis = node.as<op::Reduce>()->axes[0];
  const Indices own = coordinates_of(shape);
  const LineLoop loop{.axis = across, .runs = shape[axis + 1], .trips = shape[axis]};
  if (terms.line[across] != own[axis] * loop.runs + own[axis + 1] || loop.reach() < space.extents[across])
    return std::nullopt;
  Tie tie = tie_of_term(terms, node.shape, axis, 0);
  tie.fragments = {id};
  tie.carry = Carry::Total;
  return Looping{loop, tie, {}, bytes_a_line(node, element_count(loop.spread(space.spread())))};
}

std::optional<Looping> slide(const Graph& graph, NodeId id, const Tie& terms, const LineSpace& space, int across,
                             const Options& options) {
  const Node& node = graph[id];
  const Node& transform = graph[std::ranges::max(terms.fragments)];
  const int axis = node.as<op::Reduce>()->axes[0];
  const int64_t count = graph[node.operands[0]].shape[axis], lead = count - 1;
  const Index line = terms.line[across], term = coordinates_of(graph[node.operands[0]].shape)[axis];
  const bool falls = !(line + term).depends_on(axis);
  if (!transform.as<op::Transform>() || (!falls && (line - term).depends_on(axis))) return std::nullopt;

  Looping looping{.tie = tie_of_term(terms, node.shape, axis, falls ? 0 : lead)};
  const Interval newest = looping.tie.line[across].bounds();
  if (newest.low < 0 || newest.size() <= count || !looping.tie.position) return std::nullopt;
  const int64_t lines = std::max(newest.high + 1, space.extents[across]);
  looping.carried_bytes =
      lead * bytes_a_line(node, element_count(space.spread()) / space.extents[across] * newest.size());
  // The threads of a team are as many as its transform wants, and have no room for much more.
  if (looping.carried_bytes > 2 * terms.length * element_bytes(transform.type)) return std::nullopt;
  const double bytes = static_cast<double>(element_count(transform.shape)) * element_bytes(transform.type);
  const std::optional<int64_t> own = lines_in_turn(transform, {lines, lead, bytes}, options);
  if (!own) return std::nullopt;

  looping.loop = {across, ceil_div(lines, *own), *own + lead, lead};
  for (int64_t i = 0; i < count; ++i) looping.delays.push_back(falls ? i : lead - i);
  looping.tie.carry = Carry::Window;
  if (const Interval places = looping.tie.position->bounds(); places.low >= 0)
    looping.tie.length = std::min(looping.tie.length, places.high + 1);
  return looping;
}

}  // namespace

bool has_few_terms(const Graph& graph, const Node& node) {
  return graph[node.operands[0]].shape[node.as<op::Reduce>()->axes[0]] <= short_reduction;
}

bool is_done_by_thread(const Graph& graph, const Node& node) {
  return node.as<op::Reduce>()->looped ? has_few_terms(graph, node) : is_serial_reduction(graph, node);
}

std::optional<Looping> plan_looping(const Graph& graph, NodeId id, const Tie& terms, const LineSpace& space,
                                    const Options& options) {
  const op::Reduce& reduce = *graph[id].as<op::Reduce>();
  const auto moves = [&](const Index& line) { return line.depends_on(reduce.axes[0]); };
  const auto across = static_cast<int>(std::ranges::find_if(terms.line, moves) - terms.line.begin());
  if (terms.carry != Carry::None || std::ranges::count_if(terms.line, moves) != 1 || space.unrolled[across] ||
      reduce.reduction == Reduction::ArgMax)
    return std::nullopt;
  return reduce.looped ? accumulate(graph, id, terms, space, across)
                       : slide(graph, id, terms, space, across, options);
}

}  // namespace faltung
