// An application blooms an r11g11b10f target of its window's size, with one set of pipelines for all sizes.
// With --tour it takes the window through ten sizes, checks each frame and the validation layers, and ends.
// The build has exported the shaders with --up-to: see faltung_embed in CMakeLists.txt.
#include <algorithm>
#include <faltung/vulkan.hpp>
#include <iostream>
#include <optional>

#include "glow.h"
#include "night.h"
#include "window.h"

namespace {

constexpr VkExtent2D largest{3840, 2160};
constexpr float gain = 0.5F;

class Renderer {
 public:
  Renderer(Application& application, faltung::Executable bloom)
      : application_(application),
        bloom_(std::move(bloom)),
        psf_(application.make_buffer(sizeof(float) * Night::taps * Night::taps)),
        texels_(application.make_buffer(sizeof(uint32_t) * largest.width * largest.height)) {
    Night::write_psf(psf_.as<float>());
  }

  /// The upload stands for the application's rendering.
  const Application::Image& draw(VkExtent2D size) {
    if (size != size_) make_targets(size);
    night().write_texels(texels_.as<uint32_t>());
    application_.run([&](VkCommandBuffer commands) {
      Application::upload(commands, texels_, scene_);
      recorder_->record(commands, {{"H", size.height}, {"W", size.width}, {"gain", gain}});
    });
    return result_;
  }

  /// Of the last frame.
  float error() {
    application_.run([&](VkCommandBuffer commands) { Application::download(commands, result_, texels_); });
    return night().error_of(texels_.as<uint32_t>(), gain);
  }

 private:
  Night night() const { return {static_cast<int>(size_.width), static_cast<int>(size_.height)}; }

  void make_targets(VkExtent2D size) {
    const VkFormat format = VK_FORMAT_B10G11R11_UFLOAT_PACK32;
    const Application::Image scene =
        application_.make_image(format, size.width, size.height, VK_IMAGE_USAGE_SAMPLED_BIT);
    const Application::Image result =
        application_.make_image(format, size.width, size.height, VK_IMAGE_USAGE_STORAGE_BIT);
    if (recorder_) {
      // This is all that a resize asks of Faltung. The pipelines, the scratch and the setup stay.
      recorder_ = recorder_->with({{"scene", scene.view}, {"result", result.view}});
      application_.destroy(scene_);
      application_.destroy(result_);
    } else {
      const faltung::BufferRange psf{psf_.handle, 0, psf_.bytes.size()};
      recorder_ = faltung::Recorder(bloom_, {{"scene", scene.view}, {"result", result.view}, {"psf", psf}});
      application_.run([&](VkCommandBuffer commands) { recorder_->record_setup(commands); });
    }
    scene_ = scene;
    result_ = result;
    size_ = size;
  }

  Application& application_;
  faltung::Executable bloom_;
  Application::Buffer psf_, texels_;
  std::optional<faltung::Recorder> recorder_;
  VkExtent2D size_{};
  Application::Image scene_, result_;
};

/// Returns whether every frame was right.
bool tour(Window& window, Renderer& renderer) {
  constexpr std::array<VkExtent2D, 10> sizes{{{640, 360},
                                              {641, 360},
                                              {641, 359},
                                              {320, 200},
                                              {97, 511},
                                              {1280, 720},
                                              {33, 17},
                                              {800, 600},
                                              {509, 64},
                                              {256, 256}}};
  bool right = true;
  for (const VkExtent2D wanted : sizes) {
    window.resize(wanted);
    const VkExtent2D size = window.size();
    window.show(renderer.draw(size));
    const float error = renderer.error();
    std::cout << size.width << " x " << size.height << ": greatest relative error " << error << '\n';
    right = right && size == wanted && error < Night::tolerance;
  }
  return right;
}

void follow_user(Window& window, Renderer& renderer) {
  do {
    const auto [width, height] = window.size();
    if (width > 0 && height > 0)
      window.show(renderer.draw({std::min(width, largest.width), std::min(height, largest.height)}));
  } while (window.wait());
}

bool run(Application& application, bool tours) {
  const faltung::Program program = faltung::load_program(glow_files);
  const VkPhysicalDeviceFeatures features = faltung::features_of(program);
  application.open_device(features, {VK_KHR_SWAPCHAIN_EXTENSION_NAME});
  const faltung::Device device =
      faltung::adopt_device({application.physical, application.device, features, application.queue_family});
  Window window(application, "Bloom", largest);
  Renderer renderer(application, faltung::Executable(device, program));
  if (tours) return tour(window, renderer);
  follow_user(window, renderer);
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  Application application(Window::instance_extensions());
  const bool right = run(application, argc > 1 && argv[1] == std::string_view("--tour"));
  std::cout << application.complaints.size() << " validation messages\n";
  for (const std::string& complaint : application.complaints) std::cerr << complaint << '\n';
  return right && application.complaints.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
