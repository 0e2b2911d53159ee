// How many lines one team does in turn, where their results are to be combined.
#pragma once

#include <optional>

#include "ir/graph.h"
#include "passes/options.h"

namespace faltung {

/// The lines of a transform that are combined along one axis.
struct Combining {
  int64_t count = 1;  ///< Along that axis.
  /// The lines before its own that a team has to do again, if each result is made of a few neighbouring lines. If
  /// it is 0 they all make one result, and each team leaves a partial one.
  int64_t lead = 0;
  double bytes = 0;  ///< Of all the terms.
};

/// The lines that are a team's own. Nothing if it is quicker to store the terms, for another kernel to combine.
std::optional<int64_t> lines_in_turn(const Node& transform, const Combining& combining, const Options& options);

}  // namespace faltung
