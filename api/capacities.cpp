#include "api/capacities.h"

#include <bit>

#include "dsl/extents/extents.h"

namespace faltung {
namespace {

/// A full batch and the last of a data set each get their own plan.
constexpr int exact_calls = 2;
/// Such an axis may be of channels, and has few values anyway.
constexpr int64_t longest_exact = 8;

int64_t capacity_for(int64_t size) { return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size))); }

}  // namespace

std::vector<std::string> Capacities::changing(const dsl::Sizes& sizes) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  dsl::Sizes capacity = sizes;
  for (const auto& [name, value] : sizes) {
    std::optional<int64_t>& only = seen_.try_emplace(name, value).first->second;
    if (only != value) only.reset();
    if (value <= longest_exact || name.ends_with(".type")) continue;
    capacity[name] = capacity_for(value);
    if (!only) names.push_back(name);
  }
  calls_ = std::min(calls_, exact_calls) + 1;
  // Sizes that lie far apart, as the levels of a pyramid do, would lose speed and share nothing.
  shared_ = shared_ || !capacities_.insert(std::move(capacity)).second;
  return calls_ > exact_calls && shared_ ? names : std::vector<std::string>();
}

std::optional<dsl::Sizes> Capacities::round_up(const dsl::Module& module, const dsl::Sizes& sizes) {
  if (dsl::has_extents(sizes)) return std::nullopt;
  std::optional<dsl::Sizes> rounded;
  for (const std::string& name : changing(sizes)) {
    dsl::Sizes tried = rounded.value_or(sizes);
    tried[name] = capacity_for(sizes.at(name));
    tried[name + std::string(dsl::least_suffix)] = tried[name] / 2 + 1;
    if (dsl::serves_well(module, tried, sizes)) rounded = std::move(tried);
  }
  return rounded;
}

}  // namespace faltung
