// What a physical device offers.
#pragma once

#include "faltung/device.hpp"
#include "runtime/vulkan/float_controls.h"
#include "runtime/vulkan/result.h"

namespace faltung::vulkan {

struct Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  DeviceInfo info;
  VkPhysicalDeviceMemoryProperties memory{};
  std::vector<VkExtensionProperties> extensions;
  int64_t cores = 0;  ///< 0 if the driver does not tell.
  uint32_t queue_family = 0;
  uint32_t queues = 1;  ///< In that family.
  int64_t binding_alignment = 256;
  std::string cache_identity;   ///< Differs where a pipeline cache would not carry over.
  uint32_t timestamp_bits = 0;  ///< 0 if the queue keeps no time.
  double timestamp_period_ns = 0;
  FloatControls float_controls;
  bool takes_base = true;  ///< Whether a dispatch may start past its first workgroup.
};

/// Nothing for a device without Vulkan 1.1 or a compute queue. Without a family, takes the first that computes.
std::optional<Adapter> describe(VkPhysicalDevice device, std::optional<uint32_t> queue_family = {});
/// The same for an application's device, with an Error for nothing.
Adapter require_adapter(VkPhysicalDevice device, std::optional<uint32_t> queue_family = {});

/// What the driver's budget for this process has left, or else the size of the device's memory.
int64_t free_memory(const Adapter& adapter);

bool offers(const std::vector<VkExtensionProperties>& extensions, std::string_view name);

}  // namespace faltung::vulkan
