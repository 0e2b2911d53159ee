// Which pieces of split buffers a part of a kernel touches.
#pragma once

#include <set>

#include "passes/kernel/accesses.h"

namespace faltung {

/// A piece of the memory that a tensor owns.
struct Piece {
  int owner;
  int number;
  auto operator<=>(const Piece&) const = default;
};

/// The numbers of the pieces that overlap a range of bytes.
Interval pieces_under(const std::vector<int64_t>& pieces, Interval bytes);

/// The pieces that an access may touch while each axis of the lines stays in its range. Tables are not counted.
std::set<Piece> footprint(const Access& access, const std::vector<Interval>& lines,
                          const kernel::Pipeline& pipeline, const Options& options);

std::vector<Interval> all_lines(const kernel::Kernel& kernel);

}  // namespace faltung
