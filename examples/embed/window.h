// Stands for an application's own window and swapchain. It knows nothing of Faltung.
#pragma once

#include "application.h"

struct GLFWwindow;

class Window {
 public:
  /// Starts GLFW, and names what the application's instance needs.
  static std::vector<const char*> instance_extensions();

  /// The application's device has VK_KHR_swapchain. The user cannot make the window larger than `largest`.
  Window(Application& application, const char* title, VkExtent2D largest);
  ~Window();
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  /// Waits until something happens. False once the user has closed the window.
  bool wait();
  /// Returns when the window has that size, or after a second.
  void resize(VkExtent2D wanted);
  /// In pixels.
  VkExtent2D size() const;

  /// Shows an image of linear light that kernels have written.
  void show(const Application::Image& image);

 private:
  void make_swapchain();

  Application& application_;
  GLFWwindow* window_ = nullptr;
  VkSurfaceKHR surface_ = VK_NULL_HANDLE;
  VkFence acquired_ = VK_NULL_HANDLE;
  VkSwapchainKHR swapchain_ = VK_NULL_HANDLE;
  VkExtent2D extent_{};  ///< Of the swapchain. Zero if that is out of date.
  std::vector<VkImage> images_;
};
