#include "base/arithmetic.h"

#include <algorithm>

#include "base/double_double.h"

namespace faltung {

std::vector<int64_t> prime_factors(int64_t n) {
  std::vector<int64_t> factors;
  for (int64_t p = 2; p * p <= n; ++p) {
    for (; n % p == 0; n /= p) factors.push_back(p);
  }
  if (n > 1) factors.push_back(n);
  return factors;
}

int64_t largest_prime_factor(int64_t n) {
  for (int64_t p = 2; p * p <= n; ++p) {
    while (n % p == 0 && n > p) n /= p;
  }
  return n;
}

std::vector<int64_t> divisors(int64_t n) {
  std::vector<int64_t> found;
  for (int64_t d = 1; d * d <= n; ++d) {
    if (n % d != 0) continue;
    found.push_back(d);
    if (d * d != n) found.push_back(n / d);
  }
  std::ranges::sort(found);
  return found;
}

std::vector<int64_t> smooth_numbers(int64_t low, int64_t high, int64_t prime) {
  std::vector<int64_t> numbers{1};
  for (const int64_t p : {2, 3, 5, 7, 11, 13}) {
    for (size_t i = 0; p <= prime && i < numbers.size(); ++i) {
      if (numbers[i] <= high / p) numbers.push_back(numbers[i] * p);
    }
  }
  std::erase_if(numbers, [=](int64_t n) { return n < low || n > high; });
  std::ranges::sort(numbers);
  return numbers;
}

std::complex<double> root_of_unity(int64_t turns, int64_t period) {
  const auto [re, im] = precise_root_of_unity(turns, period);
  return {static_cast<double>(re), static_cast<double>(im)};
}

}  // namespace faltung
