// Bounds of an index that are indices themselves: over the lines of one workgroup, or up to an extent.
#pragma once

#include <map>

#include "ir/index.h"

namespace faltung {

struct Reach {
  Index low;
  Index high;
  bool operator==(const Reach&) const = default;
};

/// By variable. Any other keeps its own range.
using Reaches = std::map<int, Reach>;

Reach reach_of(const Index& index, const Reaches& variables);

/// What a guard says of single variables.
Reaches reaches_under(const Guard& guard);

/// Holds where a <= b.
Condition at_most(const Index& a, const Index& b);

}  // namespace faltung
