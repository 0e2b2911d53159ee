// What the parts of a kernel share while it is lowered.
#pragma once

#include "passes/lower/exchange.h"
#include "passes/lower/memory.h"
#include "passes/lower/tables.h"
#include "passes/lower/trips.h"

namespace faltung {

struct Lowering {
  const kernel::Sequence& sequence;
  const kernel::Kernel& kernel;
  Tables& tables;
  scalar::Builder& builder;
  IndexCode& indices;
  Memory& memory;
  Trips& trips;
  Team& team;
  Exchange& exchange;
  scalar::Scalar disguise;          ///< A zero to add to an address that the driver should not know again.
  std::vector<Fragment> fragments;  ///< By step.
  Indices line = team.line();
};

/// The value of each of the expressions at each of the positions.
std::vector<std::vector<Number>> evaluate(Lowering& lowering, const std::vector<int>& expressions,
                                          const Indices& positions);

/// The values of the position and of the Counters, and of the Bounds once they are known, by variable.
using Point = std::map<int, Index>;
/// Values by expression and point.
using Known = std::map<int, std::vector<Number>>;

Index at_point(const Index& index, const Point& point);
std::vector<Number> evaluate_at(Lowering& lowering, int expression, std::vector<Point> points, Known known = {});

/// An index of the kernel for this thread's line and this trip, still over the position.
Index on_line(const Lowering& lowering, const Index& index);
Indices on_line(const Lowering& lowering, Indices indices);

Fragment lower_transform(Lowering& lowering, int step);

/// `slots` cover the step's positions.
Fragment lower_reduction(Lowering& lowering, const kernel::Step& step, const std::vector<Slot>& slots);

Indices positions_of(const std::vector<Slot>& slots);

}  // namespace faltung
