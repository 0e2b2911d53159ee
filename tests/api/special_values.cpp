// What drivers are tempted to get wrong. scripts/test-drivers runs these on others than the system's.
#include <fmt/core.h>

#include <limits>

#include "tests/api/support.h"

namespace faltung {
namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float inf = std::numeric_limits<float>::infinity();

struct Formulas : Validated {
  Floats of(const std::string& formula, const Floats& x, size_t results = 0) const {
    Floats y(results > 0 ? results : x.size());
    const Pipeline pipeline("input x: f32[N]\noutput y: f32 = " + formula);
    pipeline.run(device, {{"x", x}, {"y", y}});
    return y;
  }

  void check(const std::string& formula, const Floats& x, const Floats& expected) const {
    const Floats y = of(formula, x, expected.size());
    for (size_t i = 0; i < y.size(); ++i) {
      const bool same = y[i] == expected[i] && std::signbit(y[i]) == std::signbit(expected[i]);
      CHECK_MESSAGE((std::isnan(expected[i]) ? std::isnan(y[i]) : same), formula, " gives ", y[i], " at ", i);
    }
  }
};

}  // namespace

TEST_SUITE("drivers") {
  TEST_CASE_FIXTURE(Formulas, "NaNs, infinities and signed zeros are kept") {
    check("x * (x > 0)", {nan, -inf, -2, 3, inf}, {nan, nan, -0.0F, 3, inf});
    check("x - x", {nan, inf, 2}, {nan, nan, 0});
    check("1 / x", {0, -0.0F, -inf}, {inf, -inf, -0.0F});
    check("(x != 1) + 2 * isnan(x)", {nan, 1, inf}, {3, 0, 1});
  }

  TEST_CASE_FIXTURE(Formulas, "a NaN passes through the extremes, as in NumPy") {
    check("clip(x, 0, 1)", {2, nan, -3}, {1, nan, 0});
    check("minimum(0, x)", {2, nan, -3}, {0, nan, -3});
    check("maximum(x, flip(x))", {2, 5, nan, 1, 0, 7}, {7, 5, nan, nan, 5, 7});
    check("x * maximum(1, inf - inf)", {2}, {nan});
    for (const size_t length : {3, 700, 100'000}) {  // In a thread, in a team, and in several kernels.
      Floats x = noise(length, 1);
      x[0] = inf;
      const size_t middle = length / 2;
      x[middle] = x[length - 1] = nan;
      check("stack([max(x), min(x), argmax(x)])", x, {nan, nan, static_cast<float>(middle)});
    }
  }

  TEST_CASE_FIXTURE(Formulas, "a convolution by transforms keeps what is not finite local") {
    // The short signal is guarded in its own kernels, and the long one by a standby.
    for (const int length : {3000, 5'000'000}) {
      Floats x = noise(length, 1);
      const auto filtered = [&](const std::string& method) {
        return of("convolve(x, cos(arange(50)) / 9, 'same', method='" + method + "')", x);
      };
      const Floats clean = filtered("fft");
      CHECK(close(clean, filtered("direct")));
      x[9] = inf, x[length / 2] = nan, x[length / 2 + 51] = -inf;
      const Floats found = filtered("fft");
      const auto reached = [&](int i) {
        return i <= 34 || (i >= length / 2 - 24 && i <= length / 2 + 76 && i != length / 2 + 26);
      };
      int wrong = 0;
      for (int i = 0; i < length; ++i)
        wrong += !(reached(i) ? std::isnan(found[i]) : std::abs(found[i] - clean[i]) < 1e-5);
      CHECK(wrong == 0);
    }
  }

  TEST_CASE_FIXTURE(Formulas, "so does one of a picture, real or complex, even beside a half that is all NaNs") {
    // Counted and marked in its own kernels, and counted by a standby.
    for (const auto& [height, width, taps] : {std::array{90, 130, 11}, {400, 500, 201}, {1500, 2000, 9}}) {
      for (const char* factor : {"1", "1j"}) {
        const std::string formula = fmt::format(
            "reshape(abs(convolve(reshape(x, ({}, {})) * {}, ones(({}, {})) / {}, 'same', method='fft')), (N,))",
            height, width, factor, taps, taps - 2, taps * taps);
        INFO(formula);
        Floats x = noise(static_cast<size_t>(height) * width, 2);
        const Floats clean = of(formula, x);
        std::fill(x.begin() + height * 3 / 4 * width, x.end(), nan);
        x[7 * width + 70] = inf;
        const Floats found = of(formula, x);
        int wrong = 0;
        for (int i = 0; i < height * width; ++i) {
          const int row = i / width, column = i % width;
          const bool reached = row >= height * 3 / 4 - taps / 2 ||
                               (std::abs(row - 7) <= taps / 2 && std::abs(column - 70) < taps / 2);
          wrong += !(reached ? std::isnan(found[i]) : std::abs(found[i] - clean[i]) < 1e-5);
        }
        CHECK(wrong == 0);
      }
    }
  }

  TEST_CASE_FIXTURE(Formulas, "a NaN reaches only its own lags of a long correlation") {
    Floats x = noise(20011, 1);
    x[x.size() - 4] = nan;
    const Floats lags = of("correlate(x, cos(arange(N)))[N - 11:N + 10]", x, 21);
    for (int i = 0; i < 21; ++i) CHECK(std::isnan(lags[i]) == (i >= 7));
  }

  TEST_CASE_FIXTURE(Formulas, "a delay that is far out of range does not wrap round") {
    check("arange(3.0)[i32(x)[:, None] + arange(0, 6, 5)][:, 1]", {-3e9F, -9, -8, -4, -2, 0x1p29F, 3e9F},
          {nan, nan, 0, 1, nan, nan, nan});
  }

  TEST_CASE_FIXTURE(Formulas, "elementary functions are right, of huge angles too") {
    Floats x = noise(4000, 1);
    const Floats exponentials = of("exp(20 * x)", x);
    double worst = 0;
    for (size_t i = 0; i < x.size(); ++i)
      worst = std::max(worst, std::abs(exponentials[i] / std::exp(double{20 * x[i]}) - 1));
    for (size_t i = 0; i < x.size(); ++i) x[i] = std::ldexp(x[i], static_cast<int>(i % 127));
    const Floats sines = of("sin(x)", x), cosines = of("real(exp(1j * x))", x);
    for (size_t i = 0; i < x.size(); ++i) {
      for (const double error : {sines[i] - std::sin(double{x[i]}), cosines[i] - std::cos(double{x[i]})})
        worst = std::abs(error) <= worst ? worst : std::isnan(error) ? inf : std::abs(error);
    }
    CHECK(worst < 3e-7);
  }
}

}  // namespace faltung
