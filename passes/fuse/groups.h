// Decides which values share a kernel, and which go through memory.
#pragma once

#include <map>
#include <set>

#include "passes/fuse/loops.h"
#include "passes/options.h"
#include "passes/rewrite/phases.h"

namespace faltung {

/// A value that a kernel stores.
struct Sink {
  NodeId value;
  int tensor;
  std::optional<Tie> tie;  ///< Nothing in a kernel without fragments.
  bool overwrites = false;
  bool scatters = false;  ///< The value is a Scatter, and the tensor already holds its first operand.
};

/// What becomes one kernel.
struct Group {
  Phase phase;
  LineSpace space;  ///< In a kernel without fragments, the stored shape of its sinks.
  std::vector<Sink> sinks;
};

struct Grouping {
  kernel::Sequence sequence;  ///< Its statements name groups, and it has no kernels yet.
  std::vector<Group> groups;

  struct Home {
    int tensor = -1;
    int group = -1;  ///< That stores it. Negative for a port or a loop's variable, which is always in memory.
  };
  std::vector<Home> homes;                ///< By node.
  std::vector<std::optional<Tie>> joins;  ///< By node: the tie of a reduction's operand, if the two share a kernel.
  std::set<NodeId> held;                  ///< The lines that have become fragments.
  std::map<NodeId, Looping> loopings;     ///< Their ties name the groups as they end up.
};

/// `apart` has the transforms and reductions whose users must read them from memory.
Grouping form_groups(const Graph& graph, const Options& options, const std::set<NodeId>& apart);

}  // namespace faltung
