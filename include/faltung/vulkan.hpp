// For an application that has a Vulkan device of its own, and records programs into its own command buffers.
#pragma once

#include <vulkan/vulkan_core.h>

#include "faltung/runtime.hpp"

namespace faltung {

/// The limits of a device that has every feature of the physical device enabled. With these a program can be
/// compiled, and `needs_of` and `features_of` asked, before the device is created.
FALTUNG_API Limits limits_of(VkPhysicalDevice physical);
/// The features that a device must have enabled. No program needs an extension.
FALTUNG_API VkPhysicalDeviceFeatures features_of(const Program& program);

/// A device of an instance that was created for Vulkan 1.1 or later.
struct VulkanDevice {
  VkPhysicalDevice physical = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  VkPhysicalDeviceFeatures enabled{};
  uint32_t queue_family = 0;  ///< One that computes.
  /// Only `run` and DeviceArray submit, and the application must leave the queue alone during those calls.
  /// A Recorder needs none.
  VkQueue queue = VK_NULL_HANDLE;
};

/// The application's device must outlive the result and all that is made from it.
FALTUNG_API Device adopt_device(const VulkanDevice& device, const CacheOptions& cache = {});

/// Bytes of a buffer that has VK_BUFFER_USAGE_STORAGE_BUFFER_BIT. The offset is a multiple of the device's
/// minStorageBufferOffsetAlignment; any other offset belongs in the array's Placement.
struct BufferRange {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceSize offset = 0;
  VkDeviceSize bytes = 0;
};

/// Where the application keeps an input, const or output.
struct Resource {
  Resource(std::string bound, BufferRange range) : name(std::move(bound)), ranges{range} {}
  /// One range for each piece of the array's Buffer.
  Resource(std::string bound, std::vector<BufferRange> pieces)
      : name(std::move(bound)), ranges(std::move(pieces)) {}
  /// A 2-D view of the array's height and width, or for [L, H, W, C] a 2-D array view of L layers. A storage image
  /// has the format of the array's Placement, and VK_IMAGE_USAGE_STORAGE_BIT. A sampled one has
  /// VK_IMAGE_USAGE_SAMPLED_BIT, and may be in another layout than GENERAL when the commands run.
  Resource(std::string bound, VkImageView view, VkImageLayout in = VK_IMAGE_LAYOUT_GENERAL)
      : name(std::move(bound)), image(view), layout(in) {}

  std::string name;
  std::vector<BufferRange> ranges;
  VkImageView image = VK_NULL_HANDLE;
  VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;
};

struct ParamValue {
  ParamValue() = default;
  template <std::convertible_to<double> Number>
  ParamValue(std::string_view param, Number number) : name(param), value(static_cast<double>(number)) {}

  std::string_view name;
  double value = 0;
};

/// A program bound to the application's buffers and images. Making one allocates; recording never allocates,
/// submits or waits. Copies share it, any number of threads may record it, and it must live until its commands have
/// run.
///
/// What is recorded waits for earlier kernels and copies on the queue, so runs may follow each other and share
/// scratch. Any other stage that writes an input, and whatever reads an output, needs the application's barrier.
/// Recording changes the compute pipeline, descriptor set 0 and the push constants.
class FALTUNG_API Recorder {
 public:
  /// Every input, const and output needs a Resource, except an output that replaces an input. Nothing that is
  /// written may overlap anything else. `scratch` is one range of `Needs::scratch_bytes`, or several that hold the
  /// scratch pieces in turn. With none, the Recorder allocates its own. `setup` is the same for
  /// `Needs::setup_bytes`, in buffers that also have VK_BUFFER_USAGE_TRANSFER_DST_BIT, and holds its contents from
  /// `record_setup` on. Given both, the Recorder allocates no device memory.
  Recorder(const Executable& executable, const std::vector<Resource>& resources,
           const std::vector<BufferRange>& scratch = {}, const std::vector<BufferRange>& setup = {});

  /// Another Recorder, with some inputs and outputs changed. The two share their scratch and one setup.
  Recorder with(const std::vector<Resource>& changed) const;

  /// Must run once before the first run, and again after a const has changed.
  void record_setup(VkCommandBuffer commands) const;
  /// A param that is not given has its default. The values are copied into the commands.
  void record(VkCommandBuffer commands, std::span<const ParamValue> params = {}) const;
  void record(VkCommandBuffer commands, std::initializer_list<ParamValue> params) const {
    record(commands, std::span(params.begin(), params.size()));
  }

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace faltung
