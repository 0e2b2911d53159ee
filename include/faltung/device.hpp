// Finds and opens Vulkan devices.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "faltung/cache.hpp"
#include "faltung/limits.hpp"

namespace faltung {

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
  int64_t staging_bytes = int64_t{32} << 20;  ///< The most host memory that a transfer passes through.
  CacheOptions cache;                         ///< For the driver's pipelines.
};

/// Every device that has Vulkan 1.1 and a compute queue. With none, throws an Error that says what to install.
FALTUNG_API std::vector<DeviceInfo> list_devices();

/// A discrete GPU before an integrated one before software, and among equals the one with the most memory.
FALTUNG_API const DeviceInfo& best_device(const std::vector<DeviceInfo>& devices);

FALTUNG_API std::string_view name_of(DeviceKind kind);

/// An open device. Copies share it, any thread may use it, and it stays open while anything made from it lives.
class FALTUNG_API Device {
 public:
  explicit Device(const DeviceOptions& options = {});

  const DeviceInfo& info() const;
  const Limits& limits() const { return info().limits; }
  bool is_software() const { return info().kind == DeviceKind::Software; }

  /// The warnings and errors of the validation layers since the last call.
  std::vector<std::string> take_validation_messages() const;

  /// Holds for copies of one Device.
  bool operator==(const Device&) const = default;

  // For the library itself.
  struct State;
  explicit Device(std::shared_ptr<State> state) : state_(std::move(state)) {}
  State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

}  // namespace faltung
