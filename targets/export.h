// A compiled program as files for another host: shaders in a target's language, tables, and a manifest.
#pragma once

#include <span>

#include "faltung/limits.hpp"
#include "ir/quirks.h"
#include "ir/scalar.h"
#include "program/folder.h"

namespace faltung {

/// Which devices of an API have f64 and 64-bit integers.
enum class Wide : uint8_t { None, Some, All };

struct Target {
  std::string_view name;
  std::string_view extension;
  std::string_view profile;  ///< The limits to plan for, unless the caller knows the device.
  bool capped;               ///< No device of this API goes beyond the profile, as far as we use it.
  Wide wide;
  bool entry_is_main;  ///< Or else it is named as its file.
  int params_binding;
  Quirks quirks;  ///< Of any compiler that its files may meet.
  std::string (*print)(const scalar::Code& code, std::span<const Parameter> params);
};

/// "spirv", "wgpu", "wgsl", "msl", "hlsl", "glsl", "cuda", "ptx", "hip" or "opencl". Another name is a usage Error.
const Target& target_named(std::string_view name);

/// The manifest comes last. `code` is by shader, and lowered for the target's quirks. A kernel that the target
/// cannot express is an Error. `prefix` starts the names of the kernels and their files.
std::vector<ExportedFile> export_files(Program program, std::vector<scalar::Code> code, const Target& target,
                                       std::string_view prefix = "");

}  // namespace faltung
