// A real number of about 106 bits, for the few places on the host where a double has too few. `long double` is
// only a double on some systems.
#pragma once

#include <cmath>
#include <compare>
#include <concepts>
#include <cstdint>

namespace faltung {

/// The unevaluated sum of the nearest double and the rest. It holds every 64-bit integer exactly.
class DoubleDouble {
 public:
  constexpr DoubleDouble(double high = 0, double low = 0) : high_(high), low_(low) {}

  template <std::integral Integer>
  DoubleDouble(Integer whole) {
    const auto last_word = static_cast<uint32_t>(static_cast<uint64_t>(whole));
    const double leading = sizeof whole > 4 ? static_cast<double>(whole - static_cast<Integer>(last_word)) : 0;
    *this = sum(leading, sizeof whole > 4 ? last_word : static_cast<double>(whole));
  }

  explicit operator double() const { return high_; }

  /// Of a whole number that the type can hold.
  template <std::integral Integer>
  explicit operator Integer() const {
    const double words = std::trunc(high_ * 0x1p-32), rest = high_ - words * 0x1p32 + low_;
    const auto bits = [](double part) { return static_cast<uint64_t>(static_cast<int64_t>(part)); };
    return static_cast<Integer>((bits(words) << 32U) + bits(rest));
  }

  friend std::partial_ordering operator<=>(const DoubleDouble&, const DoubleDouble&) = default;

  friend DoubleDouble operator-(DoubleDouble a) { return {-a.high_, -a.low_}; }
  friend DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }

  friend DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
    const DoubleDouble highs = sum(a.high_, b.high_), lows = sum(a.low_, b.low_);
    return highs.plus_little(lows.high_).plus_little(lows.low_);
  }

  friend DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
    return product(a.high_, b.high_).plus_little(a.high_ * b.low_ + a.low_ * b.high_);
  }

  friend DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
    const DoubleDouble first = a.high_ / b.high_;
    return first.plus_little((a - b * first).high_ / b.high_);
  }

  DoubleDouble& operator+=(DoubleDouble other) { return *this = *this + other; }
  DoubleDouble& operator*=(DoubleDouble other) { return *this = *this * other; }

  friend bool isnan(DoubleDouble a) { return std::isnan(a.high_); }
  friend bool isinf(DoubleDouble a) { return std::isinf(a.high_); }
  friend DoubleDouble abs(DoubleDouble a) { return a.high_ < 0 ? -a : a; }

  /// The nearest whole number, and the even one at a tie.
  friend DoubleDouble rint(DoubleDouble a) {
    const double whole = std::rint(a.high_), rest = a.high_ - whole;
    if (rest == 0) return sum(whole, std::rint(a.low_));
    return std::abs(rest) == 0.5 && rest * a.low_ > 0 ? whole + 2 * rest : whole;
  }

 private:
  /// What is not finite has no rest.
  static DoubleDouble pair(double high, double low) { return {high, std::isfinite(low) ? low : 0}; }

  DoubleDouble plus_little(double little) const {
    const double rest = low_ + little;
    return std::isfinite(rest) && rest != 0 ? sum(high_, rest) : high_;
  }

  /// Exact, by Knuth's method.
  static DoubleDouble sum(double a, double b) {
    const double total = a + b, of_b = total - a;
    return pair(total, (a - (total - of_b)) + (b - of_b));
  }

  /// Exact. Dekker's halves serve where there is no quick fma, and so none for a compiler to spoil them with.
  static DoubleDouble product(double a, double b) {
    const double total = a * b;
#if defined(FP_FAST_FMA) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    return pair(total, std::fma(a, b, -total));
#else
    const auto upper = [](double x) { return x * (0x1p27 + 1) - (x * (0x1p27 + 1) - x); };
    const double a1 = upper(a), b1 = upper(b), a2 = a - a1, b2 = b - b1;
    return pair(total, a1 * b1 - total + a1 * b2 + a2 * b1 + a2 * b2);
#endif
  }

  double high_, low_;
};

constexpr DoubleDouble precise_pi{0x1.921fb54442d18p1, 0x1.1a62633145c07p-53};

struct PreciseComplex {
  DoubleDouble re, im;
};

/// exp(-2 pi i turns / period), to about 70 bits. The symmetries of the circle hold to the last of them.
PreciseComplex precise_root_of_unity(int64_t turns, int64_t period);

}  // namespace faltung
