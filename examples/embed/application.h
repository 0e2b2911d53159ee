// Stands for an application's own Vulkan code. It knows nothing of Faltung.
#pragma once

#include <vulkan/vulkan.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

/// Throws if the call failed.
void check(VkResult result);

inline bool operator==(VkExtent2D a, VkExtent2D b) { return a.width == b.width && a.height == b.height; }

/// An instance under the validation layers, with its first physical device. It frees all that it made.
class Application {
 public:
  /// In memory that the host sees.
  struct Buffer {
    VkBuffer handle = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
    std::span<std::byte> bytes;

    template <class T>
    std::span<T> as() const {
      return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
    }
  };

  struct Image {
    VkImage handle = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
    VkImageView view = VK_NULL_HANDLE;
    VkExtent3D extent{};
  };

  explicit Application(std::vector<const char*> extensions = {});
  ~Application();
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;

  void open_device(const VkPhysicalDeviceFeatures& features, const std::vector<const char*>& extensions = {});

  Buffer make_buffer(size_t bytes);
  void destroy(const Buffer& buffer);
  /// In the general layout. It can be copied to and from.
  Image make_image(VkFormat format, uint32_t width, uint32_t height, VkImageUsageFlags usage);
  void destroy(const Image& image);

  /// Submits what `record` records, and waits until the host can see the results.
  void run(const std::function<void(VkCommandBuffer)>& record);
  /// Waits for all that came before.
  static void change_layout(VkCommandBuffer commands, const Image& image, VkImageLayout from, VkImageLayout to);
  static void upload(VkCommandBuffer commands, const Buffer& from, const Image& to);
  /// Waits for the kernels before it.
  static void download(VkCommandBuffer commands, const Image& from, const Buffer& to);

  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  uint32_t queue_family = 0;
  VkQueue queue = VK_NULL_HANDLE;
  std::vector<std::string> complaints;  ///< Of the validation layers.

 private:
  VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags);

  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  std::vector<Buffer> buffers_;
  std::vector<Image> images_;
};
