// An application with its own Vulkan device blooms a sampled texture into an r11g11b10f target, with no copy.
// It checks the result and the validation layers, and writes the picture to the PPM file that it is given, if any.
#include <algorithm>
#include <bit>
#include <cmath>
#include <faltung/faltung.hpp>
#include <faltung/vulkan.hpp>
#include <fstream>
#include <iostream>

#include "application.h"

namespace {

constexpr const char* bloom_source = R"(
input scene: f32[H, W, 3]
const psf: f32[K, K]
param gain = 1.0
glow = maximum(scene - 1, 0) |> convolve(psf[..., None], "same", axes=(0, 1))
output result = scene + gain * glow
)";

constexpr int width = 320, height = 180, taps = 65;
constexpr float night = 0.03125F, gain = 0.5F;

struct Lamp {
  int x, y;
  std::array<float, 3> light;
};
constexpr std::array<Lamp, 3> lamps{
    {{70, 60, {512, 256, 64}}, {180, 120, {64, 256, 512}}, {310, 20, {256, 256, 256}}}};

// These two are for positive numbers in the normal range of a half.
uint16_t to_half(float value) { return (std::bit_cast<uint32_t>(value) >> 13) - (112 << 10); }
float from_half(uint16_t half) { return std::bit_cast<float>((half + (112U << 10)) << 13); }

/// A channel of r11g11b10f is a half without its sign and its last bits.
float channel_of(uint32_t texel, int channel) {
  return from_half(channel < 2 ? (texel >> 11 * channel & 0x7FF) << 4 : texel >> 22 << 5);
}

float scene_at(int x, int y, int channel) {
  const auto lamp = std::ranges::find_if(lamps, [&](const Lamp& l) { return l.x == x && l.y == y; });
  return lamp == lamps.end() ? night : lamp->light[channel];
}

/// A halo with a cross, at an offset from its centre.
float psf_at(int x, int y) {
  if (std::max(std::abs(x), std::abs(y)) > taps / 2) return 0;
  const auto distance = static_cast<float>(std::hypot(x, y));
  return 0.01F * std::exp(-distance / (x == 0 || y == 0 ? 8.F : 4.F));
}

/// The greatest relative error, against the sum of each lamp's glow.
float error_of(std::span<const uint32_t> texels) {
  float worst = 0;
  for (int i = 0; i < width * height * 3; ++i) {
    const int x = i / 3 % width, y = i / 3 / width, channel = i % 3;
    float expected = scene_at(x, y, channel);
    for (const Lamp& lamp : lamps) expected += gain * (lamp.light[channel] - 1) * psf_at(x - lamp.x, y - lamp.y);
    worst = std::max(worst, std::abs(channel_of(texels[i / 3], channel) / expected - 1));
  }
  return worst;
}

void save(const char* path, std::span<const uint32_t> texels) {
  std::ofstream file(path, std::ios::binary);
  file << "P6 " << width << ' ' << height << " 255\n";
  for (int i = 0; i < width * height * 3; ++i)
    file.put(static_cast<char>(std::lround(255 * std::sqrt(std::min(channel_of(texels[i / 3], i % 3), 1.F)))));
}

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
      application.make_image(VK_FORMAT_R16G16B16A16_SFLOAT, width, height, VK_IMAGE_USAGE_SAMPLED_BIT);
  const Application::Image result =
      application.make_image(VK_FORMAT_B10G11R11_UFLOAT_PACK32, width, height, VK_IMAGE_USAGE_STORAGE_BIT);
  const Application::Buffer texels = application.make_buffer(sizeof(uint16_t) * width * height * 4);
  const Application::Buffer psf = application.make_buffer(sizeof(float) * taps * taps);
  const faltung::Needs needs = faltung::needs_of(program);
  const Application::Buffer scratch = application.make_buffer(std::max<int64_t>(needs.scratch_bytes, 1));
  const Application::Buffer setup = application.make_buffer(std::max<int64_t>(needs.setup_bytes, 1));
  for (int i = 0; i < width * height * 4; ++i)
    texels.as<uint16_t>()[i] = to_half(i % 4 == 3 ? 1 : scene_at(i / 4 % width, i / 4 / width, i % 4));
  for (int i = 0; i < taps * taps; ++i) psf.as<float>()[i] = psf_at(i % taps - taps / 2, i / taps - taps / 2);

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
  if (argc > 1) save(argv[1], texels);

  const float error = error_of(texels);
  std::cout << "greatest relative error " << error << ", " << application.complaints.size()
            << " validation messages\n";
  for (const std::string& complaint : application.complaints) std::cerr << complaint << '\n';
  const float rounding = 0x1p-6F;  // Blue has five bits after the point.
  return error < 1.01F * rounding && application.complaints.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
