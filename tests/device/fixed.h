// Chosen programs, each with the options and the plan that it is there for.
#pragma once

#include "tests/device/trial.h"

namespace faltung::verification {

using Lowerings = std::map<std::string, int64_t>;
using Placements = std::map<std::string, Placement>;

struct Trial {
  std::string name;
  std::string text;
  Lowerings limits;
  Placements placements;
  std::function<void(const Lowered&)> inspect;
  std::string profile = "nvidia";
  ConvolveMethod convolve = ConvolveMethod::Cheapest;
  PrimeMethod primes = PrimeMethod::Cheapest;
  Tuning tuning;
  Machine machine;
  int64_t inspected_shared_bytes = 0;  ///< A device with less takes another plan, and only its values are checked.

  void operator()(Bench& bench) const;
};

void expect_no_scratch(const Lowered& compiled);

/// Names each "kind: name".
void add(std::vector<Case>& cases, const std::string& kind, const std::vector<Trial>& trials);

void add_placement_cases(std::vector<Case>& cases);
void add_pointwise_cases(std::vector<Case>& cases);
void add_transform_cases(std::vector<Case>& cases);
void add_loop_cases(std::vector<Case>& cases);
void add_regression_cases(std::vector<Case>& cases);

}  // namespace faltung::verification
