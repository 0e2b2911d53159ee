// What a caller may tell the compiler about its arrays and the algorithms.
#pragma once

#include "faltung/types.hpp"

namespace faltung {

/// Where the caller keeps an array. Bytes of the buffer outside the array are never touched.
struct Placement {
  std::vector<int64_t> strides;  ///< In elements, outermost first. Empty for C order with no gaps.
  int64_t offset_bytes = 0;      ///< Of the first element. A multiple of the element's size.
  std::vector<int64_t> pieces;  ///< The sizes in bytes of the buffers that it spans. Empty to let the compiler cut.
  std::string replaces;         ///< For an output: the input whose buffer it overwrites.
  std::optional<ImageFormat> image;  ///< For an [H, W, C] or [L, H, W, C] array that lies in no buffer.

  bool operator==(const Placement&) const = default;
};

enum class ConvolveMethod { Cheapest, Direct, Tiles, Padded };
/// For a length with a large prime factor.
enum class PrimeMethod { Cheapest, Rader, Bluestein };

}  // namespace faltung
