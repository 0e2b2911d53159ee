// The fast forms of a formula let a NaN or an infinity reach the results that the formula would, and no others.
#include <limits>

#include "tests/api/support.h"

namespace faltung {
namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float inf = std::numeric_limits<float>::infinity();

struct FastForms : Validated {
  Floats run(const std::string& text, const Floats& x, const Floats& h, size_t results) const {
    Floats y(results);
    Pipeline("input x: f32[N]\ninput h: f32[K]\n" + text).run(device, {{"x", x}, {"h", h}, {"y", y}});
    return y;
  }
};

bool same(float got, double wanted) {
  return std::isnan(wanted) ? std::isnan(got) : got == wanted || std::abs(got - wanted) < 1e-5;
}

}  // namespace

TEST_CASE_FIXTURE(FastForms, "a change of rate has the NaNs and infinities of its textbook sum") {
  constexpr int up = 5, down = 3, n = 60, taps = 23;
  for (const auto& [sample, tap] : {std::pair{nan, 1.0F}, {inf, 1.0F}, {1.0F, nan}, {1.0F, inf}}) {
    Floats x = noise(n, 1), h = noise(taps, 2);
    x[0] = x[31] = sample;
    h[7] = tap;
    const Floats y =
        run("output y = convolve(zeros(5 * N).at[::5].set(x), h)[::3]", x, h, (n * up + taps + 1) / down);
    for (int i = 0; i < std::ssize(y); ++i) {
      double sum = 0;
      for (int t = 0, at = i * down; t < taps; ++t, --at)
        sum += double{h[t]} * (at >= 0 && at < n * up && at % up == 0 ? x[at / up] : 0);
      CHECK_MESSAGE(same(y[i], sum), y[i], " is not ", sum, " at ", i);
    }
  }
}

TEST_CASE_FIXTURE(FastForms, "the zeros of a banded matrix still pass on a NaN") {
  constexpr int n = 400, rows = 20, lines = 4;
  Floats x = noise(lines * n, 1);
  x[n + 41] = nan;
  x[2 * n + 41] = inf;
  x[3 * n + 41] = inf;
  x[3 * n + 390] = nan;
  const Floats y =
      run("bank = maximum(1 - abs(arange(400)[:, None] - 20 * arange(20)) / 4, 0)\noutput y = reshape(x, (4, 400)) "
          "@ bank * h",
          x, {1}, lines * rows);
  for (int i = 0; i < lines * rows; ++i) {
    double sum = 0;
    for (int k = 0; k < n; ++k) sum += x[i / rows * n + k] * std::max(1 - std::abs(k - 20 * (i % rows)) / 4.0, 0.0);
    CHECK_MESSAGE(same(y[i], sum), y[i], " is not ", sum, " at ", i);
  }
}

TEST_CASE_FIXTURE(FastForms, "a NaN in a matrix product reaches its own row alone") {
  constexpr int rows = 150, terms = 77, columns = 130;
  Floats a(rows * terms, 1), b(terms * columns, 1);
  a[3 * terms] = a[rows * terms - 1] = nan;
  b[5] = inf;
  const Floats y = run("output y = reshape(x, (150, 77)) @ reshape(h, (77, 130))", a, b, rows * columns);
  int wrong = 0;
  for (int i = 0; i < rows * columns; ++i)
    wrong += same(y[i], i / columns == 3 || i / columns == rows - 1 ? nan : i % columns == 5 ? inf : terms) ? 0 : 1;
  CHECK(wrong == 0);
}

}  // namespace faltung
