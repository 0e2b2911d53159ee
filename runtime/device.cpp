#include "runtime/device.h"

#include <algorithm>

#include "runtime/vulkan/staging.h"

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

Device::Device(const DeviceOptions& options)
    : context_(std::make_shared<vulkan::Context>(options)),
      staging_(std::make_shared<vulkan::Staging>(context_, options.staging_bytes)) {}

const DeviceInfo& Device::info() const { return context_->adapter().info; }

std::vector<std::string> Device::take_validation_messages() const { return context_->instance().take_messages(); }

}  // namespace faltung
