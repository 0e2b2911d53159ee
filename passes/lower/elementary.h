// Elementary functions in scalar code, for F32 and F64, because drivers promise too little or have none.
#pragma once

#include "passes/lower/number.h"

namespace faltung {

/// cos x + i sin x.
Number cis(scalar::Scalar x);

/// exp(-2 pi i turns / period) to the last bit or so, as parts of `kind`. `turns` is an I32 or I64 in [0, period).
Number root_of_unity(scalar::Scalar turns, int64_t period, scalar::Kind kind);

}  // namespace faltung
