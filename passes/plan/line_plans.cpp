#include "passes/plan/line_plans.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"
#include "passes/costs.h"

namespace faltung {
namespace {

using enum LinePlan::Method;

constexpr int64_t longest_rader = 1 << 22;  // Its permutations are tables.
constexpr LinePlan impossible{.seconds = INFINITY};

bool is_along(const Sketch& x) { return x.channels > 0 || (x.in.way == Way::Along && x.out.way == Way::Along); }
bool has_butterflies(int64_t n, Type type) { return largest_prime_factor(n) <= largest_radix(type); }
/// The positions that one kernel needs for a line.
int64_t room_for(int64_t n, Type type) { return has_butterflies(n, type) ? n : 2 * n - 2; }
void keep_quicker(LinePlan& best, const LinePlan& other) { best = other.seconds < best.seconds ? other : best; }

bool fits_whole(const Sketch& x, const Options& options) {
  // Columns have to be a sector abreast beside their mirrored copies.
  if (!is_along(x) && x.mirrors && !options.savings.no_staging &&
      2 * x.length > longest_line(x.type, false, options))
    return false;
  const bool stretches = is_along(x) && x.channels == 0 && !x.mirrors && has_small_radices(x.length);
  return has_butterflies(x.length, x.type) && x.length <= (stretches ? longest_single_line(x.type, options)
                                                                     : longest_line(x.type, is_along(x), options));
}

/// The factors that leave the fewest passes: of each size, the one that leaves them the most alike.
std::vector<int64_t> first_factors(int64_t n, Type type, const Options& options) {
  const int64_t longest = longest_line(type, false, options);
  const auto score = [&](int64_t n1) {
    const int rest = pass_count(room_for(n / n1, type), type, false, options);
    const double other = std::pow(static_cast<double>(room_for(n / n1, type)), 1.0 / rest);
    return std::pair(rest, std::max(static_cast<double>(room_for(n1, type)), other));
  };
  std::vector<int64_t> all = divisors(n), chosen;
  std::erase_if(all, [&](int64_t n1) { return n1 == 1 || n1 == n || room_for(n1, type) > longest; });
  if (room_for(largest_prime_factor(n), type) > longest) return {};
  std::ranges::stable_sort(all, {}, score);
  const auto size_of = [](int64_t n1) { return std::bit_width(static_cast<uint64_t>(n1)); };
  for (const int64_t n1 : all) {
    const auto [passes, longer] = score(n1);
    if (passes > score(all[0]).first || longer > 4 * score(all[0]).second) break;
    if (std::ranges::count(chosen, size_of(n1), size_of) == 0) chosen.push_back(n1);
  }
  if (options.savings.no_staging) chosen.resize(std::min<size_t>(chosen.size(), 1));
  return chosen;
}

/// Rader's and Bluestein's algorithms are each a filter of another length.
LinePlan by_convolution(Sketch x, LinePlan::Method method, int64_t length, Pricer& pricer) {
  const double share = static_cast<double>(x.length) / static_cast<double>(length);
  x.products += x.transforms * (method == Rader ? 1 : 3);
  x.transforms *= 2;
  x.permutes = method == Rader;
  x.length = length;
  x.in.share *= share;
  x.out.share *= share;
  const LinePlan filter = plan_lines(x, pricer, true);
  return {method, length, filter.seconds, filter.kernels};
}

/// A few of the lengths with the least arithmetic.
std::vector<int64_t> padded_lengths(int64_t n, Type type) {
  const int64_t least = 2 * n - 2, power = static_cast<int64_t>(std::bit_ceil<uint64_t>(least));
  std::vector<int64_t> lengths = smooth_numbers(least, std::min(power - 1, least + least / 4), 13);
  std::ranges::stable_sort(lengths, {},
                           [&](int64_t m) { return static_cast<double>(m) * transform_cost(m, type); });
  lengths.resize(std::min<size_t>(lengths.size(), 4));
  lengths.push_back(power);
  return lengths;
}

LinePlan plan_convolution(const Sketch& x, Pricer& pricer) {
  const Options& options = pricer.options();
  const int64_t n = x.length;
  const bool prime = largest_prime_factor(n) == n && n <= longest_rader;
  if (prime && options.primes == PrimeMethod::Rader) return {Rader, n - 1};
  LinePlan best = impossible;
  for (const int64_t length : padded_lengths(n, x.type))
    keep_quicker(best, by_convolution(x, Bluestein, length, pricer));
  if (prime && options.primes == PrimeMethod::Cheapest && has_butterflies(n - 1, x.type) &&
      n <= longest_line(x.type, is_along(x), options))
    keep_quicker(best, by_convolution(x, Rader, n - 1, pricer));
  return best;
}

/// A filter's second halves share a kernel, which a mirrored spectrum cuts in two again.
LinePlan plan_four_step(const Sketch& lines, Pricer& pricer) {
  const bool returns = lines.transforms > 1, along = is_along(lines);
  const auto across = [](Side side) { return Side{side.way == Way::Along ? Way::Across : side.way, side.share}; };
  LinePlan best = impossible;
  for (const int64_t n1 : first_factors(lines.length, lines.type, pricer.options())) {
    const int64_t n2 = lines.length / n1;
    const Sketch first{lines.type, n1, lines.lines * n2, across(lines.in), {Way::Bricked}, 1, 1};
    Sketch second{
        complex_of(lines.type), n2, lines.lines * n1, {along ? Way::Along : Way::Bricked}, across(lines.out)};
    if (returns) {
      second.out = second.in;
      second.transforms = lines.mirrors ? 1 : lines.transforms;
      second.products = 1;
      second.filters = lines.filters * n1;
    }
    const LinePlan outer = plan_lines(first, pricer, true), inner = plan_lines(second, pricer, true);
    const int outers = returns ? 2 : 1, inners = returns && lines.mirrors ? 2 : 1;
    keep_quicker(best, {FourStep, n1, outers * outer.seconds + inners * inner.seconds,
                        outers * outer.kernels + inners * inner.kernels});
  }
  return best;
}

}  // namespace

Sketch lines_of(const Shape& shape, Type type, int axis) {
  const int64_t stride = dense_strides(shape)[axis];
  const Side side{stride == 1 ? Way::Along : Way::Across};
  return {.type = type,
          .length = shape[axis],
          .lines = element_count(shape) / shape[axis],
          .in = side,
          .out = side,
          .channels = stride > 1 && stride <= most_channels ? stride : 0};
}

LinePlan plan_lines(const Sketch& lines, Pricer& pricer, bool is_part) {
  const Options& options = pricer.options();
  const int64_t n = lines.length;
  const bool whole = fits_whole(lines, options), along = is_along(lines);
  LinePlan best = whole ? LinePlan{Whole, n, pricer.seconds(lines)} : impossible;
  if (whole && is_part) return best;
  // A short line gains nothing by a second kernel, and a small prime nothing by a convolution.
  const bool is_long = 4 * n > longest_line(lines.type, along, options);
  const bool one_butterfly =
      n > 16 && largest_prime_factor(n) == n && along && !lines.mirrors && is_complex(lines.type);
  const bool convolves =
      whole ? one_butterfly
            : !has_butterflies(n, lines.type) && 2 * n - 2 <= longest_line(lines.type, along, options);
  if (whole ? is_long && !options.savings.no_staging : !convolves)
    keep_quicker(best, plan_four_step(lines, pricer));
  if (convolves || std::isinf(best.seconds)) keep_quicker(best, plan_convolution(lines, pricer));
  return best;
}

bool would_split_real(Array x, int axis, Pricer& pricer) {
  Sketch lines = lines_of(x.shape(), x.type(), axis);
  lines.mirrors = lines.length % 2 == 0;
  lines.length /= lines.mirrors ? 2 : 1;
  return plan_lines(lines, pricer).kernels > 1;
}

std::string describe(int64_t length, const LinePlan& plan) {
  if (plan.method == FourStep)
    return fmt::format("length {}: four-step as {} x {}", length, plan.size, length / plan.size);
  if (plan.method == Rader)
    return fmt::format("length {}: Rader's convolution of length {}, since it is prime", length, plan.size);
  return fmt::format("length {}: Bluestein's convolution of length {}, for its factor {}", length, plan.size,
                     largest_prime_factor(length));
}

}  // namespace faltung
