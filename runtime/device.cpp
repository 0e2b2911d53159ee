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
    : context(std::move(opened)), staging(context, options.staging_bytes) {}

Device::Device(const DeviceOptions& options)
    : state_(std::make_shared<State>(std::make_shared<vulkan::Context>(options), options)) {}

const DeviceInfo& Device::info() const { return state_->context->adapter().info; }

std::vector<std::string> Device::take_validation_messages() const {
  return state_->context->instance().take_messages();
}

}  // namespace faltung
