// Vulkan's functions, found in its loader at run time. In this namespace they hide the header's declarations.
#pragma once

#include <vulkan/vulkan.h>

// clang-format off
#define FALTUNG_VULKAN_FUNCTIONS(X) \
  X(vkAllocateCommandBuffers) X(vkAllocateDescriptorSets) X(vkAllocateMemory) X(vkBeginCommandBuffer) \
  X(vkBindBufferMemory) X(vkBindImageMemory) X(vkCmdBindDescriptorSets) X(vkCmdBindPipeline) \
  X(vkCmdClearColorImage) X(vkCmdCopyBuffer) X(vkCmdCopyBufferToImage) X(vkCmdCopyImageToBuffer) X(vkCmdDispatch) \
  X(vkCmdDispatchBase) X(vkCmdFillBuffer) X(vkCmdPipelineBarrier) X(vkCmdPushConstants) X(vkCmdResetQueryPool) \
  X(vkCmdWriteTimestamp) X(vkCreateBuffer) X(vkCreateCommandPool) X(vkCreateComputePipelines) \
  X(vkCreateDescriptorPool) X(vkCreateDescriptorSetLayout) X(vkCreateDevice) X(vkCreateFence) X(vkCreateImage) \
  X(vkCreateImageView) X(vkCreateInstance) X(vkCreatePipelineCache) X(vkCreatePipelineLayout) \
  X(vkCreateQueryPool) X(vkCreateShaderModule) X(vkDestroyBuffer) X(vkDestroyCommandPool) \
  X(vkDestroyDescriptorPool) X(vkDestroyDescriptorSetLayout) X(vkDestroyDevice) X(vkDestroyFence) \
  X(vkDestroyImage) X(vkDestroyImageView) X(vkDestroyInstance) X(vkDestroyPipeline) X(vkDestroyPipelineCache) \
  X(vkDestroyPipelineLayout) X(vkDestroyQueryPool) X(vkDestroyShaderModule) X(vkEndCommandBuffer) \
  X(vkEnumerateDeviceExtensionProperties) X(vkEnumerateInstanceExtensionProperties) X(vkEnumeratePhysicalDevices) \
  X(vkFreeMemory) X(vkGetBufferMemoryRequirements) X(vkGetDeviceProcAddr) X(vkGetDeviceQueue) X(vkGetFenceStatus) \
  X(vkGetImageMemoryRequirements) X(vkGetInstanceProcAddr) X(vkGetPhysicalDeviceFeatures) \
  X(vkGetPhysicalDeviceImageFormatProperties) X(vkGetPhysicalDeviceMemoryProperties) \
  X(vkGetPhysicalDeviceMemoryProperties2) X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceProperties2) \
  X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkGetPipelineCacheData) X(vkGetQueryPoolResults) X(vkMapMemory) \
  X(vkCmdUpdateBuffer) X(vkQueueSubmit) X(vkResetFences) X(vkUpdateDescriptorSets) X(vkWaitForFences)
// clang-format on

namespace faltung::vulkan {

#define FALTUNG_DECLARE(name) inline PFN_##name name = nullptr;
FALTUNG_VULKAN_FUNCTIONS(FALTUNG_DECLARE)
#undef FALTUNG_DECLARE

constexpr const char* no_driver_message =
    "no Vulkan 1.1 device was found. Install your GPU's Vulkan driver. On Debian and Ubuntu that is "
    "nvidia-vulkan-icd or NVIDIA's own driver for an NVIDIA GPU, and mesa-vulkan-drivers for AMD, for Intel "
    "and for running without a GPU";

/// Sets them, once. With no loader, throws a device Error.
void load_functions();

}  // namespace faltung::vulkan
