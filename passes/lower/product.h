// A tile of a matrix product.
#pragma once

#include "passes/lower/context.h"

namespace faltung {

/// The value of a Product at each of the points, whose positions are as `Team::deal` gives them.
std::vector<Number> lower_product(Lowering& lowering, const kernel::Expression& product,
                                  const std::vector<Point>& points);

}  // namespace faltung
