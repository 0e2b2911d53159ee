// Which line a thread works on, and which positions of it.
#pragma once

#include <map>

#include "faltung/limits.hpp"
#include "ir/kernel.h"
#include "passes/lower/index_code.h"

namespace faltung {

/// A register of every thread of a team. A thread that is not `active` repeats a neighbour's work and stores
/// nothing.
struct Slot {
  Index position;
  Guard active;
};

/// The workgroups that cover a range of lines along each axis.
struct Grid {
  std::vector<kernel::GridDigit> digits;  ///< With their counts filled in.
  int64_t groups = 1;

  Grid(const kernel::Schedule& schedule, const std::vector<Interval>& lines);
  /// The dispatch's size, if the limits allow one.
  std::optional<std::array<uint32_t, 3>> in_three_axes(const Limits& limits) const;

  /// Where the digits along each axis of the dispatch end. That of the outermost lines, which may be any count, is
  /// the slowest on its axis, so that no thread divides by it. Nothing if the limits leave only one long number,
  /// folded over the axes.
  std::optional<std::array<size_t, 3>> ends(const Limits& limits) const;
  int64_t count(size_t first, size_t end) const;
};

/// A workgroup does the work of `count` neighbours along one axis of the dispatch, one after the other.
struct Turns {
  int axis = 0;
  int64_t count = 1;
  scalar::Scalar counter;
};

/// Thread (outer * team + member) * abreast + inner works on line outer * abreast + inner of its workgroup.
class Team {
 public:
  Team(scalar::Builder& builder, IndexCode& indices, const kernel::Schedule& schedule,
       const std::vector<Interval>& lines, const Limits& limits, const Turns& turns = {});

  int size() const { return schedule_.team; }
  const Index& member() const { return member_; }
  const Index& inner() const { return inner_; }
  const Index& outer() const { return outer_; }

  /// By axis. Threads past the last line repeat it.
  const Indices& line() const { return line_; }
  /// Of the workgroup.
  const Indices& first_line() const { return first_line_; }
  const Guard& line_exists() const { return line_exists_; }

  /// Positions [0, count), dealt out to the members in turn.
  std::vector<Slot> deal(int64_t count);
  /// The same in runs of `run` neighbours.
  std::vector<Slot> deal_runs(int64_t count, int64_t run);

  /// A position for one member, unless it depends on more than the member.
  std::optional<int64_t> position_for(const Index& position, int64_t member) const;

 private:
  /// The place along an axis of the grid that this workgroup works on.
  scalar::Scalar group_along(int axis, int64_t last);
  /// This workgroup's value of each digit of the grid.
  Indices digits_of_group(const Grid& grid, const Limits& limits);
  void locate(const Grid& grid, const std::vector<Interval>& lines, const Limits& limits);
  /// The index as one variable, so that it is computed once and does not burden later algebra.
  Index name(const Index& index);

  scalar::Builder& builder_;
  IndexCode& indices_;
  const kernel::Schedule& schedule_;
  Turns turns_;
  Index member_;
  Index inner_;
  Index outer_;
  Indices line_;
  Indices first_line_;
  Guard line_exists_;
  std::map<int, Interval> member_variables_;  ///< Each is the member plus its low end, at most its high end.
};

}  // namespace faltung
