// The circular functions of elementary.h. The polynomials are our own minimax fits (Remez exchange, relative
// error).
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "base/double_double.h"
#include "passes/lower/elementary.h"
#include "passes/lower/formula.h"

namespace faltung {
namespace {

using namespace formula;
using std::numbers::pi;

// sin r = r + r^3 S(r^2) for |r| <= pi/4, to 2^-28 and 2^-57.
constexpr std::array sine_f32{-0.166666545, 0.00833215134, -0.000195139809};
constexpr std::array sine_f64{-0.1666666666666663,    0.008333333333321891,    -0.00019841269829400692,
                              2.7557313553666412e-06, -2.5050736835652556e-08, 1.5895579022803586e-10};

// cos r = 1 + r^2 C(r^2) for |r| <= pi/4, to 2^-33 and 2^-64.
constexpr std::array cosine_f32{-0.499999997, 0.0416666198, -0.00138866637, 2.43818764e-05};
constexpr std::array cosine_f64{-0.5,
                                0.04166666666666646,
                                -0.001388888888886145,
                                2.480158728380925e-05,
                                -2.7557313042841195e-07,
                                2.087557261408384e-09,
                                -1.1352807807126318e-11};

// atan t = t + t^3 A(t^2) for |t| <= tan(pi/8), to 2^-25 and 2^-59.
constexpr std::array arctangent_f32{-0.333329525, 0.199778078, -0.138784543, 0.0805545009};
constexpr std::array arctangent_f64{-0.333333333333332,  0.1999999999995324,   -0.14285714280159278,
                                    0.11111110781479422, -0.09090897697424845, 0.07692059082551493,
                                    -0.0666309049822633, 0.058477857754378325, -0.050388162982915825,
                                    0.0380516076559495,  -0.01789244553964691};

// pi/2 as a sum. All terms but the last are short enough to multiply exactly by up to 2^13 in F32 and 2^30 in F64.
constexpr std::array quarter_turn_f32{0x1.92p+0, 0x1.fb4p-12, 0x1.4442d2p-24};
constexpr std::array quarter_turn_f64{0x1.921fb4p+0, 0x1.4442dp-24, 0x1.846988p-48, 0x1.8cc51701b839ap-72};

/// The polynomial in u^2 that equals factor * P((scale u)^2).
Scalar scaled_polynomial(Scalar square, Coefficients c, DoubleDouble scale, DoubleDouble factor) {
  std::vector<double> scaled;
  for (const double coefficient : c) {
    scaled.push_back(static_cast<double>(coefficient * factor));
    factor *= scale * scale;
  }
  return polynomial(square, scaled);
}

/// cis(scale * u), for an angle within an eighth of a turn. The scale goes into the coefficients, so that the angle
/// itself is never rounded.
Number small_cis(Scalar u, DoubleDouble scale) {
  const Scalar square = u * u;
  const Scalar c = scaled_polynomial(square, by_precision(u, cosine_f32, cosine_f64), scale, scale * scale);
  const Scalar s = scaled_polynomial(square, by_precision(u, sine_f32, sine_f64), scale, scale * scale * scale);
  const Scalar slope = like(u, static_cast<double>(scale));
  const Scalar rest = u * fma(square, s, static_cast<double>(scale - *slope.constant()));
  const Scalar cosine = exact_fma(square, c, 1);
  return {cosine, exact_fma(u, slope, rest)};
}

/// z * i^quarters
Number rotated(const Number& z, Scalar quarters) {
  const Scalar odd = not_equal(quarters & 1, 0);
  const Scalar re = select(odd, -z.im, z.re);
  const Scalar im = select(odd, z.re, z.im);
  const Scalar opposite = not_equal(quarters & 2, 0);
  return {select(opposite, -re, re), select(opposite, -im, im)};
}

/// The I32 nearest to 4 * turns / period. Long periods lose their low bits first, so that nothing overflows; that
/// moves the border between two quarters by under 2^-26 of a turn, which the polynomials allow for.
Scalar nearest_quarter(Scalar turns, int64_t period) {
  const int dropped = std::max(0, static_cast<int>(std::bit_width(static_cast<uint64_t>(period))) - 28);
  const Scalar coarse = convert(shift(Op::Shr, turns, dropped), Kind::I32);
  period >>= dropped;
  if (period % 8 == 0) return apply(Op::UDiv, coarse + (period >> 3), period >> 2);
  return apply(Op::UDiv, coarse * 8 + period, 2 * period);
}

/// turns - quarters * period / 4 as a float, times `per_turn`. It is at most period / 8 either way, so that
/// I32s give it although they wrap on the way.
struct Remainder {
  Scalar value;
  int per_turn = 1;
};

Remainder past_quarter(Scalar turns, int64_t period, Scalar quarters, Kind kind) {
  const int64_t spare = period % 4;
  const Scalar whole = convert(turns, Kind::I32) + quarters * -(period >> 2);
  if (spare == 0) return {convert(whole, kind)};
  if (period <= INT32_MAX) return {convert(whole * 4 + quarters * -spare, kind), 4};
  const Scalar rounded = convert(whole, kind);
  return {fma(convert(quarters, kind), -0.25 * spare, rounded)};
}

/// atan(low / high) for 0 <= low <= high: 0 at 0 / 0, and pi/4 between infinities.
Scalar first_octant(Scalar low, Scalar high) {
  const Scalar down = rescaling(high, high).down;  // Devices divide well only in the middle of the range.
  low = exact(Op::Mul, low, down);
  high = exact(Op::Mul, high, down);
  // Past pi/8, atan(l / h) = pi/4 + atan((l - h) / (l + h)).
  const Scalar upper = less_equal(high * (std::numbers::sqrt2 - 1), low) & less(0, high);
  const Scalar ratio = select(upper, low - high, low) / select(upper, low + high, high);
  const Scalar t = select(equal(low, high), 0, ratio);
  const Scalar square = t * t;
  const Scalar angle = fma(t * square, polynomial(square, by_precision(t, arctangent_f32, arctangent_f64)), t);
  return select(upper, angle + pi / 4, angle);
}

}  // namespace

Number cis(Scalar x) {
  Scalar r = apply(Op::Wrap, x);
  const Whole quarters = nearest_whole(r, 2 / pi);
  for (const double term : by_precision(x, quarter_turn_f32, quarter_turn_f64))
    r = exact_fma(quarters.real, -term, r);
  return rotated(small_cis(r, 1), quarters.integer);
}

Number root_of_unity(Scalar turns, int64_t period, Kind kind) {
  ensure(period >= 1 && period <= int64_t{1} << 33, "a root of unity's period is out of range");
  const Scalar quarters = nearest_quarter(turns, period);
  const Remainder past = past_quarter(turns, period, quarters, kind);
  int exponent = 0;
  const DoubleDouble step = precise_pi * 2 / (period * past.per_turn);
  std::frexp(static_cast<double>(step), &exponent);
  const DoubleDouble scale = step * std::ldexp(1.0, -exponent);
  const Number root = conj(rotated(small_cis(past.value * std::ldexp(1.0, exponent), scale), quarters));
  return {turns.builder->finite(root.re), turns.builder->finite(root.im)};
}

Scalar sinc(Scalar x) {
  // Both reductions are exact, so the zeros are too.
  const Scalar half_turns = exact_fma(round_to_even(x * 0.5), -2, x);
  const Whole quarters = nearest_whole(half_turns, 2);
  const Scalar rest = exact_fma(quarters.real, -0.5, half_turns);
  const Scalar sine = rotated(small_cis(rest, precise_pi), quarters.integer).im;
  return select(less(abs(x), 0x1p-30), 1, sine / (x * pi));
}

Scalar atan2(Scalar y, Scalar x) {
  const Scalar across = abs(x);
  const Scalar up = abs(y);
  const Scalar steep = less(across, up);
  const Scalar low = select(steep, across, up);
  const Scalar octant = first_octant(low, select(steep, up, across));
  const Scalar quadrant = select(steep, pi / 2 - octant, octant);
  return with_sign(select(sign_bit(x), pi - quadrant, quadrant), y);
}

}  // namespace faltung
