// The connection to the Vulkan loader, and what its validation layers say.
#pragma once

#include <mutex>

#include "runtime/vulkan/adapter.h"

namespace faltung::vulkan {

class Instance {
 public:
  explicit Instance(bool validate);
  ~Instance();
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  /// Never empty: with no usable device it throws an Error that says what to install.
  std::vector<Adapter> adapters() const;
  std::vector<std::string> take_messages() const;

 private:
  void listen();

  VkInstance instance_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  mutable std::mutex mutex_;
  mutable std::vector<std::string> messages_;
};

}  // namespace faltung::vulkan
