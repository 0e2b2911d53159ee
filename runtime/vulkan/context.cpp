#include "runtime/vulkan/context.h"

#include <utility>

namespace faltung::vulkan {
namespace {

Adapter adapter_of(const VulkanDevice& adopted) {
  if (!adopted.device) throw Error(Fault::Usage, "there is no VkDevice to adopt");
  Adapter adapter = require_adapter(adopted.physical, adopted.queue_family);
  adapter.info.limits.f64 = adopted.enabled.shaderFloat64 == VK_TRUE;
  adapter.info.limits.i64 = adopted.enabled.shaderInt64 == VK_TRUE;
  adapter.float_controls = {};  // The application may not have enabled their extension.
  return adapter;
}

}  // namespace

Context::Context(std::shared_ptr<const Instance> instance, Adapter adapter)
    : instance_(std::move(instance)),
      adapter_(std::move(adapter)),
      reports_statistics_(offers(adapter_.extensions, VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME)) {
  std::vector<const char*> extensions;
  for (const char* name :
       {VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME,
        VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, "VK_KHR_portability_subset"}) {
    if (offers(adapter_.extensions, name)) extensions.push_back(name);
  }
  void* chain = nullptr;
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
      .pipelineExecutableInfo = VK_TRUE};
  if (reports_statistics_) statistics.pNext = std::exchange(chain, &statistics);
#ifdef VK_EXT_pipeline_robustness
  // Without this feature NVIDIA's driver checks the bounds of every access, though nobody asked it to.
  VkPhysicalDevicePipelineRobustnessFeaturesEXT robustness{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_ROBUSTNESS_FEATURES_EXT, .pipelineRobustness = VK_TRUE};
  if (offers(adapter_.extensions, VK_EXT_PIPELINE_ROBUSTNESS_EXTENSION_NAME)) {
    extensions.push_back(VK_EXT_PIPELINE_ROBUSTNESS_EXTENSION_NAME);
    robustness.pNext = std::exchange(chain, &robustness);
  }
#endif
  VkPhysicalDeviceFeatures offered;
  vkGetPhysicalDeviceFeatures(adapter_.handle, &offered);
  const VkPhysicalDeviceFeatures features{
      .shaderStorageImageExtendedFormats = offered.shaderStorageImageExtendedFormats,
      .shaderStorageImageWriteWithoutFormat = offered.shaderStorageImageWriteWithoutFormat,
      .shaderFloat64 = adapter_.info.limits.f64,
      .shaderInt64 = adapter_.info.limits.i64};
  const std::array<float, 2> priorities{1, 1};
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter_.queue_family,
                                      .queueCount = std::min(adapter_.queues, 2U),
                                      .pQueuePriorities = priorities.data()};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = chain,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data(),
                                .pEnabledFeatures = &features};
  check(vkCreateDevice(adapter_.handle, &info, nullptr, &device_), "opening " + adapter_.info.name);
  for (uint32_t i = 0; i < queue.queueCount; ++i)
    vkGetDeviceQueue(device_, adapter_.queue_family, i, &queues_[i].handle);
}

Context::Context(const VulkanDevice& adopted) : adapter_(adapter_of(adopted)), device_(adopted.device) {
  queues_[0].handle = adopted.queue;
}

Context::~Context() {
  if (instance_) vkDestroyDevice(device_, nullptr);
}

void Context::submit(backend::Purpose purpose, VkCommandBuffer commands, VkFence done) const {
  const Queue& queue = queues_[purpose == backend::Purpose::Transfers && queues_[1].handle ? 1 : 0];
  if (!queue.handle) {
    throw Error(Fault::Usage, "the device was adopted without a queue, so Faltung can only record for it");
  }
  const VkSubmitInfo info{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  const std::scoped_lock lock(queue.mutex);
  check_work(vkQueueSubmit(queue.handle, 1, &info, done), "submitting work");
}

void Context::check_work(VkResult result, std::string_view doing) const {
  if (result == VK_ERROR_DEVICE_LOST) lost_ = true;
  check(result, doing);
}

}  // namespace faltung::vulkan
