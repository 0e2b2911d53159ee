// The divisions that devices lack, with NumPy's meaning.
#pragma once

#include "passes/lower/number.h"

namespace faltung {

struct Division {
  scalar::Scalar quotient;   ///< Rounded down.
  scalar::Scalar remainder;  ///< With the divisor's sign.
};

/// For integers or reals. An integer divided by 0 gives 0 and 0. A real remainder is exact while the quotient is
/// under 2^40 in F32 and 2^98 in F64; beyond, it is only in range.
Division divide_down(scalar::Scalar a, scalar::Scalar b);

/// a / b for reals or complex numbers, with no overflow on the way.
Number divide(const Number& a, const Number& b);

}  // namespace faltung
