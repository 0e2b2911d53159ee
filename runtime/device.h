// Finds and opens Vulkan devices.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/limits.h"

namespace faltung {

namespace vulkan {
class Context;
class Staging;
}  // namespace vulkan

/// From the least to the most wanted.
enum class DeviceKind : uint8_t { Software, Other, Virtual, Integrated, Discrete };

struct DeviceInfo {
  int index = 0;
  std::string name;
  std::string driver;
  DeviceKind kind = DeviceKind::Other;
  Limits limits;
  std::array<uint8_t, 16> uuid{};  ///< The same in every API, so it tells which CUDA device this is.
};

struct DeviceOptions {
  std::optional<int> index;                   ///< In `list_devices()`. Without it, the best.
  bool validate = false;                      ///< Turns on the validation layers, synchronization checks included.
  int64_t staging_bytes = int64_t{32} << 20;  ///< The most host memory that transfers pass through.
};

/// Every device that has Vulkan 1.1 and a compute queue. With none, throws an Error that says what to install.
std::vector<DeviceInfo> list_devices();

/// A discrete GPU before an integrated one before software, and among equals the one with the most memory.
const DeviceInfo& best_device(const std::vector<DeviceInfo>& devices);

std::string_view name_of(DeviceKind kind);

/// An open device. Copies share it, any thread may use it, and it stays open while anything made from it lives.
class Device {
 public:
  explicit Device(const DeviceOptions& options = {});

  const DeviceInfo& info() const;
  const Limits& limits() const { return info().limits; }
  bool is_software() const { return info().kind == DeviceKind::Software; }

  /// The warnings and errors of the validation layers since the last call.
  std::vector<std::string> take_validation_messages() const;

  const std::shared_ptr<const vulkan::Context>& context() const { return context_; }
  vulkan::Staging& staging() const { return *staging_; }

 private:
  std::shared_ptr<const vulkan::Context> context_;
  std::shared_ptr<vulkan::Staging> staging_;
};

}  // namespace faltung
