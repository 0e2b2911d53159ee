#include "runtime/vulkan/adapter.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace faltung::vulkan {
namespace {

/// NVIDIA reports a range of 2^32 - 1 bytes, but this is the most that works.
constexpr uint64_t largest_binding = 4292870144;
/// Some drivers allow a million. More than the profiles' would only make plans differ from theirs.
constexpr uint32_t most_bindings = 64;

/// Properties of an extension, or of Vulkan 1.1.
template <class Properties>
Properties query(VkPhysicalDevice device, VkStructureType type) {
  Properties properties{.sType = type};
  VkPhysicalDeviceProperties2 head{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &properties};
  vkGetPhysicalDeviceProperties2(device, &head);
  return properties;
}

DeviceKind kind_of(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return DeviceKind::Discrete;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return DeviceKind::Integrated;
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: return DeviceKind::Virtual;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return DeviceKind::Software;
    default: return DeviceKind::Other;
  }
}

std::string driver_of(const Adapter& adapter) {
  if (!offers(adapter.extensions, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)) return "unknown driver";
  const auto driver =
      query<VkPhysicalDeviceDriverProperties>(adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
  return fmt::format("{} {}", driver.driverName, driver.driverInfo);
}

FloatControls float_controls_of(const Adapter& adapter) {
  if (!offers(adapter.extensions, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME)) return {};
  const auto controls = query<VkPhysicalDeviceFloatControlsProperties>(
      adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES);
  return {controls.shaderSignedZeroInfNanPreserveFloat32 == VK_TRUE,
          controls.shaderSignedZeroInfNanPreserveFloat64 == VK_TRUE};
}

/// A driver that may pick a size for each kernel gives none to rely on.
int64_t fixed_subgroup_size(const Adapter& adapter) {
  if (!offers(adapter.extensions, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) return 0;
  const auto sizes = query<VkPhysicalDeviceSubgroupSizeControlPropertiesEXT>(
      adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT);
  return sizes.minSubgroupSize == sizes.maxSubgroupSize ? sizes.minSubgroupSize : 0;
}

int64_t cores_of(const Adapter& adapter) {
  if (offers(adapter.extensions, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    return query<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
               adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
        .shaderSMCount;
  }
  if (!offers(adapter.extensions, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) return 0;
  return query<VkPhysicalDeviceShaderCoreProperties2AMD>(
             adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD)
      .activeComputeUnitCount;
}

uint64_t largest_buffer(const Adapter& adapter) {
  if (!offers(adapter.extensions, VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) return UINT64_MAX;
  return query<VkPhysicalDeviceMaintenance4PropertiesKHR>(
             adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES_KHR)
      .maxBufferSize;
}

size_t largest_local_heap(const VkPhysicalDeviceMemoryProperties& memory) {
  const std::span heaps(memory.memoryHeaps, memory.memoryHeapCount);
  const auto local_size = [](const VkMemoryHeap& heap) {
    return heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT ? heap.size : 0;
  };
  return std::ranges::max_element(heaps, {}, local_size) - heaps.begin();
}

Limits limits_of(const Adapter& adapter, const VkPhysicalDeviceLimits& reported) {
  VkPhysicalDeviceFeatures features;
  vkGetPhysicalDeviceFeatures(adapter.handle, &features);
  const auto allocation = query<VkPhysicalDeviceMaintenance3Properties>(
      adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
  const auto binding = std::min<uint64_t>({reported.maxStorageBufferRange, allocation.maxMemoryAllocationSize,
                                           largest_buffer(adapter), largest_binding});
  const uint32_t* groups = reported.maxComputeWorkGroupCount;
  return {
      .shared_bytes = reported.maxComputeSharedMemorySize,
      .threads = std::min(reported.maxComputeWorkGroupInvocations, reported.maxComputeWorkGroupSize[0]),
      .max_groups = {std::min<int64_t>(groups[0], INT32_MAX), std::min<int64_t>(groups[1], INT32_MAX),
                     std::min<int64_t>(groups[2], INT32_MAX)},
      .max_binding_bytes = static_cast<int64_t>(binding / 16 * 16),
      .max_bindings = std::min(
          {reported.maxPerStageDescriptorStorageBuffers, reported.maxDescriptorSetStorageBuffers, most_bindings}),
      .memory_bytes = static_cast<int64_t>(adapter.memory.memoryHeaps[largest_local_heap(adapter.memory)].size),
      .subgroup = fixed_subgroup_size(adapter),
      .f64 = features.shaderFloat64 == VK_TRUE,
      .i64 = features.shaderInt64 == VK_TRUE,
  };
}

}  // namespace

std::optional<Adapter> describe(VkPhysicalDevice device, std::optional<uint32_t> queue_family) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(device, &properties);
  const auto families = enumerate<VkQueueFamilyProperties>(
      [&](uint32_t* count, auto data) { vkGetPhysicalDeviceQueueFamilyProperties(device, count, data); });
  const auto family = std::ranges::find_if(families, [&](auto& f) {
    return (f.queueFlags & VK_QUEUE_COMPUTE_BIT) && (!queue_family || *queue_family == &f - families.data());
  });
  if (properties.apiVersion < VK_API_VERSION_1_1 || family == families.end()) return std::nullopt;

  Adapter adapter{.handle = device,
                  .queue_family = static_cast<uint32_t>(family - families.begin()),
                  .queues = family->queueCount,
                  .binding_alignment = static_cast<int64_t>(properties.limits.minStorageBufferOffsetAlignment),
                  .timestamp_bits = family->timestampValidBits,
                  .timestamp_period_ns = properties.limits.timestampPeriod};
  vkGetPhysicalDeviceMemoryProperties(device, &adapter.memory);
  adapter.extensions = enumerate<VkExtensionProperties>([&](uint32_t* count, auto data) {
    check(vkEnumerateDeviceExtensionProperties(device, nullptr, count, data), "listing a device's extensions");
  });
  adapter.info = {.name = properties.deviceName,
                  .driver = driver_of(adapter),
                  .kind = kind_of(properties.deviceType),
                  .limits = limits_of(adapter, properties.limits)};
  adapter.cores = cores_of(adapter);
  adapter.float_controls = float_controls_of(adapter);
  // Under NVIDIA's driver 580 a kernel that ran in slices gave wrong results, as if each slice started at 0.
  constexpr uint32_t nvidia = 0x10DE;
  adapter.takes_base = properties.vendorID != nvidia;
  const auto ids = query<VkPhysicalDeviceIDProperties>(device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
  std::ranges::copy(ids.deviceUUID, adapter.info.uuid.begin());
  adapter.cache_identity =
      fmt::format("{} {} {} {} {} {:02x}", adapter.info.name, adapter.info.driver, properties.vendorID,
                  properties.deviceID, properties.driverVersion, fmt::join(properties.pipelineCacheUUID, ""));
  return adapter;
}

Adapter require_adapter(VkPhysicalDevice device, std::optional<uint32_t> queue_family) {
  if (!device) throw Error(Fault::Usage, "the VkPhysicalDevice is null");
  load_functions();
  if (std::optional<Adapter> adapter = describe(device, queue_family)) return std::move(*adapter);
  if (!describe(device)) throw Error(Fault::Device, "the device lacks Vulkan 1.1 or a compute queue");
  throw Error(Fault::Usage, fmt::format("the device has no queue family {} that computes", *queue_family));
}

int64_t free_memory(const Adapter& adapter) {
  const int64_t all = adapter.info.limits.memory_bytes;
  // A software device's memory is the host's, which the system pages.
  if (adapter.info.kind == DeviceKind::Software || !offers(adapter.extensions, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME))
    return all;
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 head{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                         .pNext = &budget};
  vkGetPhysicalDeviceMemoryProperties2(adapter.handle, &head);
  const size_t heap = largest_local_heap(adapter.memory);
  return std::clamp<int64_t>(static_cast<int64_t>(budget.heapBudget[heap] - budget.heapUsage[heap]), 0, all);
}

bool offers(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::ranges::any_of(extensions, [&](const auto& extension) { return name == extension.extensionName; });
}

}  // namespace faltung::vulkan
