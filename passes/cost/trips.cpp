#include "passes/cost/trips.h"

#include "base/arithmetic.h"
#include "passes/cost/roofline.h"
#include "passes/costs.h"

namespace faltung {

std::optional<int64_t> lines_in_turn(const Node& transform, const Combining& combining, const Options& options) {
  const Machine& machine = options.machine;
  const auto [count, lead, bytes] = combining;
  const double each = transform_cost(transform.shape[transform.as<op::Transform>()->axis], transform.type);
  const auto points = static_cast<double>(element_count(transform.shape));
  // A trip lasts as long as a full core takes over all the lines that it holds.
  const double path = each * static_cast<double>(fragment_capacity(transform.type, options)) /
                      static_cast<double>(machine.issuing_threads());
  const auto total = [&](int64_t runs, int64_t trips, double stored) {
    const double work = points * static_cast<double>(runs * trips) / static_cast<double>(count);
    return seconds({work * element_bytes(transform.type) + stored, work * each, path * static_cast<double>(trips)},
                   machine) +
           (stored > 0 ? seconds({.bytes = stored}, machine) : 0);
  };
  std::optional<int64_t> best;
  double least = total(count, 1, bytes);
  for (int64_t own = 2; own <= std::min(count, longest_serial_sum); ++own) {
    const int64_t runs = ceil_div(count, own);
    const double partial =
        lead > 0 || runs == 1 ? 0 : bytes * static_cast<double>(runs) / static_cast<double>(count);
    if (const double time = total(runs, own + lead, partial); time < least)
      std::tie(best, least) = std::pair(own, time);
  }
  return best;
}

}  // namespace faltung
