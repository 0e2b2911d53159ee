// The Vulkan target: scalar code as a SPIR-V module.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/scalar.h"

namespace faltung {

/// The words of a SPIR-V 1.3 (Vulkan 1.1) compute module with the entry point "main". Slot i is the
/// storage buffer at set 0, binding i. Equal code gives equal words.
std::vector<uint32_t> emit_spirv(const scalar::Code& code);

}  // namespace faltung
