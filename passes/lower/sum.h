// Long sums as loops.
#pragma once

#include "passes/lower/context.h"

namespace faltung {

/// The value of a Sum at each of the points.
std::vector<Number> lower_sum(Lowering& lowering, const kernel::Expression& sum, const std::vector<Point>& points);

/// A loop of `count` rounds, which may be none. `body` takes the round and the numbers that it carries.
std::vector<Number> repeat(Lowering& lowering, int64_t count, std::vector<Number> carried,
                           const std::function<std::vector<Number>(const Index&, std::vector<Number>)>& body);

}  // namespace faltung
