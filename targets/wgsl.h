// The WebGPU target: scalar code as WGSL.
#pragma once

#include <span>

#include "ir/scalar.h"

namespace faltung {

/// Past the slots of any profile.
constexpr int wgsl_params_binding = 99;

/// A module with the entry point "main". Slot i is binding i of group 0, and the params are a uniform buffer at
/// `wgsl_params_binding`. The code has no 64-bit value, and has been through `shield_floats`.
std::string print_wgsl(const scalar::Code& code, std::span<const Parameter> params);

}  // namespace faltung
