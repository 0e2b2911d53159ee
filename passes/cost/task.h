// All that the cost model knows of a kernel with a transform, whether it exists or is only being weighed up.
#pragma once

#include <compare>
#include <cstdint>

namespace faltung {

/// The bytes that one line moves in a trip, by the way in which it runs through its arrays.
struct Streams {
  double loaded_along = 0;
  double stored_along = 0;
  double loaded_across = 0;  ///< Neighbouring lines are nearer in these than neighbouring positions.
  double stored_across = 0;
  double ragged = 0;   ///< Of `stored_across`, in rows that start anywhere in a sector.
  double bricked = 0;  ///< Across a temporary, which will be laid out to suit.
  double overlap = 0;  ///< Of the neighbouring lines' `loaded_along`, what this one loads too.
  double shared = 0;   ///< Of filters and tables, which other lines read too.
  double filters = 0;  ///< Of `shared`, this line's part of what comes from memory.

  int64_t element_bytes = 8;  ///< From line to line if any stream runs across, and else from position to position.
  int64_t gap = 0;            ///< The lines that fit between neighbouring positions, or 0 if none runs across.

  auto operator<=>(const Streams&) const = default;
};

struct Task {
  int64_t near_lines = 1;  ///< That lie side by side,
  int64_t far_lines = 1;   ///< and the number of such rows of lines.

  // The longest transform, as in kernel::Transform.
  int64_t length = 1;
  int64_t rows = 1;
  int64_t parts = 1;
  int64_t run = 1;
  int64_t element_words = 2;
  int64_t longest_step = 1;
  int64_t trips = 1;  ///< A team does all its steps so many times.
  int64_t holds = 0;  ///< Positions that stay in shared memory.

  // The rest is for each of its positions.
  double transforms = 1;
  double live_words = 2;  ///< In all the fragments that are live together.
  double shuffles = 0;    ///< Exchanges that are not between two stages.
  bool mirrors = false;   ///< A fragment is read from both ends, as a real transform's is.
  double formula = 0;     ///< Instructions outside the transforms.
  double guards = 0;
  double gathers = 0;        ///< Terms of sums, and loads and reads at places that come from data.
  double first_words = 2;    ///< Loaded for the first transform,
  double operand_words = 0;  ///< and later.
  Streams streams;

  auto operator<=>(const Task&) const = default;
};

}  // namespace faltung
