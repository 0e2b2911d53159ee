#include "runtime/vulkan/pipeline.h"

#include <algorithm>

namespace faltung::vulkan {
namespace {

std::optional<int64_t> integer_of(const VkPipelineExecutableStatisticKHR& statistic) {
  switch (statistic.format) {
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR: return statistic.value.i64;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR: return static_cast<int64_t>(statistic.value.u64);
    default: return std::nullopt;
  }
}

/// The names are each driver's own: NVIDIA's, then Mesa's for AMD, Intel, Apple and Adreno.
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
    if (name == "GPRs") statistics.registers = (*value + 1) / 2;      // Halves.
    if (name == "Registers used") statistics.registers = *value * 4;  // Vectors.
    if (name == "Spilled VGPRs") statistics.local_bytes = *value * 4;
    if (name == "STP Count") statistics.local_bytes = *value * 4;  // Stores to private memory, so at most this.
    if (name == "Local Memory Size" || name == "Scratch Memory Size" || name == "Scratch") {
      statistics.local_bytes = *value & UINT32_MAX;  // No thread has 4 GiB: higher bits are not part of the size.
    }
  }
  return statistics;
}

std::string data_of(VkDevice device, VkPipelineCache cache) {
  size_t bytes = 0;
  if (vkGetPipelineCacheData(device, cache, &bytes, nullptr) != VK_SUCCESS) return {};
  std::string data(bytes, '\0');
  data.resize(vkGetPipelineCacheData(device, cache, &bytes, data.data()) == VK_SUCCESS ? bytes : 0);
  return data;
}

const ComputePipeline& pipeline_of(const backend::Launch& launch) {
  return static_cast<const ComputePipeline&>(*launch.kernel);
}

VkDescriptorType descriptor_type(backend::SlotKind kind) {
  if (kind == backend::SlotKind::Buffer) return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  return kind == backend::SlotKind::SampledImage ? VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE
                                                 : VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
}

void bind_slot(VkDevice device, VkDescriptorSet set, uint32_t slot, VkDescriptorType type,
               const backend::Range& range) {
  const VkDescriptorBufferInfo buffer{static_cast<VkBuffer>(range.handle), static_cast<VkDeviceSize>(range.offset),
                                      static_cast<VkDeviceSize>(range.bytes)};
  const VkDescriptorImageInfo image{.imageView = static_cast<VkImageView>(range.handle),
                                    .imageLayout = static_cast<VkImageLayout>(range.layout)};
  const bool is_image = type != VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set,
                                   .dstBinding = slot,
                                   .descriptorCount = 1,
                                   .descriptorType = type,
                                   .pImageInfo = is_image ? &image : nullptr,
                                   .pBufferInfo = is_image ? nullptr : &buffer};
  vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
}

Owned<VkDescriptorPool> pool_for(const SharedContext& context, std::span<const backend::Launch> launches) {
  // No count may be zero.
  std::array<VkDescriptorPoolSize, 3> sizes{{{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1},
                                             {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 1},
                                             {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 1}}};
  for (const backend::Launch& launch : launches) {
    for (const VkDescriptorType type : pipeline_of(launch).slot_types())
      ++std::ranges::find(sizes, type, &VkDescriptorPoolSize::type)->descriptorCount;
  }
  return create(context, vkCreateDescriptorPool, vkDestroyDescriptorPool,
                {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                 .maxSets = static_cast<uint32_t>(launches.size() + 1),
                 .poolSizeCount = static_cast<uint32_t>(sizes.size()),
                 .pPoolSizes = sizes.data()},
                "binding buffers");
}

}  // namespace

Owned<VkDescriptorPool> bind_launches(const SharedContext& context, std::span<backend::Launch> launches) {
  Owned<VkDescriptorPool> pool = pool_for(context, launches);
  for (backend::Launch& launch : launches) {
    // Setup can run before the other dispatches have their memory.
    if (!std::ranges::all_of(launch.slots, &backend::Range::handle)) continue;
    VkDescriptorSetLayout layout = pipeline_of(launch).set_layout();
    const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                           .descriptorPool = *pool,
                                           .descriptorSetCount = 1,
                                           .pSetLayouts = &layout};
    VkDescriptorSet set = VK_NULL_HANDLE;
    check(vkAllocateDescriptorSets(context->device(), &info, &set), "binding buffers");
    for (uint32_t slot = 0; slot < launch.slots.size(); ++slot)
      bind_slot(context->device(), set, slot, pipeline_of(launch).slot_types()[slot], launch.slots[slot]);
    launch.binding = set;
  }
  return pool;
}

ComputePipeline::ComputePipeline(const SharedContext& context, const Shader& shader,
                                 const backend::SlotKinds& slots, std::string* compiled)
    : context_(context), takes_slices_(context->adapter().info.kind == DeviceKind::Software) {
  for (const backend::SlotKind kind : slots) slot_types_.push_back(descriptor_type(kind));
  make_layouts("compiling the kernel " + shader.name);
  Owned<VkPipelineCache> cache;
  if (compiled) {
    cache = create(context, vkCreatePipelineCache, vkDestroyPipelineCache,
                   {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                    .initialDataSize = compiled->size(),
                    .pInitialData = compiled->data()},
                   "opening a pipeline cache");
  }
  pipeline_ = compile(shader, *cache, takes_slices_);
  if (context->reports_statistics()) statistics = statistics_of(context->device(), *pipeline_);
  if (compiled && compiled->empty()) *compiled = data_of(context->device(), *cache);
}

VkPipeline ComputePipeline::handle_for_slices(const Shader& shader) const {
  if (takes_slices_) return *pipeline_;
  const std::scoped_lock lock(mutex_);
  if (!*for_slices_) for_slices_ = compile(shader, VK_NULL_HANDLE, true);
  return *for_slices_;
}

void ComputePipeline::make_layouts(std::string_view doing) {
  std::vector<VkDescriptorSetLayoutBinding> bindings(slot_types_.size());
  for (uint32_t slot = 0; slot < bindings.size(); ++slot) {
    bindings[slot] = {slot, slot_types_[slot], 1, VK_SHADER_STAGE_COMPUTE_BIT};
  }
  set_layout_ = create(context_, vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                       {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                        .bindingCount = static_cast<uint32_t>(bindings.size()),
                        .pBindings = bindings.data()},
                       doing);
  VkDescriptorSetLayout set = *set_layout_;
  const VkPushConstantRange params{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_constant_bytes};
  layout_ = create(context_, vkCreatePipelineLayout, vkDestroyPipelineLayout,
                   {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                    .setLayoutCount = 1,
                    .pSetLayouts = &set,
                    .pushConstantRangeCount = 1,
                    .pPushConstantRanges = &params},
                   doing);
}

Owned<VkPipeline> ComputePipeline::compile(const Shader& shader, VkPipelineCache cache, bool for_slices) const {
  ensure(!shader.spirv.empty(), "a shader has no SPIR-V");
  const std::string doing = "compiling the kernel " + shader.name;
  const std::vector<uint32_t> words = with_float_controls(shader, context_->adapter().float_controls);
  const auto module = create(context_, vkCreateShaderModule, vkDestroyShaderModule,
                             {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                              .codeSize = words.size() * sizeof(uint32_t),
                              .pCode = words.data()},
                             doing);
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .module = *module,
                                             .pName = "main"},
                                   .layout = *layout_};
  if (for_slices) info.flags |= VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
  if (context_->reports_statistics()) info.flags |= VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(context_->device(), cache, 1, &info, nullptr, &pipeline), doing);
  return {context_, pipeline, vkDestroyPipeline};
}

}  // namespace faltung::vulkan
