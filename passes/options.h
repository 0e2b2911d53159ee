// What a caller may ask of the compiler, beside the program and the device's limits.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "faltung/limits.hpp"
#include "faltung/options.hpp"

namespace faltung {

/// Parts of a kernel's schedule to take instead of the cost model's choice. Zero or empty leaves a part to the
/// model.
struct Preference {
  std::vector<int> radices;  ///< Of the first transform of their length.
  int team = 0;
  int lines = 0;
  int abreast = 0;
  int neighbours = 0;  ///< Workgroups side by side in memory that run before those that share a filter.
  int shared_width = 0;
  int64_t shared_bytes = 0;
};

struct Tuning {
  std::map<int, Preference> kernels;  ///< By place among the kernels of a run.
  /// For the temporaries between a kernel along rows and one along columns: the extents of nested tiles, innermost
  /// first, along a row and along a column in turn. An extent of 0 takes all that remains.
  std::vector<int64_t> tiling;
  bool axis_by_axis = false;  ///< It is for the kernels that there are without `regroup_axes`.
};

struct Options {
  Limits limits;
  std::map<std::string, Placement> placements;
  ConvolveMethod convolve = ConvolveMethod::Cheapest;
  PrimeMethod primes = PrimeMethod::Cheapest;
  Tuning tuning;

  bool verify = false;  ///< Checks the IR after every pass.
  /// If set, is given the printed IR after every pass.
  std::function<void(std::string_view pass, const std::string& ir)> observe;
};

}  // namespace faltung
