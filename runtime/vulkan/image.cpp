#include "runtime/vulkan/image.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runtime/vulkan/commands.h"

namespace faltung::vulkan {
namespace {

constexpr VkImageSubresourceRange whole{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, VK_REMAINING_ARRAY_LAYERS};

VkImageUsageFlags usage_of(ImageFormat format) {
  return (format == ImageFormat::Sampled ? VK_IMAGE_USAGE_SAMPLED_BIT : VK_IMAGE_USAGE_STORAGE_BIT) |
         VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
}

VkFormat vulkan_format(ImageFormat format) {
  constexpr std::array formats{VK_FORMAT_R32_SFLOAT,
                               VK_FORMAT_R8G8B8A8_UNORM,
                               VK_FORMAT_R16G16B16A16_SFLOAT,
                               VK_FORMAT_R32G32B32A32_SFLOAT,
                               VK_FORMAT_B10G11R11_UFLOAT_PACK32,
                               VK_FORMAT_A2B10G10R10_UNORM_PACK32,
                               VK_FORMAT_B8G8R8A8_UNORM,
                               VK_FORMAT_R16_SFLOAT,
                               VK_FORMAT_R16G16_SFLOAT,
                               VK_FORMAT_R32G32_SFLOAT,
                               VK_FORMAT_R32G32B32A32_SFLOAT};
  return formats.at(static_cast<size_t>(format));
}

VkExtent3D plane_of(const ImageExtent& extent) {
  return {static_cast<uint32_t>(extent.width), static_cast<uint32_t>(extent.height), 1};
}

VkBufferImageCopy all_texels(const ImageExtent& extent) {
  return {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, static_cast<uint32_t>(extent.layers)},
          .imageExtent = plane_of(extent)};
}

}  // namespace

Image::Image(std::shared_ptr<Allocator> allocator, ImageFormat format, const Shape& shape, std::string_view purpose)
    : allocator_(std::move(allocator)), context_(allocator_->context()), format_(format), extent_(shape) {
  range_ = {.bytes = image_bytes(shape, format), .layout = VK_IMAGE_LAYOUT_GENERAL};
  require_fit(purpose);
  const std::string doing = fmt::format("allocating {} bytes for the image {}", bytes(), purpose);
  image_ = create(context_, vkCreateImage, vkDestroyImage,
                  {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                   .imageType = VK_IMAGE_TYPE_2D,
                   .format = vulkan_format(format),
                   .extent = plane_of(extent_),
                   .mipLevels = 1,
                   .arrayLayers = static_cast<uint32_t>(extent_.layers),
                   .samples = VK_SAMPLE_COUNT_1_BIT,
                   .usage = usage_of(format)},
                  doing);
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(context_->device(), *image_, &needs);
  memory_ = allocate_memory(context_, needs, backend::Place::Device, doing);
  check(vkBindImageMemory(context_->device(), *image_, *memory_, 0), doing);
  view_ = create(context_, vkCreateImageView, vkDestroyImageView,
                 {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                  .image = *image_,
                  .viewType = extent_.layered ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D,
                  .format = vulkan_format(format),
                  .subresourceRange = whole},
                 doing);
  range_.handle = *view_;
  clear();
}

void Image::require_fit(std::string_view purpose) const {
  const Adapter& adapter = context_->adapter();
  VkImageFormatProperties most{};
  const VkResult result =
      vkGetPhysicalDeviceImageFormatProperties(adapter.handle, vulkan_format(format_), VK_IMAGE_TYPE_2D,
                                               VK_IMAGE_TILING_OPTIMAL, usage_of(format_), 0, &most);
  if (result == VK_ERROR_FORMAT_NOT_SUPPORTED) {
    throw Error(Fault::Device, fmt::format("the image {} is {}, which {} has no storage images of", purpose,
                                           name_of(format_), adapter.info.name));
  }
  check(result, "asking how large an image may be");
  if (extent_.layers > most.maxArrayLayers) {
    throw Error(Fault::Device, fmt::format("the image {} has {} layers, but {} allows {}", purpose, extent_.layers,
                                           adapter.info.name, most.maxArrayLayers));
  }
  if (extent_.width <= most.maxExtent.width && extent_.height <= most.maxExtent.height) return;
  throw Error(Fault::Device,
              fmt::format("the image {} is {} wide and {} high, but {} allows {} by {}", purpose, extent_.width,
                          extent_.height, adapter.info.name, most.maxExtent.width, most.maxExtent.height));
}

void Image::clear() {
  Commands commands(context_);
  const VkImageMemoryBarrier to_general{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                        .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                        .image = *image_,
                                        .subresourceRange = whole};
  vkCmdPipelineBarrier(commands.recording(), VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0,
                       0, nullptr, 0, nullptr, 1, &to_general);
  const VkClearColorValue zero{};
  vkCmdClearColorImage(commands.recording(), *image_, VK_IMAGE_LAYOUT_GENERAL, &zero, 1, &whole);
  commands.finish();
}

void Image::copy_to(VkBuffer buffer) const {
  Commands commands(context_);
  const VkBufferImageCopy region = all_texels(extent_);
  vkCmdCopyImageToBuffer(commands.recording(), *image_, VK_IMAGE_LAYOUT_GENERAL, buffer, 1, &region);
  commands.finish();
}

void Image::copy_from(VkBuffer buffer) {
  Commands commands(context_);
  const VkBufferImageCopy region = all_texels(extent_);
  vkCmdCopyBufferToImage(commands.recording(), buffer, *image_, VK_IMAGE_LAYOUT_GENERAL, 1, &region);
  commands.finish();
}

void Image::write(int64_t offset, std::span<const std::byte> data) {
  const Allocation texels(allocator_, bytes(), backend::Place::Host, "an image's texels");
  if (std::ssize(data) < bytes()) copy_to(texels.buffer());
  std::ranges::copy(data, texels.range().mapped + offset);
  copy_from(texels.buffer());
}

void Image::read(int64_t offset, std::span<std::byte> data) const {
  const Allocation texels(allocator_, bytes(), backend::Place::Host, "an image's texels");
  copy_to(texels.buffer());
  std::copy_n(texels.range().mapped + offset, data.size(), data.begin());
}

}  // namespace faltung::vulkan
