// What a program asks of a device.
#pragma once

#include "faltung/runtime.hpp"

namespace faltung {

/// Every device can bind a buffer at a multiple of this.
constexpr int64_t universal_alignment = 256;

/// Throws a device Error, about `subject`, if the program needs more than the limits allow.
void require_within(const Program& program, const Limits& limits, std::string_view subject);

/// The first profile that has just these limits, if any has.
std::optional<std::string_view> profile_with(const Limits& limits);

}  // namespace faltung
