// Moves bytes between the host and the device through one buffer of bounded size.
#pragma once

#include <span>

#include "runtime/vulkan/allocation.h"
#include "runtime/vulkan/commands.h"

namespace faltung::vulkan {

/// Bytes of one buffer.
struct Range {
  VkBuffer buffer = VK_NULL_HANDLE;
  int64_t offset = 0;
  int64_t bytes = 0;
  VkImageView image = VK_NULL_HANDLE;  ///< In place of a buffer, for a binding that is a storage image.
};

using RangeVisitor = std::function<void(Range)>;
/// Visits ranges in the order of their bytes on the host. There may be too many to hold in a list.
using Ranges = std::function<void(const RangeVisitor&)>;

/// Every call is complete when it returns. Threads take turns.
class Staging {
 public:
  Staging(SharedContext context, int64_t capacity);

  void upload(const Ranges& to, std::span<const std::byte> from);
  void download(const Ranges& from, std::span<std::byte> to);
  /// The ranges are whole words.
  void fill(std::span<const Range> ranges, uint32_t word);

 private:
  /// Copies that fit the staging buffer together, with its offsets as their source.
  struct Load {
    VkBuffer buffer = VK_NULL_HANDLE;
    std::vector<VkBufferCopy> regions;
    int64_t host_offset = 0;
    int64_t bytes = 0;
  };

  void for_each_load(const Ranges& ranges, int64_t total, const std::function<void(Load&)>& move);

  SharedContext context_;
  int64_t capacity_;
  std::mutex mutex_;
  Commands commands_;
  std::optional<Allocation> memory_;
};

}  // namespace faltung::vulkan
