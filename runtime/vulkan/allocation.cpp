#include "runtime/vulkan/allocation.h"

#include <fmt/core.h>

namespace faltung::vulkan {
namespace {

/// Drivers list the plainest and fastest types first.
uint32_t memory_type(const VkPhysicalDeviceMemoryProperties& memory, uint32_t allowed, Allocation::Place place) {
  const bool host = place == Allocation::Place::Host;
  const VkMemoryPropertyFlags needed =
      host ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
  const VkMemoryPropertyFlags wanted =
      host ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  for (const VkMemoryPropertyFlags flags : {needed | wanted, needed}) {
    for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      if ((allowed >> i & 1) && (memory.memoryTypes[i].propertyFlags & flags) == flags) return i;
    }
  }
  throw Error(Fault::Device, "the device has no memory that can hold a storage buffer");
}

}  // namespace

Owned<VkDeviceMemory> allocate_memory(const SharedContext& context, const VkMemoryRequirements& needs,
                                      Allocation::Place place, std::string_view doing) {
  return create(context, vkAllocateMemory, vkFreeMemory,
                {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                 .allocationSize = needs.size,
                 .memoryTypeIndex = memory_type(context->adapter().memory, needs.memoryTypeBits, place)},
                doing);
}

Allocation::Allocation(const SharedContext& context, int64_t bytes, Place place, std::string_view purpose)
    : bytes_(bytes) {
  const std::string doing = fmt::format("allocating {} bytes for {}", bytes, purpose);
  buffer_ = create(context, vkCreateBuffer, vkDestroyBuffer,
                   {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                    .size = static_cast<VkDeviceSize>(bytes),
                    .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                             VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                   doing);
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(context->device(), *buffer_, &needs);
  memory_ = allocate_memory(context, needs, place, doing);
  check(vkBindBufferMemory(context->device(), *buffer_, *memory_, 0), doing);
  if (place == Place::Host) check(vkMapMemory(context->device(), *memory_, 0, VK_WHOLE_SIZE, 0, &mapped_), doing);
}

}  // namespace faltung::vulkan
