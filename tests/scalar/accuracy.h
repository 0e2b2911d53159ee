// Sample arguments, and errors against long double.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <random>

#include "harness.h"
#include "passes/lower/pointwise.h"

namespace faltung::testing {

using Exact = long double;

template <class T>
using Range = std::numeric_limits<T>;

template <class Out, class In>
std::vector<Out> evaluate(Function function, const std::vector<std::vector<In>>& columns) {
  return map<Out>([&](auto operands) { return lower_function(function, type_for<Out>(), operands); }, columns);
}

/// In units of the last place of `expected`, or of `floor` if that is greater. A NaN or an infinity must be
/// matched.
template <class T>
double ulps(T got, Exact expected, Exact floor = 0) {
  const auto rounded = static_cast<T>(expected);
  if (std::isnan(rounded)) return std::isnan(got) ? 0 : INFINITY;
  if (std::isinf(rounded) || !std::isfinite(got)) return got == rounded ? 0 : INFINITY;
  const Exact size = std::max({std::abs(expected), floor, Exact{Range<T>::min()}});
  return static_cast<double>(std::abs(got - expected) / std::ldexp(Exact{Range<T>::epsilon()}, std::ilogb(size)));
}

/// Checks the greatest of `error(row)`, and shows the arguments that gave it.
template <class T, class Measure>
void check_worst(const std::vector<std::vector<T>>& columns, double bound, const Measure& error) {
  size_t row = 0;
  double worst = 0;
  for (size_t i = 0; i < columns[0].size(); ++i) {
    const double measured = error(i);
    if (measured <= worst || std::isnan(worst)) continue;
    worst = measured;
    row = i;
  }
  INFO("at ", columns.front()[row], ", ", columns.back()[row]);
  CHECK(worst <= bound);
}

template <class T>
std::vector<T> edge_values() {
  std::vector<T> values{Range<T>::quiet_NaN()};
  for (const T x : {T(0), T(0.5), T(1), T(1.5), T(2), T(3), T(0.1), T(10), T(1000), T(1e-20), T(1e20),
                    1 + Range<T>::epsilon(), 1 - Range<T>::epsilon() / 2, Range<T>::denorm_min(), Range<T>::min(),
                    Range<T>::max(), Range<T>::infinity()}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

/// Seeded arguments.
template <class T>
class Samples {
 public:
  static constexpr int count = 10000;

  explicit Samples(std::vector<T> first = {}, unsigned seed = 1) : values_(std::move(first)), random_(seed) {}

  Samples& between(double low, double high) {
    for (int i = 0; i < count; ++i) values_.push_back(static_cast<T>(uniform(low, high)));
    return *this;
  }

  /// Magnitudes from 2^low to 2^high, evenly by exponent, with either sign.
  Samples& magnitudes(double low = Range<T>::min_exponent - Range<T>::digits,
                      double high = Range<T>::max_exponent) {
    for (int i = 0; i < count; ++i) {
      values_.push_back(static_cast<T>((random_() % 2 == 0 ? 1 : -1) * std::exp2(uniform(low, high))));
    }
    return *this;
  }

  const std::vector<T>& values() const { return values_; }

 private:
  Exact uniform(Exact low, Exact high) {
    return low + (high - low) * std::ldexp(static_cast<Exact>(random_()), -64);
  }

  std::vector<T> values_;
  std::mt19937_64 random_;
};

}  // namespace faltung::testing
