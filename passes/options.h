// What a caller may ask of the compiler, beside the program and the device's limits.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "compiler/limits.h"

namespace faltung {

/// Where the caller keeps an array. Bytes of the buffer outside the array are never touched.
struct Placement {
  std::vector<int64_t> strides;  ///< In elements, outermost first. Empty for C order with no gaps.
  int64_t offset_bytes = 0;      ///< A multiple of the element's size.
  std::vector<int64_t> pieces;   ///< The sizes in bytes of the buffers that it spans. Empty to let the compiler cut.
  std::string replaces;          ///< For an output: the input whose buffer it overwrites.
};

enum class ConvolveMethod { Cheapest, Direct, Tiles, Padded };
/// For a length with a large prime factor.
enum class PrimeMethod { Cheapest, Rader, Bluestein };

struct Options {
  Limits limits;
  std::map<std::string, Placement> placements;
  ConvolveMethod convolve = ConvolveMethod::Cheapest;
  PrimeMethod primes = PrimeMethod::Cheapest;

  bool verify = false;  ///< Checks the IR after every pass.
  /// If set, is given the printed IR after every pass.
  std::function<void(std::string_view pass, const std::string& ir)> observe;
};

}  // namespace faltung
