#pragma once

#include <cstdint>

namespace faltung {

/// As `hash_combine`, for a hash that orders things or tells them apart. It has 64 bits even where a size_t has
/// not.
constexpr uint64_t fingerprint_of(uint64_t seed, uint64_t value) {
  return (seed ^ (value + 0x9e3779b97f4a7c15ULL + (seed >> 29U))) * 0xbf58476d1ce4e5b9ULL;
}

}  // namespace faltung
