// Finds the two factors of a matrix that is an outer product.
#pragma once

#include <array>
#include <optional>

#include "ir/array.h"

namespace faltung {

/// Two arrays whose product is `x`, up to rounding. The first has one element along the second axis, and the second
/// along the first. They are found in a formula that multiplies them out, or in the values of a table.
std::optional<std::array<Array, 2>> outer_factors(Array x, std::array<int, 2> axes);

}  // namespace faltung
