// What each value of the sweep so far needs. A user that cannot share a value's kernel cuts its tie, and the cut
// goes where the fewest bytes pass.
#pragma once

#include "passes/fuse/joins.h"

namespace faltung {

/// What it takes to compute a value.
struct Needs {
  std::optional<Tie> tie;
  int after = -1;          ///< The order of the latest group of its own phase whose memory it reads.
  std::set<NodeId> reads;  ///< The arrays in memory and the params.

  void add_memory(const Needs& other) {
    after = std::max(after, other.after);
    reads.insert(other.reads.begin(), other.reads.end());
  }
};

/// An operand, and where it is read if that is not at the user's own coordinates.
struct Use {
  NodeId value;
  std::optional<Indices> at;
};

class Values {
 public:
  /// It adds tensors and homes to `grouping`, and sinks to the groups of `roster`.
  Values(const Graph& graph, Grouping& grouping, Roster& roster, const Room& room, Joins& joins);

  Needs& operator[](NodeId id) { return needs_[id]; }
  Phase phase_of(NodeId id) const { return phases_[id]; }
  const std::vector<Phase>& phases() const { return phases_; }
  /// All of setup is one, so that its small tables share kernels.
  NodeId component_of(NodeId id) const;
  /// For a kernel of the run, whatever the phase of the value.
  NodeId run_component(NodeId id) const { return components_[id]; }

  /// The needs of a value made from `uses`. It keeps the tie of the largest kernel that it can, and cuts the
  /// others.
  Needs combine(NodeId id, const std::vector<Use>& uses);
  /// No kernel spans two phases.
  const Needs& visible(NodeId id, Phase phase);
  Needs seen_from(Phase phase, NodeId id, bool keeps_tie);
  Needs detached_operands(NodeId id);
  /// The needs of a value for a user in another kernel.
  const Needs& detached(NodeId id);
  /// From now on every user reads the value by way of memory.
  void cut(NodeId id);

  kernel::Tensor temporary_for(NodeId id) const;
  int add_temporary(NodeId id);
  Needs in_memory(NodeId id, int tensor);
  /// Has some kernel of `phase` write the value to the tensor, and returns its group.
  int add_sink(NodeId id, int tensor, Phase phase, NodeId component, bool overwrites = false);
  /// Returns the needs of reading the value back.
  Needs store(NodeId id);
  void keep_in_memory(NodeId id);
  /// An output that holds the value exactly can stand in for a temporary.
  void offer(NodeId id, Grouping::Home output) { offers_[id] = output; }

 private:
  struct CutPlan {
    double bytes;
    bool here;
  };

  Needs tie_together(NodeId id, const std::vector<Use>& uses);
  double plan_cut(NodeId id, std::map<NodeId, CutPlan>& plans);
  void apply_cut(NodeId id, const std::map<NodeId, CutPlan>& plans);
  /// A copy of a narrow array is as narrow.
  Storage storage_for(NodeId id) const;

  const Graph& graph_;
  Grouping& grouping_;
  Roster& roster_;
  const Room& room_;
  Joins& joins_;
  std::vector<Phase> phases_;
  std::vector<NodeId> components_;
  std::vector<int> uses_;
  std::vector<Needs> needs_;
  std::map<NodeId, Needs> detached_;
  std::vector<Grouping::Home> offers_;
};

}  // namespace faltung
