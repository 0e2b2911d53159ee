// One Vulkan buffer with memory of its own.
#pragma once

#include "runtime/vulkan/context.h"

namespace faltung::vulkan {

class Allocation {
 public:
  enum class Place { Device, Host };

  /// `purpose` names it if there is no room.
  Allocation(const SharedContext& context, int64_t bytes, Place place, std::string_view purpose);

  VkBuffer buffer() const { return *buffer_; }
  int64_t bytes() const { return bytes_; }
  /// Coherent, for Place::Host.
  std::byte* mapped() const { return static_cast<std::byte*>(mapped_); }

  /// Counts the host's changes, so that all who share the buffer know when what they derived from it is stale.
  uint64_t version = 0;

 private:
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  int64_t bytes_;
  void* mapped_ = nullptr;
};

/// For one buffer or image. `doing` completes "while ...".
Owned<VkDeviceMemory> allocate_memory(const SharedContext& context, const VkMemoryRequirements& needs,
                                      Allocation::Place place, std::string_view doing);

}  // namespace faltung::vulkan
