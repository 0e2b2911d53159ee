#include "passes/plan/plane_rows.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "passes/costs.h"
#include "passes/plan/line_plans.h"

namespace faltung {
namespace {

class Planner {
 public:
  Planner(const Volume& volume, Pricer& pricer)
      : v_(volume), pricer_(pricer), capacity_(fragment_capacity(volume.type, pricer.options())) {}

  /// A kernel for each axis is the same as planes of one row, unless there are three axes.
  std::optional<int64_t> rows(bool only_whole) const {
    std::optional<int64_t> best;
    double least = first_plane(1) + (v_.z > 1 ? times() * columns(v_.y, {Way::Bricked}, 1) + last_columns(v_.z, 1)
                                              : last_columns(v_.y, 1));
    for (const int64_t rows : divisors(v_.y)) {
      const int64_t rest = v_.z * v_.y / rows;
      const int64_t held = std::max<int64_t>(v_.together, v_.real() ? 2 : 1) * rows * v_.width();
      // Only a third axis, or columns that fit no kernel, are worth a real plane that crowds a core.
      const bool crowds =
          v_.real() && rest > 1 && v_.z == 1 && v_.y <= capacity_ / 4 && held * (v_.paired ? 4 : 2) > capacity_;
      const bool fits = held <= capacity_ && !crowds && rest <= longest_line(v_.type, false, pricer_.options());
      if (!fits || (v_.z == 1 && rows == 1) || (only_whole && rest > 1)) continue;
      const double cost =
          rest == 1 ? whole_plane() : first_plane(rows) + last_columns(rest, v_.y / rows > 1 ? v_.z : 1);
      if (cost < least) std::tie(best, least) = std::pair(rows, cost);
    }
    return best;
  }

 private:
  int64_t points() const { return element_count(v_.items) * v_.z * v_.y * v_.bins; }
  double times() const { return v_.paired ? 2 : 1; }

  Sketch plane(int64_t rows) const {
    return {.type = v_.type,
            .length = rows * v_.width(),
            .lines = points() / (rows * v_.bins),
            .products = rows == 1   ? 0
                        : v_.real() ? 3
                                    : 1,
            .rows = rows,
            .fragments = v_.together,
            .mirrors = v_.real()};
  }
  double first_plane(int64_t rows) const {
    return times() * (rows > 1 ? pricer_.seconds(plane(rows)) : plan_lines(plane(rows), pricer_).seconds);
  }
  double whole_plane() const {
    Sketch sketch = plane(v_.y);
    sketch.transforms = v_.paired ? 2 : 1;
    return pricer_.seconds(sketch);
  }

  double columns(int64_t length, Side out, int64_t transforms, int64_t rows = 1) const {
    const Sketch sketch{v_.type, length, points() / length, {Way::Bricked}, out, transforms, transforms - 1, rows};
    return rows > 1 ? pricer_.seconds(sketch) : plan_lines(sketch, pricer_).seconds;
  }
  /// They turn round inside a filter, or meet the caller's spectrum.
  double last_columns(int64_t length, int64_t rows) const {
    const bool ragged = v_.bins * element_bytes(v_.type) % pricer_.options().machine.sector_bytes != 0;
    return columns(length,
                   {v_.paired ? Way::Bricked
                    : ragged  ? Way::Ragged
                              : Way::Across},
                   v_.paired ? 2 : 1, rows);
  }

  const Volume& v_;
  Pricer& pricer_;
  int64_t capacity_;
};

}  // namespace

std::optional<int64_t> plane_rows(const Volume& v, bool outwards, bool alone, Pricer& pricer) {
  const bool even = !v.real() || v.samples % 2 == 0;
  if (!even || v.width() < 2 || v.y < 2 || !has_small_radices(v.z * v.y * v.width())) return std::nullopt;
  // Starting on the caller's spectrum, the second plane reads the first's result across unless it is transposing.
  // Only in the cache is that cheap.
  const bool cached = 16 * element_count(v.items) * v.z * v.y * v.bins * element_bytes(v.type) <=
                      pricer.options().machine.cached_bytes();
  const bool reads_across = !outwards && !v.paired && !v.transposing && (v.z == 1 || !cached);
  const bool long_columns = v.y > longest_line(v.type, false, pricer.options());
  return Planner(v, pricer).rows(reads_across || (v.z == 1 && !long_columns && !alone));
}

// A warp that reads a small or narrow plane across still touches few cache lines.
bool is_worth_transposing(const Volume& volume, int64_t rows) {
  return volume.width() >= 16 && rows * volume.width() >= 512;
}

}  // namespace faltung
