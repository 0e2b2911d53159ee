// The host's arithmetic beyond a double.
#include "base/double_double.h"

#include <doctest/doctest.h>

#include <random>

#include "base/arithmetic.h"

namespace faltung {
namespace {

TEST_CASE("a DoubleDouble holds every 64-bit integer, and adds, multiplies and compares them exactly") {
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto a = static_cast<int64_t>(random()) >> (i % 63 + 1), b = static_cast<int64_t>(random()) >> 33;
    CHECK(static_cast<int64_t>(DoubleDouble(a) + b) == a + b);
    CHECK(static_cast<int64_t>(DoubleDouble(b) * (b + 1)) == b * (b + 1));
    CHECK(DoubleDouble(a) < DoubleDouble(a + 1));
    CHECK(rint(DoubleDouble(a) * 7 / 7) == a);
  }
  CHECK(static_cast<uint64_t>(DoubleDouble(UINT64_MAX)) == UINT64_MAX);
  CHECK(static_cast<int64_t>(DoubleDouble(INT64_MIN)) == INT64_MIN);
  CHECK(DoubleDouble(INT64_MAX) < 0x1p63);
  CHECK(rint(DoubleDouble(2.5)) == 2);
  CHECK(rint(DoubleDouble(2.5) + 1e-20) == 3);
  CHECK(isinf(DoubleDouble(1e300) * 1e300 + 1));
  CHECK(static_cast<double>(DoubleDouble(1.5e308) * 1 / 1) == 1.5e308);
  CHECK(std::signbit(static_cast<double>(DoubleDouble(-0.0) * 1 / 1)));
}

TEST_CASE("roots of unity are the nearest doubles") {
  CHECK(root_of_unity(1, 4) == std::complex(0.0, -1.0));
  CHECK(root_of_unity(1, 8) == std::complex(std::sqrt(0.5), -std::sqrt(0.5)));
  CHECK(root_of_unity(-1, 12) == std::complex(std::sqrt(0.75), 0.5));
  for (int64_t k = 0; k < 1009; ++k) {
    const PreciseComplex z = precise_root_of_unity(k, 1009), twice = precise_root_of_unity(2 * k, 1009);
    CHECK(abs(z.re * z.re + z.im * z.im - 1) < 0x1p-68);
    CHECK(abs(z.re * z.im * 2 - twice.im) < 0x1p-68);
  }
}

}  // namespace
}  // namespace faltung
