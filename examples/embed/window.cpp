#include "window.h"

#include <GLFW/glfw3.h>

#include <algorithm>
#include <stdexcept>

namespace {

VkImageBlit stretch(VkExtent3D from, VkExtent2D to) {
  const VkImageSubresourceLayers colour{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
  const auto corner = [](auto size) {
    return VkOffset3D{static_cast<int32_t>(size.width), static_cast<int32_t>(size.height), 1};
  };
  return {colour, {{}, corner(from)}, colour, {{}, corner(to)}};
}

}  // namespace

std::vector<const char*> Window::instance_extensions() {
  uint32_t count = 0;
  const char** names = glfwInit() ? glfwGetRequiredInstanceExtensions(&count) : nullptr;
  if (names == nullptr) throw std::runtime_error("there is no display that Vulkan can draw on");
  return {names, names + count};
}

Window::Window(Application& application, const char* title, VkExtent2D largest) : application_(application) {
  glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API);
  window_ = glfwCreateWindow(640, 360, title, nullptr, nullptr);
  if (window_ == nullptr) throw std::runtime_error("cannot open a window");
  glfwSetWindowSizeLimits(window_, 1, 1, static_cast<int>(largest.width), static_cast<int>(largest.height));
  check(glfwCreateWindowSurface(application.instance, window_, nullptr, &surface_));
  VkBool32 presents = VK_FALSE;
  check(vkGetPhysicalDeviceSurfaceSupportKHR(application.physical, application.queue_family, surface_, &presents));
  if (!presents) throw std::runtime_error("the first device cannot draw in the window");
  const VkFenceCreateInfo fence{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  check(vkCreateFence(application.device, &fence, nullptr, &acquired_));
}

Window::~Window() {
  vkDeviceWaitIdle(application_.device);
  vkDestroySwapchainKHR(application_.device, swapchain_, nullptr);
  vkDestroyFence(application_.device, acquired_, nullptr);
  vkDestroySurfaceKHR(application_.instance, surface_, nullptr);
  glfwDestroyWindow(window_);
}

bool Window::wait() {
  glfwWaitEvents();
  return !glfwWindowShouldClose(window_);
}

void Window::resize(VkExtent2D wanted) {
  glfwSetWindowSize(window_, static_cast<int>(wanted.width), static_cast<int>(wanted.height));
  for (const double end = glfwGetTime() + 1; size() != wanted && glfwGetTime() < end;) glfwWaitEventsTimeout(0.01);
}

VkExtent2D Window::size() const {
  int width = 0, height = 0;
  glfwGetFramebufferSize(window_, &width, &height);
  return {static_cast<uint32_t>(width), static_cast<uint32_t>(height)};
}

void Window::make_swapchain() {
  VkSurfaceCapabilitiesKHR can;
  check(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(application_.physical, surface_, &can));
  extent_ = can.currentExtent.width == UINT32_MAX ? size() : can.currentExtent;
  uint32_t count = 0;
  check(vkGetPhysicalDeviceSurfaceFormatsKHR(application_.physical, surface_, &count, nullptr));
  std::vector<VkSurfaceFormatKHR> formats(count);
  check(vkGetPhysicalDeviceSurfaceFormatsKHR(application_.physical, surface_, &count, formats.data()));
  const VkSurfaceFormatKHR format = std::ranges::max(formats, {}, [](VkSurfaceFormatKHR offered) {
    return offered.format == VK_FORMAT_B8G8R8A8_SRGB || offered.format == VK_FORMAT_R8G8B8A8_SRGB;
  });
  const VkSwapchainCreateInfoKHR info{.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                      .surface = surface_,
                                      .minImageCount = can.minImageCount,
                                      .imageFormat = format.format,
                                      .imageColorSpace = format.colorSpace,
                                      .imageExtent = extent_,
                                      .imageArrayLayers = 1,
                                      .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                                      .preTransform = can.currentTransform,
                                      .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                      .presentMode = VK_PRESENT_MODE_FIFO_KHR,
                                      .oldSwapchain = swapchain_};
  check(vkCreateSwapchainKHR(application_.device, &info, nullptr, &swapchain_));
  vkDestroySwapchainKHR(application_.device, info.oldSwapchain, nullptr);
  check(vkGetSwapchainImagesKHR(application_.device, swapchain_, &count, nullptr));
  images_.resize(count);
  check(vkGetSwapchainImagesKHR(application_.device, swapchain_, &count, images_.data()));
}

// Each step waits on the host, which keeps this short. An engine would use semaphores.
void Window::show(const Application::Image& image) {
  if (extent_ != size()) make_swapchain();
  uint32_t index = 0;
  VkResult result =
      vkAcquireNextImageKHR(application_.device, swapchain_, UINT64_MAX, VK_NULL_HANDLE, acquired_, &index);
  if (result >= VK_SUCCESS) {
    check(vkWaitForFences(application_.device, 1, &acquired_, VK_TRUE, UINT64_MAX));
    check(vkResetFences(application_.device, 1, &acquired_));
    application_.run([&](VkCommandBuffer commands) {
      const Application::Image screen{images_[index]};
      const VkImageLayout drawing = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
      const VkImageBlit region = stretch(image.extent, extent_);
      Application::change_layout(commands, image, VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_GENERAL);
      Application::change_layout(commands, screen, VK_IMAGE_LAYOUT_UNDEFINED, drawing);
      vkCmdBlitImage(commands, image.handle, VK_IMAGE_LAYOUT_GENERAL, screen.handle, drawing, 1, &region,
                     VK_FILTER_NEAREST);
      Application::change_layout(commands, screen, drawing, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
    });
    const VkPresentInfoKHR present{VK_STRUCTURE_TYPE_PRESENT_INFO_KHR, nullptr, 0, nullptr, 1, &swapchain_, &index};
    result = vkQueuePresentKHR(application_.queue, &present);
    check(vkQueueWaitIdle(application_.queue));
  }
  if (result == VK_ERROR_OUT_OF_DATE_KHR) {
    extent_ = {};  // The window has changed again, and another frame follows.
  } else {
    check(result);
  }
}
