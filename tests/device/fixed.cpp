#include "tests/device/fixed.h"

namespace faltung::verification {

void Trial::operator()(Bench& bench) const {
  Options options{bench.limits(profile), placements, convolve, primes, tuning, machine};
  for (const auto& [limit, value] : limits) lower_limit(options.limits, limit, value);
  const Lowered compiled = run_trial(bench, text, options, bench.settings.seed);
  if (inspect && options.limits.shared_bytes >= inspected_shared_bytes) inspect(compiled);
}

void expect_no_scratch(const Lowered& compiled) {
  expect(compiled.plan.scratch_bytes == 0, "it uses scratch memory");
}

void add(std::vector<Case>& cases, const std::string& kind, const std::vector<Trial>& trials) {
  for (const Trial& trial : trials) cases.push_back({kind + ": " + trial.name, trial});
}

std::vector<Case> fixed_cases() {
  std::vector<Case> cases;
  add_placement_cases(cases);
  add_pointwise_cases(cases);
  add_transform_cases(cases);
  add_loop_cases(cases);
  add_regression_cases(cases);
  return cases;
}

}  // namespace faltung::verification
