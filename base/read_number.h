#pragma once

#include <charconv>
#include <concepts>

namespace faltung {

/// std::from_chars for a double, which libc++ lacks before version 20, and Apple's before macOS 26.
std::from_chars_result read_number(const char* first, const char* last, double& value);

template <std::integral Integer>
std::from_chars_result read_number(const char* first, const char* last, Integer& value, int base = 10) {
  return std::from_chars(first, last, value, base);
}

}  // namespace faltung
