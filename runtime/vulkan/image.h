// One storage image with memory of its own.
#pragma once

#include <span>

#include "faltung/types.hpp"
#include "runtime/vulkan/context.h"

namespace faltung::vulkan {

/// It starts zeroed, and stays in the layout GENERAL. Every call is complete when it returns.
class Image {
 public:
  /// `shape` starts with the height and the width. `purpose` names it if there is no room.
  Image(SharedContext context, ImageFormat format, const Shape& shape, std::string_view purpose);

  VkImageView view() const { return *view_; }
  ImageFormat format() const { return format_; }

  /// Bytes of its texels, row after row with no gaps.
  void write(int64_t offset, std::span<const std::byte> data);
  void read(int64_t offset, std::span<std::byte> data) const;

  /// As Allocation::version.
  uint64_t version = 0;

 private:
  int64_t bytes() const { return int64_t{extent_.width} * extent_.height * bytes_of(format_); }
  void require_fit(std::string_view purpose) const;
  void clear();
  void copy_to(VkBuffer buffer) const;
  void copy_from(VkBuffer buffer);

  SharedContext context_;
  ImageFormat format_;
  VkExtent3D extent_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkImage> image_;
  Owned<VkImageView> view_;
};

}  // namespace faltung::vulkan
