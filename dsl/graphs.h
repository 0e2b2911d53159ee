// Values with a precision, and weak ones that have none yet.
//
// A value with a precision is a node of the program's graph. A weak one is a node of a draft graph, typed Bool,
// I64, F64 or C128, and is copied over when it meets a precision. Booleans and integers are always weak, because
// `(x > 0) * 0.1` is: those that come from data enter the draft as Arguments whose "port" is the concrete node.
// There a Cast to I32 is the program's `i32()`, and one from I64 to I64 is its `i64()`.
#pragma once

#include <map>
#include <set>

#include "dsl/facts.h"
#include "dsl/mistake.h"
#include "dsl/watch.h"
#include "ir/array.h"
#include "ir/host_map.h"

namespace faltung::dsl {

/// How much work tables may take, in steps of one element.
struct Tabulation {
  /// Past this, tables are only counted, and the graph has no more than the right types and shapes.
  int64_t computed = max_host_elements;
  int64_t allowed = max_host_elements;
  /// The longest array that is computed for the sake of a size or a default.
  int64_t longest_folded = INT64_MAX;
  bool formulas = false;  ///< Only scalars are folded.
};

class Graphs {
 public:
  explicit Graphs(Tabulation tabulation) : tabulation_(tabulation) {}
  Graphs(const Graphs&) = delete;
  Graphs& operator=(const Graphs&) = delete;

  Graph concrete;
  Graph draft;
  Watch watch;
  int progress = 0;  ///< How many expressions have been begun.

  int64_t table_steps() const { return host_elements_; }
  void point_at(Span span) { concrete.cursor = draft.cursor = span; }
  /// Counts work, and refuses a program that has grown past the limits.
  void step(int64_t steps = 1);

  bool is_weak(Array x) const { return x.graph == &draft; }
  Facts facts(Array weak) const;
  /// The weak value that stands for a concrete one.
  Array weaken(Array x);
  /// What a function may return: a boolean or an integer is made weak.
  Array settle(Array x);

  /// x in the graph, computed in the precision of `met` if it is weak. Known integers that outgrow I64 come out as
  /// reals.
  Array lower(Array x, Type met);
  /// The same, but refusing those.
  Array lower_exactly(Array x, Type met);
  /// An integer as an output or a loop holds it.
  Array lower_to_store(Array x);
  /// x as `type`, which is concrete and of no narrower kind.
  Array convert(Array x, Type type);
  /// Brings operands into one graph and one type.
  std::vector<Array> meet(std::vector<Array> operands);
  /// Brings a condition or an index into the graph of `partner`.
  Array beside(Array partner, Array x) { return is_weak(partner) ? x : lower_exactly(x, partner.type()); }

  /// The values of x, if they depend on no data and no param.
  std::optional<HostArray> constant(Array x);

 private:
  struct Compact {
    Array array;
    int depth = 0;  ///< Steps from the nearest tables.
  };
  using Lowered = std::unordered_map<NodeId, Array>;

  // In lower.cpp.
  bool becomes_table(NodeId id) const;
  bool is_rounded_once(NodeId id) const;
  Type lowered_type(NodeId id, Type precision) const;
  Array lower_node(NodeId id, Type precision);
  Array tabulate(NodeId id, Type precision);
  Array rebuild(NodeId id, Type precision);
  Array rebuild_map(NodeId id, std::vector<Array> operands, Type precision);

  [[noreturn]] void refuse_wide(NodeId id) const;
  /// Counts the work of `fold` without doing it, and refuses what is past the limits.
  void charge(NodeId id);
  /// Evaluates a known node, with extent 1 along the axes on which it does not vary.
  HostArray fold(NodeId id);
  Compact compact(NodeId id);

  Tabulation tabulation_;
  mutable std::vector<Facts> facts_;
  std::map<Type, Lowered> lowered_;  ///< By precision.
  Graph host_;                       ///< The known part of the draft, without its broadcasts.
  std::unordered_map<NodeId, Compact> compacts_;
  std::set<NodeId> charged_;
  int64_t host_elements_ = 0;
  int64_t steps_ = 0;
};

/// The nodes to visit for `root`, operands first. Chains may be as long as the program, so this does not recurse.
template <class Done, class Descend>
std::set<NodeId> pending_nodes(const Graph& graph, NodeId root, Done done, Descend descend) {
  std::set<NodeId> found;
  for (std::vector<NodeId> stack{root}; !stack.empty();) {
    const NodeId id = stack.back();
    stack.pop_back();
    if (done(id) || !found.insert(id).second || !descend(id)) continue;
    stack.insert(stack.end(), graph[id].operands.begin(), graph[id].operands.end());
  }
  return found;
}

/// A weak integer or boolean as one whose arithmetic is in 64 bits.
inline Array lengthen(Array x) {
  return make(*x.graph, op::Map{Function::Cast}, {cast(x, Type::I64)}, Type::I64, x.shape());
}
/// A boolean or an integer as a weak real; anything else as it is.
inline Array floating(Array x) { return is_whole(x.type()) ? cast(x, Type::F64) : x; }
/// A boolean as a weak integer; anything else as it is.
inline Array numeric(Array x) { return x.type() == Type::Bool ? cast(x, Type::I64) : x; }
/// The type of a weak value of the same kind.
Type weak_type(Type type);
/// The concrete type of the same kind in the precision of `met`.
Type concrete_type(Type type, Type met);

}  // namespace faltung::dsl
