#include "api/capacities.h"

#include <bit>

#include "dsl/extents/extents.h"

namespace faltung {
namespace {

/// A full batch and the last of a data set each get their own plan.
constexpr int exact_calls = 2;
/// Such an axis may be of channels, and has few values anyway.
constexpr int64_t longest_exact = 8;

}  // namespace

std::vector<std::string> Capacities::changing(const dsl::Sizes& sizes) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, value] : sizes) {
    std::optional<int64_t>& only = seen_.try_emplace(name, value).first->second;
    if (only != value) only.reset();
    if (!only && value > longest_exact && !name.ends_with(".type")) names.push_back(name);
  }
  calls_ = std::min(calls_, exact_calls) + 1;
  return calls_ > exact_calls ? names : std::vector<std::string>();
}

std::optional<dsl::Sizes> Capacities::round_up(const dsl::Module& module, const dsl::Sizes& sizes) {
  if (dsl::has_extents(sizes)) return std::nullopt;
  std::optional<dsl::Sizes> rounded;
  for (const std::string& name : changing(sizes)) {
    dsl::Sizes tried = rounded.value_or(sizes);
    tried[name] = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(sizes.at(name))));
    tried[name + std::string(dsl::least_suffix)] = tried[name] / 2 + 1;
    if (dsl::serves_well(module, tried, sizes)) rounded = std::move(tried);
  }
  return rounded;
}

}  // namespace faltung
