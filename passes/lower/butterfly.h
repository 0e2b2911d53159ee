// Butterflies of any radix, derived from the definition of the transform.
#pragma once

#include <functional>

#include "passes/lower/number.h"

namespace faltung {

/// Names the twiddle w^power exp(-2 pi i turns / radix), where w is the butterfly's own factor.
struct Twiddle {
  int power;
  int turns;
  auto operator<=>(const Twiddle&) const = default;
};

/// The twiddles that a butterfly of this radix asks for. There are at most radix - 1, and half that for a power of
/// two.
std::vector<Twiddle> twiddles_of(int radix);

/// y[k] = sum over j of x[j] (w exp(-2 pi i k / radix))^j. Without `twiddle`, w is 1. Inputs that are the constant
/// 0 cost nothing.
std::vector<Number> butterfly(const std::vector<Number>& x, Type type,
                              const std::function<Number(Twiddle)>& twiddle);

}  // namespace faltung
