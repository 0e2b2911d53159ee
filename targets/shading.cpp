#include "targets/shading.h"

#include <fmt/core.h>

#include <algorithm>
#include <spirv_cross/spirv_hlsl.hpp>
#include <spirv_cross/spirv_msl.hpp>

#include "targets/spirv.h"

namespace faltung {
namespace {

template <class Compiler>
class Translator : public Compiler {
 public:
  Translator(const scalar::Code& code, const SpirvOptions& spirv) : Compiler(emit_spirv(code, spirv)) {
    const std::vector<uint32_t>& words = this->ir.spirv;
    constexpr size_t header = 5;
    for (size_t at = header; at < words.size(); at += words[at] >> spv::WordCountShift) {
      // SPIRV-Cross would write the load again for each word that is taken from it.
      const bool loads = (words[at] & spv::OpCodeMask) == spv::OpLoad;
      if (loads && this->get_type(words[at + 1]).vecsize > 1) this->forced_temporaries.insert(words[at + 2]);
    }
    // `precise` would spread to all that feeds a value, which could be a whole transform. Exact operations come
    // shielded instead.
    for (uint32_t id = 1; id < this->get_current_id_bound(); ++id)
      this->unset_decoration(id, spv::DecorationNoContraction);
  }

  std::string translate() try { return this->compile(); } catch (const spirv_cross::CompilerError& error) {
    throw Error(Fault::Program, fmt::format("SPIRV-Cross cannot translate a kernel: {}", error.what()));
  }
};

void replace_once(std::string& source, std::string_view old_text, std::string_view new_text) {
  const size_t place = source.find(old_text);
  ensure(place != std::string::npos, fmt::format("SPIRV-Cross wrote no `{}`", old_text));
  source.replace(place, old_text.size(), new_text);
}

spirv_cross::MSLResourceBinding metal_buffer(uint32_t set, uint32_t binding, uint32_t index) {
  spirv_cross::MSLResourceBinding buffer;
  buffer.stage = spv::ExecutionModelGLCompute;
  buffer.desc_set = set;
  buffer.binding = binding;
  buffer.count = 1;
  buffer.msl_buffer = index;
  buffer.msl_texture = index;
  return buffer;
}

// Fast math would drop NaNs and infinities.
constexpr std::string_view metal_arithmetic = R"(#if __METAL_VERSION__ >= 320
#pragma METAL fp math_mode(safe)
#elif defined(__FAST_MATH__)
#error "Fast math breaks this kernel: compile with -fno-fast-math, or with fastMathEnabled = NO."
#endif

)";

// Under Vulkan a texture needs no sampler.
constexpr std::string_view glsl_textures = R"(#version 450
#ifdef VULKAN
#extension GL_EXT_samplerless_texture_functions : require
#define sampler2D texture2D
#define sampler2DArray texture2DArray
#endif
)";

}  // namespace

std::string print_msl(const scalar::Code& code, std::span<const Parameter> params) {
  Translator<spirv_cross::CompilerMSL> translator(code, {params});
  spirv_cross::CompilerMSL::Options options;
  options.set_msl_version(2, 3);
  options.force_native_arrays = true;
  translator.set_msl_options(options);
  translator.rename_entry_point("main", code.name, spv::ExecutionModelGLCompute);
  for (uint32_t slot = 0; slot < code.slots.size(); ++slot) {
    translator.add_msl_resource_binding(metal_buffer(0, slot, slot));
  }
  translator.add_msl_resource_binding(
      metal_buffer(spirv_cross::kPushConstDescSet, spirv_cross::kPushConstBinding, metal_params_index));
  std::string source = translator.translate();
  // Metal otherwise chooses a limit of its own, from the registers that the kernel takes.
  replace_once(source, "kernel void",
               fmt::format("[[max_total_threads_per_threadgroup({})]]\nkernel void", code.threads));
  return std::string(metal_arithmetic) + source;
}

std::string print_hlsl(const scalar::Code& code, std::span<const Parameter> params) {
  Translator<spirv_cross::CompilerHLSL> translator(code, {.params = params, .bgra_as_rgba = true});
  spirv_cross::CompilerHLSL::Options options;
  const bool wide = std::ranges::count(code.instructions, scalar::Kind::I64, &scalar::Instruction::kind) > 0;
  options.shader_model = wide ? 60 : 51;
  options.force_storage_buffer_as_uav = true;  // So that a host never changes a buffer's state.
  translator.set_hlsl_options(options);
  spirv_cross::HLSLResourceBinding constants;
  constants.stage = spv::ExecutionModelGLCompute;
  constants.desc_set = spirv_cross::ResourceBindingPushConstantDescriptorSet;
  constants.binding = spirv_cross::ResourceBindingPushConstantBinding;
  translator.add_hlsl_resource_binding(constants);
  return translator.translate();
}

std::string print_glsl(const scalar::Code& code, std::span<const Parameter> params) {
  Translator<spirv_cross::CompilerGLSL> translator(code, {.params = params, .combined_samplers = true});
  spirv_cross::CompilerGLSL::Options options;
  options.version = 450;
  options.emit_push_constant_as_uniform_buffer = true;
  translator.set_common_options(options);
  std::string source = translator.translate();
  if (!code.push_constants.empty()) {
    replace_once(
        source, "layout(std140) uniform Params",
        "#ifdef VULKAN\nlayout(push_constant)\n#else\nlayout(binding = 0, std140)\n#endif\nuniform Params");
  }
  if (std::ranges::count(code.slots, ImageFormat::Sampled, &scalar::Slot::image) > 0)
    replace_once(source, "#version 450\n", glsl_textures);
  return source;
}

}  // namespace faltung
