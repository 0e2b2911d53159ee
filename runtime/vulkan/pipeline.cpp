#include "runtime/vulkan/pipeline.h"

namespace faltung::vulkan {
namespace {

std::optional<int64_t> integer_of(const VkPipelineExecutableStatisticKHR& statistic) {
  switch (statistic.format) {
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR: return statistic.value.i64;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR: return static_cast<int64_t>(statistic.value.u64);
    default: return std::nullopt;
  }
}

/// The names are each driver's own: NVIDIA's, then Mesa's for AMD and for Intel.
KernelStatistics statistics_of(VkDevice device, VkPipeline pipeline) {
  const auto get = reinterpret_cast<PFN_vkGetPipelineExecutableStatisticsKHR>(
      vkGetDeviceProcAddr(device, "vkGetPipelineExecutableStatisticsKHR"));
  const VkPipelineExecutableInfoKHR executable{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                               .pipeline = pipeline};
  const auto reported = enumerate<VkPipelineExecutableStatisticKHR>(
      [&](uint32_t* count, auto data) {
        check(get(device, &executable, count, data), "reading a kernel's statistics");
      },
      {.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR});
  KernelStatistics statistics;
  for (const VkPipelineExecutableStatisticKHR& statistic : reported) {
    const std::string name = statistic.name;
    const std::optional<int64_t> value = integer_of(statistic);
    if (!value) continue;
    statistics.reported.emplace_back(name, *value);
    if (name == "Register Count" || name == "VGPRs") statistics.registers = value;
    if (name == "Local Memory Size" || name == "Scratch size" || name == "Scratch Memory Size") {
      statistics.local_bytes = *value & UINT32_MAX;  // No thread has 4 GiB: higher bits are not part of the size.
    }
  }
  return statistics;
}

}  // namespace

SlotTypes slot_types(const Program& program, const Dispatch& dispatch) {
  SlotTypes types;
  for (const Binding& binding : dispatch.bindings) {
    types.push_back(program.buffers.at(binding.buffer).image ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
                                                             : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER);
  }
  return types;
}

Pipeline::Pipeline(const SharedContext& context, const Shader& shader, const SlotTypes& slots,
                   VkPipelineCache cache) {
  ensure(!shader.spirv.empty(), "a shader has no SPIR-V");
  const std::string doing = "compiling the kernel " + shader.name;
  std::vector<VkDescriptorSetLayoutBinding> bindings(slots.size());
  for (uint32_t slot = 0; slot < bindings.size(); ++slot) {
    bindings[slot] = {slot, slots[slot], 1, VK_SHADER_STAGE_COMPUTE_BIT};
  }
  set_layout_ = create(context, vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                       {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                        .bindingCount = static_cast<uint32_t>(slots.size()),
                        .pBindings = bindings.data()},
                       doing);
  VkDescriptorSetLayout set = *set_layout_;
  const VkPushConstantRange params{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_constant_bytes};
  layout_ = create(context, vkCreatePipelineLayout, vkDestroyPipelineLayout,
                   {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                    .setLayoutCount = 1,
                    .pSetLayouts = &set,
                    .pushConstantRangeCount = 1,
                    .pPushConstantRanges = &params},
                   doing);
  const auto module = create(context, vkCreateShaderModule, vkDestroyShaderModule,
                             {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                              .codeSize = shader.spirv.size() * sizeof(uint32_t),
                              .pCode = shader.spirv.data()},
                             doing);
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .module = *module,
                                             .pName = "main"},
                                   .layout = *layout_};
  if (context->reports_statistics()) info.flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(context->device(), cache, 1, &info, nullptr, &pipeline), doing);
  pipeline_ = {context, pipeline, vkDestroyPipeline};
  if (context->reports_statistics()) statistics_ = statistics_of(context->device(), pipeline);
}

}  // namespace faltung::vulkan
