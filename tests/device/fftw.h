// FFTW, in double or long double, on one line at a time.
#pragma once

#include <fftw3.h>

#include <complex>
#include <mutex>
#include <vector>

namespace faltung::verification {

template <class Real>
struct FftwApi;

template <>
struct FftwApi<double> {
  using Complex = fftw_complex;
  using Plan = fftw_plan;
  static constexpr auto plan_fourier = fftw_plan_dft_1d;
  static constexpr auto plan_real = fftw_plan_r2r_1d;
  static constexpr auto execute = fftw_execute;
  static constexpr auto destroy = fftw_destroy_plan;
};

template <>
struct FftwApi<long double> {
  using Complex = fftwl_complex;
  using Plan = fftwl_plan;
  static constexpr auto plan_fourier = fftwl_plan_dft_1d;
  static constexpr auto plan_real = fftwl_plan_r2r_1d;
  static constexpr auto execute = fftwl_execute;
  static constexpr auto destroy = fftwl_destroy_plan;
};

/// The unnormalised forward DFT, or a cosine or sine transform of the real parts.
template <class Real>
class Fftw {
 public:
  using Line = std::vector<std::complex<Real>>;

  explicit Fftw(int n) : line_(n) {
    const std::scoped_lock lock(planner_);
    auto* data = reinterpret_cast<typename Api::Complex*>(line_.data());
    plan_ = Api::plan_fourier(n, data, data, FFTW_FORWARD, FFTW_ESTIMATE);
  }
  Fftw(int n, fftw_r2r_kind kind) : line_(n), reals_(n) {
    const std::scoped_lock lock(planner_);
    plan_ = Api::plan_real(n, reals_.data(), reals_.data(), kind, FFTW_ESTIMATE);
  }
  Fftw(const Fftw&) = delete;
  Fftw& operator=(const Fftw&) = delete;
  ~Fftw() {
    const std::scoped_lock lock(planner_);
    Api::destroy(plan_);
  }

  /// Pads a short line with zeros.
  Line forward(const Line& x) {
    std::fill(std::copy(x.begin(), x.end(), line_.begin()), line_.end(), 0);
    for (size_t i = 0; i < reals_.size(); ++i) reals_[i] = line_[i].real();
    Api::execute(plan_);
    std::copy(reals_.begin(), reals_.end(), line_.begin());
    return line_;
  }

  /// The inverse DFT, normalised.
  Line inverse(Line x) {
    for (auto& z : x) z = std::conj(z);
    x = forward(x);
    for (auto& z : x) z = std::conj(z) / static_cast<Real>(x.size());
    return x;
  }

 private:
  using Api = FftwApi<Real>;
  static inline std::mutex planner_;  ///< The planner of each precision is for one thread at a time.

  Line line_;
  std::vector<Real> reals_;
  typename Api::Plan plan_;
};

}  // namespace faltung::verification
