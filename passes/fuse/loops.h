// Reductions whose terms come from different lines of a kernel. One team does those lines in turn.
#pragma once

#include "passes/fuse/tie.h"

namespace faltung {

/// How a reduction could share the kernel of its terms.
struct Looping {
  LineLoop loop;
  Tie tie;  ///< Of the result.
  /// By term, how many trips before its result it is made. Empty if each trip makes one term.
  std::vector<int64_t> delays;
  int64_t carried_bytes = 0;  ///< By a team, from trip to trip.
};

/// Whether a Reduce has so few terms that they are written out.
bool has_few_terms(const Graph& graph, const Node& node);
/// Whether one thread does each result of a Reduce that has not become a loop.
bool is_done_by_thread(const Graph& graph, const Node& node);

/// For a Reduce whose operand has that tie. It is either `looped`, or a short one over a sliding window of lines,
/// as an overlap-add is.
std::optional<Looping> plan_looping(const Graph& graph, NodeId id, const Tie& terms, const LineSpace& space,
                                    const Options& options);

}  // namespace faltung
