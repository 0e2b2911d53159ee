// Changes the element type of an array, and counts what that costs.
#pragma once

#include <span>

#include "cli/files/array.h"

namespace faltung::cli {

/// How many values suffered in each way.
struct Losses {
  int64_t rounded = 0;
  int64_t clipped = 0;    ///< To an integer's range, or to infinity.
  int64_t nans = 0;       ///< Became 0.
  int64_t imaginary = 0;  ///< Lost an imaginary part that was not zero.
};

struct Conversion {
  Element from;
  Element to;
  int64_t multiplier = 1;
  int64_t divisor =
      1;  ///< Above 1 for counts, which are not rounded if multiplying back and rounding restores them.
};

/// Rounds to the nearest even, and saturates integers.
Bytes convert(std::span<const std::byte> values, const Conversion& conversion, Losses& losses);

}  // namespace faltung::cli
