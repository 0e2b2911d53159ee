#include "ir/host_fft.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"
#include "base/double_double.h"

namespace faltung {
namespace {

using Complex = std::complex<double>;
using Line = std::vector<Complex>;

constexpr int64_t largest_radix = 31;

/// The schoolbook product. The standard one also mends infinities, at several times the cost.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// exp(-2 pi i k / period), as a product of entries from two short tables in extended precision.
class Roots {
 public:
  explicit Roots(int64_t period) : period_(period), shift_(std::bit_width(static_cast<uint64_t>(period)) / 2) {
    for (int64_t k = 0; k < step(); ++k) fine_.push_back(precise_root_of_unity(k, period));
    for (int64_t k = 0; k < period; k += step()) coarse_.push_back(precise_root_of_unity(k, period));
  }

  Complex operator()(int64_t k) const {
    if (k >= period_) k %= period_;
    const PreciseComplex &a = coarse_[k >> shift_], &b = fine_[k & (step() - 1)];
    return {static_cast<double>(a.re * b.re - a.im * b.im), static_cast<double>(a.re * b.im + a.im * b.re)};
  }

 private:
  int64_t step() const { return int64_t{1} << shift_; }

  int64_t period_;
  int shift_;
  std::vector<PreciseComplex> coarse_, fine_;
};

/// The forward DFT of one length: Stockham passes if its factors are small, else Bluestein's convolution.
class Fourier {
 public:
  explicit Fourier(int64_t n) : n_(n) {
    if (n > 1 && largest_prime_factor(n) > largest_radix) {
      prepare_chirp();
      return;
    }
    const Roots roots(n);
    twiddles_.reserve(n);
    for (int64_t k = 0; k < n; ++k) twiddles_.push_back(roots(k));
    for (; n % 4 == 0; n /= 4) radices_.push_back(4);
    for (const int64_t prime : prime_factors(n)) radices_.push_back(prime);
  }

  void forward(Line& x) {
    if (padded_) return convolve_with_chirp(x);
    scratch_.resize(n_);
    int64_t stride = 1;
    for (const int64_t radix : radices_) {
      pass(x, scratch_, radix, stride);
      x.swap(scratch_);
      stride *= radix;
    }
  }

  /// The inverse is the forward transform read backwards.
  void inverse(Line& x) {
    forward(x);
    std::reverse(x.begin() + 1, x.end());
  }

 private:
  using Points = std::array<Complex, largest_radix>;

  /// Splits each of `stride` interleaved transforms into `radix` shorter ones.
  void pass(const Line& from, Line& to, int64_t radix, int64_t stride) const {
    const int64_t apart = n_ / radix;
    Points in, out;
    for (int64_t first = 0; first < apart; first += stride) {
      for (int64_t lane = 0; lane < stride; ++lane) {
        for (int64_t j = 0; j < radix; ++j) in[j] = from[first + lane + j * apart];
        butterfly(in, out, radix, apart);
        Complex* target = &to[first * radix + lane];
        target[0] = out[0];
        for (int64_t k = 1; k < radix; ++k) target[k * stride] = times(out[k], twiddles_[first * k]);
      }
    }
  }

  void butterfly(const Points& in, Points& out, int64_t radix, int64_t apart) const {
    if (radix == 2) {
      out[0] = in[0] + in[1];
      out[1] = in[0] - in[1];
    } else if (radix == 4) {
      const Complex even = in[0] + in[2], odd = in[1] + in[3], near = in[0] - in[2], far = in[1] - in[3];
      const Complex turned(far.imag(), -far.real());
      out[0] = even + odd;
      out[1] = near + turned;
      out[2] = even - odd;
      out[3] = near - turned;
    } else {
      for (int64_t k = 0; k < radix; ++k) {
        Complex sum = in[0];
        for (int64_t j = 1, turns = k; j < radix; ++j, turns += turns + k < radix ? k : k - radix) {
          sum += times(in[j], twiddles_[turns * apart]);
        }
        out[k] = sum;
      }
    }
  }

  /// jk = (j^2 + k^2 - (k - j)^2) / 2 turns the DFT into a convolution with the chirp exp(i pi j^2 / n).
  void prepare_chirp() {
    const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * n_ - 1)));
    padded_ = std::make_unique<Fourier>(length);
    spectrum_.resize(length);
    const Roots roots(2 * n_);
    for (int64_t j = 0, square = 0; j < n_; square = (square + 2 * j + 1) % (2 * n_), ++j) {
      twiddles_.push_back(roots(square));
      spectrum_[j] = spectrum_[(length - j) % length] = std::conj(twiddles_[j]) / static_cast<double>(length);
    }
    padded_->forward(spectrum_);
  }

  void convolve_with_chirp(Line& x) {
    scratch_.assign(spectrum_.size(), 0);
    for (int64_t j = 0; j < n_; ++j) scratch_[j] = times(x[j], twiddles_[j]);
    padded_->forward(scratch_);
    for (size_t k = 0; k < spectrum_.size(); ++k) scratch_[k] = times(scratch_[k], spectrum_[k]);
    padded_->inverse(scratch_);
    for (int64_t k = 0; k < n_; ++k) x[k] = times(scratch_[k], twiddles_[k]);
  }

  int64_t n_;
  std::vector<int64_t> radices_;
  Line twiddles_, spectrum_, scratch_;
  std::unique_ptr<Fourier> padded_;
};

/// Replaces each line of x along `axis` by what `change` makes of it, cut to `extent` elements.
template <class Change>
HostArray change_lines(const HostArray& x, int axis, int64_t extent, Type type, Change change) {
  HostArray y{type, x.shape};
  y.shape[axis] = extent;
  y.numbers.resize(element_count(y.shape));
  const int64_t n = x.shape[axis], inner = dense_strides(x.shape)[axis], outer = element_count(x.shape) / n / inner;
  Line line;
  for (int64_t o = 0; o < outer; ++o) {
    for (int64_t i = 0; i < inner; ++i) {
      line.resize(n);
      for (int64_t j = 0; j < n; ++j) line[j] = x.numbers[(o * n + j) * inner + i];
      change(line);
      for (int64_t k = 0; k < extent; ++k) {
        y.numbers[(o * extent + k) * inner + i] = is_complex(type) ? line[k] : line[k].real();
      }
    }
  }
  return y;
}

HostArray fourier(const HostArray& x, int axis, bool inverse, int64_t extent) {
  Fourier plan(x.shape[axis]);
  return change_lines(x, axis, extent, complex_of(x.type),
                      [&](Line& line) { inverse ? plan.inverse(line) : plan.forward(line); });
}

HostArray real_inverse(const HostArray& x, int axis, int64_t n) {
  Fourier plan(n);
  return change_lines(x, axis, n, real_of(x.type), [&](Line& line) {
    line.resize(n);
    line[0].imag(0);
    if (n % 2 == 0) line[n / 2].imag(0);
    for (int64_t k = n / 2 + 1; k < n; ++k) line[k] = std::conj(line[n - k]);
    plan.inverse(line);
  });
}

/// y[k] = 2 sum_j x[j] cos or sin of pi (2j + a)(2k + b) / 4m. A term on an axis of symmetry counts half.
struct Trigonometric {
  bool sine;
  int64_t m, a, b;
};

Trigonometric formula_of(Basis basis, int64_t n) {
  switch (basis) {
    case Basis::Cosine1: return {false, n - 1, 0, 0};
    case Basis::Cosine2: return {false, n, 1, 0};
    case Basis::Cosine3: return {false, n, 0, 1};
    case Basis::Cosine4: return {false, n, 1, 1};
    case Basis::Sine1: return {true, n + 1, 2, 2};
    case Basis::Sine2: return {true, n, 1, 2};
    case Basis::Sine3: return {true, n, 2, 1};
    case Basis::Sine4: return {true, n, 1, 1};
    default: throw Bug("not a cosine or sine basis");
  }
}

/// (2j + a)(2k + b) = 4jk + 2jb + a(2k + b): a DFT of length 2m between two twists.
HostArray trigonometric(const HostArray& x, int axis, Basis basis) {
  const int64_t n = x.shape[axis];
  const Trigonometric f = formula_of(basis, n);
  Fourier plan(2 * f.m);
  const Roots roots(8 * f.m);
  return change_lines(x, axis, n, x.type, [&](Line& line) {
    for (int64_t j = 0; j < n; ++j) {
      const bool on_axis = 2 * j + f.a == 0 || 2 * j + f.a == 2 * f.m;
      line[j] = line[j].real() * (on_axis ? 1 : 2) * roots(2 * j * f.b);
    }
    line.resize(2 * f.m);
    plan.forward(line);
    for (int64_t k = 0; k < n; ++k) {
      const Complex sum = times(line[k], roots(f.a * (2 * k + f.b)));
      line[k] = f.sine ? -sum.imag() : sum.real();
    }
  });
}

/// Each line, as a flattened plane of `rows` rows, transposed.
HostArray transposed(const HostArray& x, int axis, int64_t rows) {
  const int64_t size = x.shape[axis];
  return change_lines(x, axis, size, x.type, [&](Line& line) {
    const Line before = line;
    for (int64_t k = 0; k < size; ++k) line[k] = before[k % rows * (size / rows) + k / rows];
  });
}

HostArray plane(HostArray x, const op::Transform& transform, int64_t extent) {
  const auto [basis, axis, rows, turned, pruning] = transform;
  const bool inverse = basis == Basis::Inverse || basis == Basis::RealInverse;
  Shape flat = x.shape;
  if (basis == Basis::RealInverse) x = transposed(x, axis, flat[axis] / rows);
  x.shape[axis] /= rows;
  x.shape.insert(x.shape.begin() + axis, rows);
  x = fourier(x, axis, inverse, rows);
  x = basis == Basis::RealInverse ? real_inverse(x, axis + 1, extent / rows)
                                  : fourier(x, axis + 1, inverse, extent / rows);
  flat[axis] = extent;
  x.shape = flat;
  return basis == Basis::RealInverse ? x : transposed(x, axis, rows);
}

}  // namespace

HostArray host_transform(const HostArray& x, const op::Transform& transform, int64_t extent) {
  const auto [basis, axis, rows, turned, pruning] = transform;
  if (rows > 1) return plane(x, transform, extent);
  switch (basis) {
    case Basis::Forward:
    case Basis::RealForward: return fourier(x, axis, false, extent);
    case Basis::Inverse: return fourier(x, axis, true, extent);
    case Basis::RealInverse: return real_inverse(x, axis, extent);
    default: return trigonometric(x, axis, basis);
  }
}

}  // namespace faltung
