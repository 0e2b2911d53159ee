#include "runtime/device.h"

#include <algorithm>

namespace faltung {

std::vector<DeviceInfo> list_devices() {
  const vulkan::Instance instance(false);
  std::vector<DeviceInfo> devices;
  for (const vulkan::Adapter& adapter : instance.adapters()) devices.push_back(adapter.info);
  return devices;
}

const DeviceInfo& best_device(const std::vector<DeviceInfo>& devices) {
  ensure(!devices.empty(), "there is no device to choose from");
  return *std::ranges::max_element(devices, {},
                                   [](const DeviceInfo& d) { return std::pair(d.kind, d.limits.memory_bytes); });
}

std::string_view name_of(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::Software: return "software";
    case DeviceKind::Virtual: return "virtual GPU";
    case DeviceKind::Integrated: return "integrated GPU";
    case DeviceKind::Discrete: return "discrete GPU";
    case DeviceKind::Other: break;
  }
  return "other";
}

Device::State::State(vulkan::SharedContext opened, const DeviceOptions& options)
    : context(std::move(opened)), staging(context, options.staging_bytes), pipelines(context, options.cache) {}

Device::Device(const DeviceOptions& options)
    : state_(std::make_shared<State>(std::make_shared<vulkan::Context>(options), options)) {}

const DeviceInfo& Device::info() const { return state_->context->adapter().info; }

std::vector<std::string> Device::take_validation_messages() const {
  const std::optional<vulkan::Instance>& instance = state_->context->instance();
  return instance ? instance->take_messages() : std::vector<std::string>{};
}

Limits limits_of(VkPhysicalDevice physical) { return vulkan::require_adapter(physical).info.limits; }

Device adopt_device(const VulkanDevice& device, const CacheOptions& cache) {
  return Device(
      std::make_shared<Device::State>(std::make_shared<vulkan::Context>(device), DeviceOptions{.cache = cache}));
}

}  // namespace faltung
