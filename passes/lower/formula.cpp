#include "passes/lower/formula.h"

#include <cmath>

namespace faltung::formula {
namespace {

constexpr int64_t sign_mask = 0x80000000;

/// The top word of the float whose exponent field is `biased`.
constexpr int exponent_word(int biased, Kind kind) { return biased << fraction_bits(kind); }

}  // namespace

Scalar polynomial(Scalar x, Coefficients c) {
  Scalar sum = like(x, c.back());
  for (size_t i = c.size() - 1; i-- > 0;) sum = fma(sum, x, c[i]);
  return sum;
}

Scalar top_word(Scalar x) { return apply(is_single(x) ? Op::Bitcast : Op::High, x); }

Scalar with_top_word(Scalar x, Scalar word) {
  return is_single(x) ? apply(Op::Bitcast, word) : apply(Op::Join, apply(Op::Low, x), word);
}

Scalar exponent_field(Scalar x) { return top_word(x) & exponent_word(2 * exponent_bias(x.kind()) + 1, x.kind()); }

Scalar from_top_word(Scalar word, Kind kind) { return with_top_word(word.builder->constant(kind, 0), word); }

Scalar power_of_two(Scalar n, Kind kind) {
  return from_top_word((n + exponent_bias(kind)) * exponent_word(1, kind), kind);
}

Scalar sign_bit(Scalar x) { return less(top_word(x), 0); }

Scalar with_sign(Scalar magnitude, Scalar sign) {
  const Scalar bit = top_word(sign) & sign_mask;
  return with_top_word(magnitude, top_word(magnitude) | bit);
}

Scalar leading_bits(Scalar x, int count) {
  const int64_t mask = -(int64_t{1} << (digits(x) - count));
  const Scalar top = top_word(x) & (is_single(x) ? mask : mask >> 32);
  return is_single(x) ? apply(Op::Bitcast, top) : apply(Op::Join, apply(Op::Low, x) & mask, top);
}

Scalar round_to_even(Scalar x) {
  if (is_single(x)) return apply(Op::Round, x);
  // Lavapipe 22.3 gets its own F64 rounding wrong.
  const Scalar size = abs(x);
  const Scalar rounded = exact(Op::Sub, exact(Op::Add, size, 0x1p52), 0x1p52);
  return select(less(size, 0x1p52), with_sign(rounded, x), x);
}

Whole nearest_whole(Scalar x, double factor) {
  // Around this number floats are one apart, so the sum's last bits count whole numbers.
  const Scalar shifter = like(x, std::ldexp(1.5, digits(x) - 1));
  const Scalar sum = exact_fma(x, factor, shifter);
  const Op last_bits = is_single(x) ? Op::Bitcast : Op::Low;
  const Scalar real = exact(Op::Sub, sum, shifter);
  return {real, apply(last_bits, sum) - apply(last_bits, shifter)};
}

Rescaling rescaling(Scalar a, Scalar b) {
  const Kind kind = a.kind();
  const int twice_bias = 2 * exponent_bias(kind);
  const Scalar first = exponent_field(a);
  const Scalar greater = max(first, exponent_field(b));
  const Scalar field = min(max(greater, exponent_word(1, kind)), exponent_word(twice_bias - 1, kind));
  return {from_top_word(exponent_word(twice_bias, kind) - field, kind), from_top_word(field, kind)};
}

}  // namespace faltung::formula
