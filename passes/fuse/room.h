// What fits the registers and the bindings of one kernel.
#pragma once

#include "passes/fuse/groups.h"

namespace faltung {

double bytes_in(const Node& node);

class Room {
 public:
  /// It sees the homes that `grouping` gains later.
  Room(const Graph& graph, const Grouping& grouping, const Options& options)
      : graph_(graph), grouping_(grouping), options_(options) {}

  bool fits_registers(const std::vector<NodeId>& fragments, int64_t copies, int64_t carried_bytes) const;
  /// A fragment's table, a store, and an array that lies in pieces each need room too.
  bool fits_bindings(const std::set<NodeId>& reads) const;
  /// The pieces that a value's memory would come in.
  int64_t pieces_in(NodeId id) const;
  /// A gather may have to bind every piece that its source is computed from.
  bool is_too_wide_to_gather(NodeId id, const std::set<NodeId>& reads) const;

 private:
  const Graph& graph_;
  const Grouping& grouping_;
  const Options& options_;
};

}  // namespace faltung
