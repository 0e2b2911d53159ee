// The Vulkan target: scalar code as a SPIR-V module.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/scalar.h"

namespace faltung {

struct SpirvOptions {
  std::span<const Parameter> params;  ///< The program's, if push constants are to have their names.
  /// Marks the variable of a buffer that is not written, and not only its member. wgpu goes by the variable, and
  /// takes no layout that differs from it in either direction.
  bool read_only_variables = false;
  /// Declares a sampled image together with a sampler, which OpenGL cannot do without. Nothing uses the sampler.
  bool combined_samplers = false;
  /// SPIR-V has no name for bgra8, so it declares no format. Direct3D is content with the type of rgba8's channels.
  bool bgra_as_rgba = false;
};

/// The words of a SPIR-V 1.3 (Vulkan 1.1) compute module with the entry point "main". Slot i is the
/// storage buffer or the image at set 0, binding i. Equal code gives equal words.
std::vector<uint32_t> emit_spirv(const scalar::Code& code, const SpirvOptions& options = {});

}  // namespace faltung
