// Finds the Fourier transforms over an array's last axes, and what becomes of their spectra.
#pragma once

#include <map>

#include "ir/graph.h"

namespace faltung {

/// Transforms of one sign along up to three last axes, in order or in reverse, each the only user of the one
/// before.
struct Chain {
  std::vector<NodeId> links;  ///< From the last axis outwards. Only the first may be real.
  bool outwards = true;       ///< They run in that order.
  /// It meets a chain that runs the other way, as in a convolution, so the spectrum may be in any order that the
  /// two agree on.
  bool paired = false;
  /// The spectrum is sliced, reduced or transformed further, which would share the kernel of the outermost link.
  bool mixed = false;
  /// The spectra of many items are added up. That may share a kernel with whole planes too.
  bool summed = false;

  NodeId first() const { return outwards ? links.front() : links.back(); }
  NodeId last() const { return outwards ? links.back() : links.front(); }
};

/// By their last node.
std::map<NodeId, Chain> find_chains(const Graph& graph);

}  // namespace faltung
