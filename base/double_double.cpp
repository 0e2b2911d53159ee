#include "base/double_double.h"

#include "base/arithmetic.h"

namespace faltung {
namespace {

/// 1 - x / (n (n + 1)) (1 - x / ((n + 2) (n + 3)) (1 - ...)): for the square of an angle within an eighth of a
/// turn, its cosine if n is 1, and its sine over itself if n is 2. Only the first terms need more than a double.
DoubleDouble alternating_series(DoubleDouble x, int n) {
  int k = n + 20;
  double tail = 1;
  for (; k > n + 6; k -= 2) tail = 1 - tail * static_cast<double>(x) / (k * (k + 1));
  DoubleDouble total = tail;
  for (; k >= n; k -= 2) total = 1.0 - total * x / static_cast<double>(k * (k + 1));
  return total;
}

/// The same to 1e-14.
double alternating_series(double x, int n) {
  double total = 1;
  for (int k = n + 12; k >= n; k -= 2) total = 1 - total * (x / (k * (k + 1)));
  return total;
}

/// Its real and imaginary parts. Whole quarter turns are taken out in integers.
template <class Real>
std::pair<Real, Real> root_in(int64_t turns, int64_t period) {
  const int64_t quarters = 4 * floor_mod(turns, period);
  const int64_t quadrant = (2 * quarters + period) / (2 * period);
  const Real angle = static_cast<Real>(precise_pi) * 0.5 * static_cast<Real>(quarters - quadrant * period) /
                     static_cast<Real>(period);
  const Real c = alternating_series(angle * angle, 1), s = angle * alternating_series(angle * angle, 2);
  switch (quadrant % 4) {
    case 0: return {c, 0.0 - s};
    case 1: return {0.0 - s, -c};
    case 2: return {-c, s};
    default: return {s, c};
  }
}

}  // namespace

PreciseComplex precise_root_of_unity(int64_t turns, int64_t period) {
  const auto [re, im] = root_in<DoubleDouble>(turns, period);
  return {re, im};
}

std::complex<double> quick_root_of_unity(int64_t turns, int64_t period) {
  const auto [re, im] = root_in<double>(turns, period);
  return {re, im};
}

}  // namespace faltung
