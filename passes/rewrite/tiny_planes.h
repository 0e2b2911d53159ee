// Transforms along the axes of a tiny plane or cube, such as a block of 8 x 8, as products with their matrices.
#pragma once

#include "ir/array.h"

namespace faltung {

/// The transform x, which keeps its type and shape, as a line that a team holds for each plane over `axes`
/// (ascending). Transforms along different axes of one plane can then share a kernel.
Array transform_by_matrix(Array x, const std::vector<int>& axes);

}  // namespace faltung
