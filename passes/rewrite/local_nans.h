// The parts of a convolution whose transforms cannot spread a NaN or an infinity.
#pragma once

#include "ir/array.h"

namespace faltung {

/// 1 for each element that is not finite, and 0 for the others, of the same type.
Array nonfinite_indicator(Array x);

/// With 0 for each element that is not finite.
Array finite_part(Array x);

/// For each result of the full convolution along the last `rank` axes with a kernel of the shape `taps`: whether
/// its taps cover an element of `signal` that is not finite.
Array reached_by_nans(Array signal, const Shape& taps, int rank);

/// NaN where the condition holds.
Array poisoned(Array condition, Array x);

}  // namespace faltung
