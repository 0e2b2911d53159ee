// The groups while they are being formed, and their order.
//
// A group is open until another reads from it. Then it is sealed, and takes the next place in its phase. An open
// group may come to depend on any sealed one, and a sealed group only on those sealed before it. So there is never
// a cycle.
#pragma once

#include <map>

#include "passes/fuse/groups.h"

namespace faltung {

class Roster {
 public:
  struct Entry : Group {
    int fragments = 0;      ///< The transforms and reductions in it.
    int64_t reduction = 0;  ///< The length of its reductions, while it has no transform.
    int64_t carried_bytes = 0;
    int order = -1;  ///< Negative while it is open.
    int merged_into = -1;
    NodeId component = -1;
  };

  /// `component` names the connected part of the graph that it is for. No group serves two.
  int open(Phase phase, NodeId component, const Shape& lines);
  /// An open group with no transform that has these lines, and reductions of this length (0 for none). Else a new
  /// one.
  int join_or_open(Phase phase, NodeId component, const Shape& lines, int64_t reduction);
  /// The number that a group goes by since it was merged.
  int find(int group) const;
  Entry& operator[](int group) { return entries_[find(group)]; }
  /// Both are open and have the same lines.
  void merge(int into, int group);

  /// Whether the group may read what the group of that order writes.
  bool may_follow(int group, int order) const;
  /// Returns the group's order.
  int seal(int group);
  /// Seals the body, and returns the loop's order in the phase around it.
  int close_loop(Phase body, Phase around, NodeId component, Count count, int until);

  /// Seals what is left, and moves the groups and their order into `grouping`.
  void finish(Grouping& grouping) &&;

 private:
  std::vector<kernel::Statement> take_statements(Phase phase);

  std::vector<Entry> entries_;
  std::map<Phase, std::set<int>> open_;
  /// By component, so that the kernels of one run back to back, while its data are in the cache.
  std::map<Phase, std::multimap<NodeId, kernel::Statement>> sealed_;
  int next_order_ = 0;
};

}  // namespace faltung
