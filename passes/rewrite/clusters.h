// What a choice for one transform may look at: the work that could share its kernels, and nothing else.
#pragma once

#include <map>

#include "passes/options.h"
#include "passes/rewrite/phases.h"

namespace faltung {

/// Transforms and reductions whose results meet. Those of a run and those of setup are never in one.
struct Cluster {
  bool setup = false;
  std::vector<NodeId> transforms;
  /// Their results, what is made of those, and all that these are made from. Ascending.
  std::vector<NodeId> nodes;
  std::vector<Placement> placements;  ///< Of the ports among those.
  /// Every array's last axis runs along memory, and the arrays lie in few pieces.
  bool plain_rows = true;
};

class Clusters {
 public:
  Clusters(const Graph& graph, const Options& options);

  /// Of a transform or a reduction. All of a cluster get the same object.
  const Cluster& of(NodeId id) const { return clusters_.at(first_[id]); }
  const std::map<NodeId, Cluster>& all() const { return clusters_; }

 private:
  std::vector<NodeId> first_;
  std::map<NodeId, Cluster> clusters_;
};

}  // namespace faltung
