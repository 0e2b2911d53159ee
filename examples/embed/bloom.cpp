// An application with its own Vulkan device blooms a sampled texture into an r11g11b10f target, with no copy.
// It checks the result and the validation layers, and writes the picture to the PPM file that it is given, if any.
#include <algorithm>
#include <faltung/faltung.hpp>
#include <faltung/vulkan.hpp>
#include <iostream>

#include "application.h"
#include "night.h"

namespace {

constexpr const char* bloom_source = R"(
input scene: f32[H, W, 3]
const psf: f32[K, K]
param gain = 1.0
glow = maximum(scene - 1, 0) |> convolve(psf[..., None], "same", axes=(0, 1))
output result = scene + gain * glow
)";

constexpr int width = 320, height = 180, taps = Night::taps;
constexpr Night night{width, height};
constexpr float gain = 0.5F;

/// Leaves the result's texels in the buffer that it returns.
Application::Buffer bloom(Application& application) {
  // Compile first, to learn what the device must have.
  const faltung::Placement source{.image = faltung::ImageFormat::Sampled},
      target{.image = faltung::ImageFormat::R11g11b10f};
  const faltung::Pipeline pipeline(bloom_source, {.placements = {{"scene", source}, {"result", target}}});
  const faltung::Program program =
      pipeline.compile({{"H", height}, {"W", width}, {"K", taps}}, faltung::limits_of(application.physical));
  const VkPhysicalDeviceFeatures features = faltung::features_of(program);
  application.open_device(features);

  // All this memory is the application's.
  const Application::Image scene =
      application.make_image(VK_FORMAT_B10G11R11_UFLOAT_PACK32, width, height, VK_IMAGE_USAGE_SAMPLED_BIT);
  const Application::Image result =
      application.make_image(VK_FORMAT_B10G11R11_UFLOAT_PACK32, width, height, VK_IMAGE_USAGE_STORAGE_BIT);
  const Application::Buffer texels = application.make_buffer(sizeof(uint32_t) * width * height);
  const Application::Buffer psf = application.make_buffer(sizeof(float) * taps * taps);
  const faltung::Needs needs = faltung::needs_of(program);
  const Application::Buffer scratch = application.make_buffer(std::max<int64_t>(needs.scratch_bytes, 1));
  const Application::Buffer setup = application.make_buffer(std::max<int64_t>(needs.setup_bytes, 1));
  night.write_texels(texels.as<uint32_t>());
  Night::write_psf(psf.as<float>());

  const faltung::Device device =
      faltung::adopt_device({application.physical, application.device, features, application.queue_family});
  const faltung::Recorder recorder(faltung::Executable(device, program),
                                   {{"scene", scene.view, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL},
                                    {"result", result.view},
                                    {"psf", faltung::BufferRange{psf.handle, 0, psf.bytes.size()}}},
                                   {{scratch.handle, 0, scratch.bytes.size()}},
                                   {{setup.handle, 0, setup.bytes.size()}});
  application.run([&](VkCommandBuffer commands) { recorder.record_setup(commands); });

  // A frame. The upload stands for the application's rendering.
  application.run([&](VkCommandBuffer commands) {
    Application::upload(commands, texels, scene);
    Application::change_layout(commands, scene, VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    recorder.record(commands, {{"gain", gain}});
    Application::download(commands, result, texels);
  });
  return texels;
}

}  // namespace

int main(int argc, char** argv) try {
  Application application;
  const std::span<const uint32_t> texels = bloom(application).as<uint32_t>();
  if (argc > 1) night.save(argv[1], texels);

  const float error = night.error_of(texels, gain);
  std::cout << "greatest relative error " << error << ", " << application.complaints.size()
            << " validation messages\n";
  for (const std::string& complaint : application.complaints) std::cerr << complaint << '\n';
  return error < Night::tolerance && application.complaints.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
