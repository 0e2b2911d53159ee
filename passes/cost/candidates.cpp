// There are too many schedules to cost them all. A beam of the best passes through one part after another.
#include "passes/cost/candidates.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "base/arithmetic.h"
#include "passes/cost/work.h"
#include "passes/costs.h"

namespace faltung {
namespace {

using Radices = std::vector<int>;

/// A thread holds no more values of a stage than this if it can help it, and never more than twice as many.
constexpr int64_t most_values = 64;

void extend(int64_t rest, int largest, int composite, size_t most_stages, Radices& radices,
            std::vector<Radices>& found) {
  if (rest == 1) found.push_back(radices);
  if (rest == 1 || radices.size() == most_stages) return;
  for (int radix = static_cast<int>(std::min<int64_t>(largest, rest)); radix >= 2; --radix) {
    if (rest % radix != 0 || (radix > composite && largest_prime_factor(radix) != radix)) continue;
    radices.push_back(radix);
    extend(rest / radix, radix, composite, most_stages, radices, found);
    radices.pop_back();
  }
}

/// Descending, with the fewest stages or up to `spare` more.
std::vector<Radices> factorizations(int64_t length, int composite, size_t spare) {
  const int largest = std::max(composite, static_cast<int>(largest_prime_factor(length)));
  std::vector<Radices> found;
  Radices radices;
  size_t stages = 0;
  while (found.empty()) extend(length, largest, composite, ++stages, radices, found);
  found.clear();
  extend(length, largest, composite, stages + spare, radices, found);
  return found;
}

class Search {
 public:
  Search(const Task& task, const Options& options, const Pins& pins, const Weights& weights)
      : task_(task),
        options_(options),
        machine_(options.machine),
        limits_(options.limits),
        pins_(pins),
        weights_(weights) {}

  std::vector<Candidate> run(size_t breadth) && {
    std::vector<Candidate> beam = seeds(breadth);
    beam = improve(std::move(beam), SIZE_MAX, &Search::vary_lines);
    beam = improve(std::move(beam), 6 * breadth, &Search::vary_memory);
    beam = improve(std::move(beam), 2 * breadth, &Search::vary_order);
    improve(std::move(beam), breadth, &Search::vary_preload);
    std::ranges::stable_sort(found_, {}, &Candidate::seconds);
    return std::move(found_);
  }

 private:
  /// Takes the best `count` of the beam, and returns the best variant of each of their teams, radices and lines.
  std::vector<Candidate> improve(std::vector<Candidate> beam, size_t count, void (Search::*vary)(Pins)) {
    std::ranges::stable_sort(beam, {}, &Candidate::seconds);
    beam.resize(std::min(beam.size(), count));
    std::vector<Candidate> next;
    for (const Candidate& parent : beam) {
      const auto first = std::ssize(found_);
      (this->*vary)(parent.schedule);
      for (auto child = found_.begin() + first; child != found_.end(); ++child) {
        if (child == found_.begin() + first || child->schedule.lines != next.back().schedule.lines)
          next.push_back(*child);
        if (child->seconds < next.back().seconds) next.back() = *child;
      }
    }
    return next;
  }

  void add(const Pins& schedule) {
    found_.push_back({schedule, estimate(task_, schedule, options_, weights_).seconds});
  }

  /// Each in one order. A filter wants its small radices inside, where they have the fewest twiddles.
  std::vector<Radices> all_radices(size_t spare = 2) const {
    if (!pins_.radices.empty()) return {pins_.radices};
    // A long line may need larger ones, or its team is too large for their registers.
    const int composite = task_.element_words == 2 && 6 * task_.length > machine_.registers ? 49 : 32;
    std::vector<Radices> all;
    for (Radices& radices : factorizations(task_.length / task_.run, composite, spare)) {
      if (task_.parts > 1) radices.insert(radices.begin(), static_cast<int>(task_.run));
      if (task_.transforms > 1 && task_.parts * task_.rows == 1 && !radices.empty())
        std::ranges::rotate(radices, radices.begin() + 1);
      bool more = true;
      while (more && !suits(radices, task_)) more = std::ranges::prev_permutation(radices).found;
      if (more) all.push_back(std::move(radices));
    }
    return all.empty() ? all_radices(spare + 1) : all;
  }

  /// Those that share out some stage with few threads idle. A few threads may repeat a line's only butterfly, to
  /// share out its stores.
  std::vector<int64_t> teams_for(const Radices& radices) const {
    if (pins_.team > 0) return {std::min<int64_t>(pins_.team, limits_.threads)};
    const int64_t most = std::max<int64_t>(limits_.threads / std::max({pins_.abreast, pins_.lines, 1}), 1);
    const int64_t least = std::min(most, ceil_div(task_.longest_step, 2 * most_values));
    std::vector<int64_t> teams;
    for (const int radix : radices) {
      for (int64_t share = 1; share == 1 || share * radix <= most_values; ++share)
        teams.push_back(std::clamp(ceil_div(task_.length / radix, share), least, most));
    }
    if (radices.size() < 2 && task_.streams.gap == 0)
      teams.insert(teams.end(), {std::clamp<int64_t>(2, least, most), std::clamp<int64_t>(4, least, most)});
    std::ranges::sort(teams);
    teams.erase(std::ranges::unique(teams).begin(), teams.end());
    return teams;
  }

  /// For each team, the radices that leave a thread least to do.
  std::vector<Candidate> seeds(size_t breadth) const {
    const std::vector<Radices> all = all_radices();
    std::map<int64_t, std::vector<std::pair<double, const Radices*>>> by_team;
    for (const Radices& radices : all) {
      for (const int64_t team : teams_for(radices))
        by_team[team].emplace_back(thread_instructions(task_, radices, team), &radices);
    }
    std::vector<Candidate> beam;
    for (auto& [team, ranked] : by_team) {
      const size_t count = std::min(breadth, ranked.size());
      std::ranges::partial_sort(ranked, ranked.begin() + static_cast<ptrdiff_t>(count));
      for (size_t i = 0; i < count; ++i) {
        const double all_threads = ranked[i].first * static_cast<double>(team);
        beam.push_back({{.radices = *ranked[i].second, .team = static_cast<int>(team)}, all_threads});
      }
    }
    std::ranges::stable_sort(beam, {}, &Candidate::seconds);
    beam.resize(std::min(beam.size(), 20 * breadth));
    return beam;
  }

  /// Lines across memory are all abreast, in a power of two or as the channels that they are. Along it they fill a
  /// few warps.
  std::set<int64_t> lines_for(int64_t team) const {
    const int64_t abreast = std::max(pins_.abreast, 1), most = limits_.threads / team;
    if (pins_.lines > 0) return {std::min<int64_t>(pins_.lines, most)};
    std::set<int64_t> lines{std::min(abreast, most)};
    if (task_.streams.gap == 0) {
      for (const int64_t warps : {1, 2, 3, 4, 8}) lines.insert(warps * machine_.lanes / (team * abreast) * abreast);
    } else if (pins_.abreast == 0) {
      for (int64_t count = 2; count <= machine_.lanes || count * team <= 8 * machine_.lanes; count *= 2)
        lines.insert(count);
      if (task_.streams.gap <= most_channels) lines.insert(task_.streams.gap);
    }
    std::erase_if(lines, [&](int64_t count) { return count == 0 || count > most; });
    return lines;
  }

  void vary_lines(Pins schedule) {
    for (const int64_t wanted : lines_for(schedule.team)) {
      const int64_t near = std::min(wanted, task_.near_lines),
                    lines = near * std::min(wanted / near, task_.far_lines);
      if (std::exchange(schedule.lines, static_cast<int>(lines)) == lines) continue;
      schedule.abreast = pins_.abreast > 0       ? std::gcd(pins_.abreast, schedule.lines)
                         : task_.streams.gap > 0 ? schedule.lines
                                                 : 1;
      schedule.preload = pins_.preload != Preload::Unset ? pins_.preload : Preload::Nothing;
      schedule.shared_width = pins_.shared_width > 0 ? pins_.shared_width : 2;
      schedule.shared_bytes = shared_bytes_for(likely_groups(schedule));
      add(schedule);
    }
  }

  /// On a core, if its threads had little but their fragments in registers.
  int64_t likely_groups(const Pins& schedule) const {
    const double words = static_cast<double>(values_per_thread(schedule.radices, schedule.team)) * task_.live_words;
    const int64_t threads = round_up(int64_t{schedule.team} * schedule.lines, machine_.lanes);
    const int64_t coming = ceil_div(task_.near_lines * task_.far_lines, schedule.lines * machine_.cores);
    return std::clamp<int64_t>(machine_.registers / (threads * (std::llround(1.5 * words) + 16)), 1,
                               std::min(coming, machine_.resident_groups));
  }

  int64_t shared_bytes_for(int64_t groups) const {
    const int64_t bytes = pins_.shared_bytes > 0
                              ? pins_.shared_bytes
                              : std::max(core_shared_bytes(options_) / groups, least_shared_bytes);
    return std::min(bytes, limits_.shared_bytes) / 4 * 4;
  }

  /// Less shared memory leaves room for more workgroups, and takes more rounds. The words of a double go together.
  void vary_memory(Pins schedule) {
    const int64_t likely = likely_groups(schedule);
    std::set<int64_t, std::greater<>> sizes;
    for (const int64_t sixths : {3, 4, 5, 6, 8}) sizes.insert(shared_bytes_for(ceil_div(likely * sixths, 6)));
    sizes.insert(shared_bytes_for(std::max<int64_t>(likely - 1, 1)));
    const auto whole = static_cast<int>(task_.element_words);
    for (const int width : pins_.shared_width > 0 ? std::set{pins_.shared_width} : std::set{whole, whole / 2}) {
      schedule.shared_width = width;
      for (const int64_t bytes : sizes) {
        schedule.shared_bytes = bytes;
        add(schedule);
        // The kernel would be the same.
        if (bytes != *sizes.begin() && found_.back().seconds == found_.end()[-2].seconds) found_.pop_back();
      }
    }
  }

  void vary_order(Pins schedule) {
    if (!pins_.radices.empty()) return add(schedule);
    std::ranges::sort(schedule.radices, std::greater());
    do {
      if (suits(schedule.radices, task_)) add(schedule);
    } while (std::ranges::prev_permutation(schedule.radices).found);
  }

  void vary_preload(Pins schedule) {
    if (pins_.preload != Preload::Unset || schedule.radices.size() < 2) return vary_memory(schedule);
    for (const Preload preload : {Preload::Nothing, Preload::Twiddles, Preload::Operands, Preload::Both}) {
      schedule.preload = preload;
      if (task_.operand_words > 0 || preload <= Preload::Twiddles) vary_memory(schedule);
    }
  }

  const Task& task_;
  const Options& options_;
  const Machine& machine_;
  const Limits& limits_;
  const Pins& pins_;
  const Weights& weights_;
  std::vector<Candidate> found_;
};

/// From 0 to 1. The first parts count for most.
double likeness(const Pins& a, const Pins& b) {
  const bool radices = std::ranges::is_permutation(a.radices, b.radices);
  double alike = 1;
  for (const bool same : {a.team == b.team, a.lines == b.lines, radices}) alike *= same ? 1 : 0.3;
  for (const bool same : {a.radices == b.radices, a.shared_bytes == b.shared_bytes,
                          a.shared_width == b.shared_width, a.preload == b.preload})
    alike *= same ? 1 : 0.55;
  return alike;
}

}  // namespace

std::vector<Candidate> candidates(const Task& task, const Options& options, const Pins& pins, size_t breadth,
                                  const Weights& weights) {
  return Search(task, options, pins, weights).run(breadth);
}

std::vector<Pins> shortlist(const Task& task, const Options& options, const Pins& pins, std::vector<Pins> known,
                            size_t count) {
  constexpr double doubt = 0.05;  // A schedule that is much like another has to look this much quicker.
  std::vector<Candidate> all = candidates(task, options, pins, 12);
  std::vector<Pins> list;
  while (list.size() < count) {
    for (Pins& other : known) {
      other.neighbours = 0;
      std::erase_if(all, [&](const Candidate& x) { return x.schedule == other; });
      for (Candidate& x : all) x.seconds *= 1 + doubt * likeness(x.schedule, other);
    }
    if (all.empty()) break;
    known = {list.emplace_back(std::ranges::min_element(all, {}, &Candidate::seconds)->schedule)};
  }
  return list;
}

bool suits(const std::vector<int>& radices, const Task& task) {
  // A plane's columns are done after some of the radices, or after a factor of one.
  int64_t done = 1;
  const auto nests = [&](int radix) { return done *= radix, task.rows % done == 0 || done % task.rows == 0; };
  return std::ranges::all_of(radices, nests) && (task.parts == 1 || (!radices.empty() && radices[0] == task.run));
}

}  // namespace faltung
