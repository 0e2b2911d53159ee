// Small facts about whole numbers.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace faltung {

/// These take a positive divisor.
constexpr int64_t floor_div(int64_t a, int64_t d) { return a / d - (a % d < 0 ? 1 : 0); }
constexpr int64_t floor_mod(int64_t a, int64_t d) { return a - floor_div(a, d) * d; }
constexpr int64_t ceil_div(int64_t a, int64_t d) { return -floor_div(-a, d); }
constexpr int64_t round_up(int64_t a, int64_t d) { return ceil_div(a, d) * d; }

/// Whether a double holds it exactly, as far as its size tells.
constexpr bool fits_double(int64_t n) { return -(int64_t{1} << 53) <= n && n <= int64_t{1} << 53; }

constexpr size_t hash_combine(size_t seed, size_t value) {
  return (seed ^ (value + 0x9e3779b97f4a7c15ULL + (seed >> 29U))) * 0xbf58476d1ce4e5b9ULL;
}

/// Ascending, with repeats. Empty for 1.
std::vector<int64_t> prime_factors(int64_t n);
int64_t largest_prime_factor(int64_t n);
/// Ascending, from 1 to n.
std::vector<int64_t> divisors(int64_t n);
/// The numbers from `low` to `high` with no prime factor over `prime` (at most 13), ascending.
std::vector<int64_t> smooth_numbers(int64_t low, int64_t high, int64_t prime);

/// exp(-2 pi i turns / period), rounded once, and exact on the axes.
std::complex<double> root_of_unity(int64_t turns, int64_t period);
/// The same to 1e-14, which is enough for f32.
std::complex<double> quick_root_of_unity(int64_t turns, int64_t period);

}  // namespace faltung
