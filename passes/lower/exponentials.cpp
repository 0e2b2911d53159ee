// The exponentials and logarithms of elementary.h. The polynomials are our own minimax fits (Remez exchange,
// relative error).
#include <array>
#include <cmath>
#include <numbers>

#include "passes/lower/elementary.h"
#include "passes/lower/formula.h"

namespace faltung {
namespace {

using namespace formula;

// exp r = 1 + r + r^2 E(r) for |r| <= log(2) / 2, to 2^-26 and 2^-55 of exp r - 1.
constexpr std::array exponential_f32{0.499999981, 0.166665427, 0.0416672041, 0.00836664655, 0.00138824869};
constexpr std::array exponential_f64{0.5000000000000006,     0.16666666666666588,    0.0416666666665754,
                                     0.00833333333339041,    0.0013888888932049536,  0.00019841269717612504,
                                     2.4801504652797183e-05, 2.7557408209433194e-06, 2.762629789475553e-07,
                                     2.5053783211567093e-08};

// log((1 + s) / (1 - s)) = 2 s + s^3 L(s^2) for |s| <= 3 - sqrt 8, to 2^-29 and 2^-66. L(0) is held at 2/3.
constexpr std::array logarithm_f32{2.0 / 3, 0.399883699, 0.296243268};
constexpr std::array logarithm_f64{2.0 / 3,
                                   0.4000000000000229,
                                   0.28571428570083723,
                                   0.22222222522881976,
                                   0.1818178409775643,
                                   0.1538677018419567,
                                   0.1325650884128611,
                                   0.13199278965281183};

/// A constant as a sum whose head is short enough to multiply exactly by any exponent of a float.
struct Split {
  double head;
  double tail;
};

Split log_of_two(Scalar x) {
  return is_single(x) ? Split{0x1.62e4p-1, 0x1.7f7d1cp-20} : Split{0x1.62e42fefa4p-1, -0x1.8432a1b0e2634p-43};
}

Split log10_of_two(Scalar x) {
  return is_single(x) ? Split{0x1.344p-2, 0x1.3509f8p-18} : Split{0x1.34413509f8p-2, -0x1.80433b83b532ap-44};
}

/// A number held to more than its kind's precision, as head + tail.
struct Wide {
  Scalar head;
  Scalar tail;
};

/// Adds a term no greater than the head to it, and the rounding error to the tail.
Wide add_smaller(const Wide& a, Scalar term) {
  const Scalar head = exact(Op::Add, a.head, term);
  const Scalar lost = exact(Op::Sub, term, exact(Op::Sub, head, a.head));
  return {head, exact(Op::Add, a.tail, lost)};
}

/// 2^exponent (1 + fraction)
struct Binary {
  Whole exponent;
  Scalar fraction;
};

/// exp x, where `rounded` is x to working precision.
Binary binary_exp(const Wide& x, Scalar rounded) {
  const Whole n = nearest_whole(rounded, std::numbers::log2e);
  const Split ln2 = log_of_two(rounded);
  const Scalar r = exact(Op::Add, exact_fma(n.real, -ln2.tail, exact_fma(n.real, -ln2.head, x.head)), x.tail);
  const Scalar square = r * r;
  return {n, exact_fma(square, polynomial(r, by_precision(r, exponential_f32, exponential_f64)), r)};
}

Binary binary_exp(Scalar x) { return binary_exp({x, like(x, 0)}, x); }

/// Two steps reach both the subnormals and infinity with factors that are normal numbers.
Scalar value_of(const Binary& x) {
  const Kind kind = x.fraction.kind();
  const Scalar half = shift(Op::Sar, x.exponent.integer, 1);
  const Scalar first = power_of_two(half, kind);
  const Scalar second = power_of_two(x.exponent.integer - half, kind);
  return exact(Op::Mul, exact_fma(x.fraction, first, first), second);
}

/// Beyond it, exp is 0 or infinite.
double exp_limit(Scalar x) { return is_single(x) ? 105 : 746; }

/// A positive, finite x with 1 + fraction between sqrt(1/2) and sqrt 2.
Binary decomposed(Scalar x) {
  const Kind kind = x.kind();
  const Scalar subnormal = less(x, std::ldexp(1.0, 1 - exponent_bias(kind)));
  x = select(subnormal, x * std::ldexp(1.0, digits(x)), x);
  const Scalar word = top_word(x);
  const Scalar n = shift(Op::Sar, word - top_word(like(x, std::sqrt(0.5))), fraction_bits(kind));
  const Scalar fraction = exact(Op::Sub, with_top_word(x, word + n * -(1 << fraction_bits(kind))), 1);
  const Scalar exponent = select(subnormal, n - digits(x), n);
  return {{convert(exponent, kind), exponent}, fraction};
}

/// log(1 + f). With s = f / (2 + f), 2 s = f - s f, so the division's error reaches only the smaller term.
Scalar log_one_plus(Scalar f) {
  const Scalar s = f / (f + 2);
  const Scalar square = s * s;
  return exact_fma(s, fma(square, polynomial(square, by_precision(f, logarithm_f32, logarithm_f64)), -f), f);
}

/// A logarithm that is `regular` where x is positive and finite.
Scalar with_log_limits(Scalar x, Scalar regular) {
  const Scalar not_positive = select(equal(x, 0), like(x, -infinity), not_a_number);
  return select(less(0, x), select(less(x, infinity), regular, x), not_positive);
}

/// The logarithm to the base whose logarithms of 2 and e are given.
Scalar logarithm(Scalar x, Split of_two, double of_e) {
  const Binary parts = decomposed(x);
  const Scalar n = parts.exponent.real;
  const Scalar natural = log_one_plus(parts.fraction);
  const Scalar small = fma(natural, of_e, n.builder->finite(n) * of_two.tail);
  return with_log_limits(x, exact_fma(n, of_two.head, small));
}

/// f / (2 + f) with a head of `bits` bits. The remainder of the head is exact, and gives the tail.
Wide wide_ratio(Scalar f, int bits) {
  const Scalar inverse = 1 / (f + 2);
  const Scalar head = leading_bits(f * inverse, bits);
  const Scalar f_head = leading_bits(f, digits(f) - bits);
  const Scalar most = exact_fma(-head, f_head, exact_fma(head, -2, f));
  return {head, exact_fma(-head, exact(Op::Sub, f, f_head), most) * inverse};
}

/// log(1 + f) with the extra bits that a power needs, whose logarithm may be 88 in F32 and 709 in F64.
Wide wide_log_one_plus(Scalar f) {
  const auto [head, tail] = wide_ratio(f, is_single(f) ? 12 : 13);
  const Scalar s = exact(Op::Add, head, tail);
  const Scalar square = s * s;
  const Scalar cube = s * square;
  if (is_single(f)) return {head * 2, fma(cube, polynomial(square, logarithm_f32), tail * 2)};

  // F64 needs the cubic term wide too. Four factors of 13 bits multiply exactly.
  constexpr Split two_thirds{0x1.555p-1, 0x1.5555555555555p-15};
  const Scalar head_cube = exact(Op::Mul, exact(Op::Mul, head, head), head);
  const Scalar tail_cube = tail * fma(head, s + head, square);
  const Scalar higher = fma(square * cube, polynomial(square, Coefficients(logarithm_f64).subspan(1)), tail * 2);
  const Scalar rest = fma(tail_cube, 2.0 / 3, fma(head_cube, two_thirds.tail, higher));
  return add_smaller({head * 2, rest}, exact(Op::Mul, head_cube, two_thirds.head));
}

Wide wide_log(Scalar x) {
  const Binary parts = decomposed(x);
  const Wide small = wide_log_one_plus(parts.fraction);
  const Split ln2 = log_of_two(x);
  const Scalar n = parts.exponent.real;
  const Scalar head = exact(Op::Mul, n, ln2.head);
  return add_smaller({head, fma(n, ln2.tail, small.tail)}, small.head);
}

/// exp(y log x) for x >= 0, or NaN where y log x is.
Scalar power_of_magnitude(Scalar x, Scalar y) {
  const Wide log_x = wide_log(x);
  const Scalar rounded_log = exact(Op::Add, log_x.head, log_x.tail);
  const Scalar log_head = leading_bits(rounded_log, digits(x) / 2);
  const Scalar log_tail = exact(Op::Add, exact(Op::Sub, log_x.head, log_head), log_x.tail);
  const Scalar y_head = leading_bits(y, digits(x) / 2);
  const Scalar small = y * log_tail;
  const Wide product{exact(Op::Mul, y_head, log_head), fma(exact(Op::Sub, y, y_head), log_head, small)};

  const Scalar rounded = y * select(equal(x, 0), -infinity, select(less(x, infinity), rounded_log, x));
  const Scalar beyond = select(less(rounded, 0), 0, rounded * infinity);
  const Scalar regular = value_of(binary_exp(product, rounded));
  return select(less(abs(rounded), exp_limit(x)), regular, beyond);
}

Scalar is_whole(Scalar x) { return equal(apply(Op::Floor, x), x); }

}  // namespace

Scalar exp(Scalar x) {
  const Scalar regular = value_of(binary_exp(min(max(x, -exp_limit(x)), exp_limit(x))));
  return select(is_nan(x), x, regular);
}

Scalar tanh(Scalar x) {
  // tanh |x| = m / (m + 2) with m = exp(2 |x|) - 1, which loses nothing near 0. At 20 it has rounded to 1.
  const Binary e = binary_exp(min(abs(x), 20) * 2);
  const Scalar scale = power_of_two(e.exponent.integer, x.kind());
  const Scalar m = exact_fma(e.fraction, scale, exact(Op::Sub, scale, 1));
  const Scalar inverse = 1 / (m + 2);
  const Scalar near_one = fma(inverse, -2, 1);
  const Scalar regular = with_sign(select(less(m, 2), m * inverse, near_one), x);
  return select(is_nan(x), x, regular);
}

Scalar log(Scalar x) { return logarithm(x, log_of_two(x), 1); }
Scalar log2(Scalar x) { return logarithm(x, {1, 0}, std::numbers::log2e); }
Scalar log10(Scalar x) { return logarithm(x, log10_of_two(x), std::numbers::log10e); }

Scalar pow(Scalar x, Scalar y) {
  if (y.is(1)) return x;
  if (y.is(2)) return x * x;
  if (y.is(-1)) return 1 / x;
  if (y.is(0.5)) return select(equal(x, -infinity), infinity, abs(sqrt(x)));

  const Scalar base = abs(x);
  const Scalar regular = power_of_magnitude(base, y);
  const Scalar magnitude = select(equal(base, 1) | equal(y, 0), 1, regular);
  const Scalar whole = is_whole(y);
  const Scalar negative = sign_bit(x) & whole & !is_whole(y * 0.5);
  const Scalar undefined = less(x, 0) & less(base, infinity) & !whole;
  return select(undefined, not_a_number, select(negative, -magnitude, magnitude));
}

}  // namespace faltung
