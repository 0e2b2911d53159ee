#include "runtime/vulkan/result.h"

#include <fmt/core.h>

namespace faltung::vulkan {

void check(VkResult result, std::string_view doing) {
  if (result >= VK_SUCCESS) return;
  switch (result) {
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      throw Error(Fault::Device, fmt::format("the device ran out of memory while {}", doing));
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      throw Error(Fault::Device, fmt::format("the driver ran out of host memory while {}", doing));
    case VK_ERROR_DEVICE_LOST:
      throw Error(Fault::Device, fmt::format("the device was lost while {}: its driver was reset, or a kernel "
                                             "faulted or ran past the system's time limit",
                                             doing));
    default:
      throw Error(Fault::Device,
                  fmt::format("Vulkan failed with code {} while {}", static_cast<int>(result), doing));
  }
}

}  // namespace faltung::vulkan
