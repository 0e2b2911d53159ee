// Follows the signals that real inverses make from spectra in the caller's order.
#pragma once

#include "passes/rewrite/chains.h"

namespace faltung {

/// Real chains whose signals meet element by element, as in the nonlinear term of a pseudo-spectral solver. None is
/// paired. They are named by their last nodes.
struct Meeting {
  std::vector<NodeId> inverses;  ///< At least one.
  std::vector<NodeId> forwards;
  /// A signal is viewed, reduced or transformed in some other way, which would share the kernel of its rows.
  bool mixed = false;
  bool open = false;  ///< The signals meet another large array.
};

std::vector<Meeting> find_meetings(const Graph& graph, const std::map<NodeId, Chain>& chains);

}  // namespace faltung
