// One image with memory of its own.
#pragma once

#include "program/image.h"
#include "runtime/vulkan/allocation.h"

namespace faltung::vulkan {

/// It stays in the layout GENERAL. Every call is complete when it returns.
class Image final : public backend::Image {
 public:
  Image(std::shared_ptr<Allocator> allocator, ImageFormat format, const Shape& shape, std::string_view purpose);

  void write(int64_t offset, std::span<const std::byte> data) override;
  void read(int64_t offset, std::span<std::byte> data) const override;

 private:
  int64_t bytes() const { return range_.bytes; }
  void require_fit(std::string_view purpose) const;
  void clear();
  void copy_to(VkBuffer buffer) const;
  void copy_from(VkBuffer buffer);

  std::shared_ptr<Allocator> allocator_;
  SharedContext context_;
  ImageFormat format_;
  ImageExtent extent_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkImage> image_;
  Owned<VkImageView> view_;
};

}  // namespace faltung::vulkan
