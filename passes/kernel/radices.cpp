#include "passes/kernel/radices.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "compiler/arithmetic.h"
#include "passes/costs.h"

namespace faltung {
namespace {

using Radices = std::vector<int>;

constexpr int largest_composite = 32;

int64_t product(const Radices& radices) { return element_count({radices.begin(), radices.end()}); }

void extend(int64_t rest, int largest, size_t most_stages, Radices& radices, std::vector<Radices>& found) {
  if (rest == 1) found.push_back(radices);
  if (rest == 1 || radices.size() == most_stages) return;
  for (int radix = static_cast<int>(std::min<int64_t>(largest, rest)); radix >= 2; --radix) {
    if (rest % radix != 0 || (radix > largest_composite && largest_prime_factor(radix) != radix)) continue;
    radices.push_back(radix);
    extend(rest / radix, radix, most_stages, radices, found);
    radices.pop_back();
  }
}

/// Descending, with the fewest stages or up to `spare` more.
std::vector<Radices> factorizations(int64_t length, size_t spare) {
  const int largest = std::max(largest_composite, static_cast<int>(largest_prime_factor(length)));
  std::vector<Radices> found;
  Radices radices;
  size_t stages = 0;
  while (found.empty()) extend(length, largest, ++stages, radices, found);
  found.clear();
  extend(length, largest, stages + spare, radices, found);
  return found;
}

/// A plane takes the radices of its column transforms, then those of its rows. One may be part of each.
std::vector<Radices> candidates(const TeamProblem& problem) {
  const size_t spare = problem.rows > 1 ? 1 : 2;
  std::vector<Radices> all;
  for (const Radices& first : factorizations(problem.rows, spare)) {
    for (const Radices& second : factorizations(problem.length / problem.rows, spare)) {
      all.push_back(first);
      all.back().insert(all.back().end(), second.begin(), second.end());
    }
  }
  if (problem.rows == 1) return all;
  for (Radices radices : factorizations(problem.length, spare)) {
    bool more = true;
    while (more && !suits_plane(radices, problem.rows)) more = std::ranges::prev_permutation(radices).found;
    if (more) all.push_back(radices);
  }
  return all;
}

double butterfly_cost(int radix) {
  double cost = 0;
  for (const int64_t prime : prime_factors(radix)) cost += prime == 2 ? 3 : static_cast<double>(prime) + 4;
  return cost;
}

/// The lanes for each busy one, with the best number of lines in a workgroup.
double warp_waste(int64_t team) {
  double least = INFINITY;
  for (int64_t threads = team; threads <= std::max<int64_t>(team, 200); threads += team) {
    least = std::min(least, static_cast<double>(round_up(threads, 32)) / static_cast<double>(threads));
  }
  return least;
}

double register_penalty(const TeamProblem& problem, int64_t values, int64_t team) {
  const int64_t words = values * problem.element_words;
  const auto beyond = [&](int64_t least) { return static_cast<double>(std::max<int64_t>(words - least, 0)); };
  const bool convolves_rows = problem.busy && problem.along;
  // Few workgroups of a long line fit, whatever their team.
  const bool is_long = convolves_rows && problem.element_words == 2 && problem.length > 4096;
  const double penalty = 1 + beyond(24) / (is_long ? 300 : problem.busy ? 160 : 50) + beyond(100) / 40;
  // A workgroup alone leaves a multiprocessor idle at every barrier. Warps are dealt to its four quarters, and each
  // quarter has its own registers.
  const int64_t two_groups = round_up(2 * round_up(team, 32), 128) * (words + std::min<int64_t>(words, 64));
  return convolves_rows && two_groups > register_words ? penalty * 1.25 : penalty;
}

/// Instructions for one element, idle threads counted, and scaled for the occupancy that the registers allow.
/// The weights were fitted to the times of some 400 schedules of 30 lengths on an H100.
double cost(const TeamProblem& problem, const Radices& radices, int64_t team) {
  constexpr double exchange = 32;
  const auto length = static_cast<double>(problem.length);
  const auto threads = static_cast<double>(team);
  double total = 0;
  for (const int radix : radices) {
    const auto slots = static_cast<double>(ceil_div(problem.length / radix, team) * team * radix);
    const double twiddles = std::has_single_bit(static_cast<unsigned>(radix)) ? 2 : 4;
    total += slots / length * (butterfly_cost(radix) + exchange + twiddles);
  }
  total *= warp_waste(team);
  if (problem.along && team < 16) total += 512 / threads * std::min(1.0, length / 16);
  return total * register_penalty(problem, values_per_thread(radices, static_cast<int>(team)), team);
}

/// The same stages as evenly as may be, the largest last, if a plane allows that.
Radices balanced(const TeamProblem& problem, const Radices& radices, int team) {
  const double allowed = cost(problem, radices, team) * 1.0001;
  Radices best = radices;
  for (Radices other : factorizations(problem.length, 0)) {
    std::ranges::reverse(other);
    const bool as_cheap = cost(problem, other, team) <= allowed;
    if (as_cheap && suits_plane(other, problem.rows) && std::ranges::min(other) >= std::ranges::min(best))
      best = other;
  }
  return best;
}

}  // namespace

bool suits_plane(const std::vector<int>& radices, int64_t rows) {
  int64_t done = 1;
  return std::ranges::all_of(radices, [&](int radix) {
    done *= radix;
    return rows % done == 0 || done % rows == 0;
  });
}

int64_t values_per_thread(const std::vector<int>& radices, int team) {
  int64_t most = 1;
  for (const int radix : radices) most = std::max(most, ceil_div(product(radices) / radix, team) * radix);
  return most;
}

std::vector<int> best_radices(const TeamProblem& problem, int team) {
  Radices radices =
      std::ranges::min(candidates(problem), {}, [&](const Radices& other) { return cost(problem, other, team); });
  if (problem.busy && problem.rows > 1) return balanced(problem, radices, team);
  // Each butterfly of the last stage has twiddles of its own, so in a convolution a small radix is better inside.
  const bool convolves = problem.busy && problem.rows == 1 && problem.element_words == 2;
  if (convolves && radices.size() > 2 && radices[0] % 2 == 0) std::ranges::rotate(radices, radices.begin() + 1);
  return radices;
}

int best_team(const TeamProblem& problem) {
  std::pair<double, int64_t> best{INFINITY, problem.most};
  for (const Radices& radices : candidates(problem)) {
    std::set<int64_t> teams;
    for (const int radix : radices) {
      for (int64_t share = 1; share * radix <= std::max(64, radix); ++share) {
        teams.insert(std::clamp(ceil_div(problem.length / radix, share), problem.least, problem.most));
      }
    }
    for (const int64_t team : teams) best = std::min(best, {cost(problem, radices, team), team});
  }
  return static_cast<int>(best.second);
}

}  // namespace faltung
