#include "night.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <fstream>

namespace {

constexpr float darkness = 0.03125F;

struct Lamp {
  int x, y;
  std::array<float, 3> light;
};

std::array<Lamp, 3> lamps_of(const Night& night) {
  return {{{night.width / 4, night.height / 3, {512, 256, 64}},
           {night.width * 4 / 7, night.height * 2 / 3, {64, 256, 512}},
           {night.width - 1, night.height / 9, {256, 256, 256}}}};
}

float scene_at(const Night& night, int x, int y, int channel) {
  for (const Lamp& lamp : lamps_of(night)) {
    if (lamp.x == x && lamp.y == y) return lamp.light[channel];
  }
  return darkness;
}

/// At an offset from its centre.
float psf_at(int x, int y) {
  if (std::max(std::abs(x), std::abs(y)) > Night::taps / 2) return 0;
  const auto distance = static_cast<float>(std::hypot(x, y));
  return 0.01F * std::exp(-distance / (x == 0 || y == 0 ? 8.F : 4.F));
}

// A channel is a half without its sign and its last bits. These two are for positive numbers in the normal range.
uint32_t pack(float value, int channel) {
  const uint32_t half = (std::bit_cast<uint32_t>(value) >> 13) - (112 << 10);
  return channel < 2 ? half >> 4 << 11 * channel : half >> 5 << 22;
}

float unpack(uint32_t texel, int channel) {
  const uint32_t half = channel < 2 ? (texel >> 11 * channel & 0x7FF) << 4 : texel >> 22 << 5;
  return std::bit_cast<float>((half + (112U << 10)) << 13);
}

}  // namespace

void Night::write_psf(std::span<float> psf) {
  for (int i = 0; i < taps * taps; ++i) psf[i] = psf_at(i % taps - taps / 2, i / taps - taps / 2);
}

void Night::write_texels(std::span<uint32_t> texels) const {
  for (int i = 0; i < width * height; ++i) {
    texels[i] = 0;
    for (int channel = 0; channel < 3; ++channel)
      texels[i] |= pack(scene_at(*this, i % width, i / width, channel), channel);
  }
}

float Night::error_of(std::span<const uint32_t> texels, float gain) const {
  float worst = 0;
  for (int i = 0; i < width * height * 3; ++i) {
    const int x = i / 3 % width, y = i / 3 / width, channel = i % 3;
    float expected = scene_at(*this, x, y, channel);
    for (const Lamp& lamp : lamps_of(*this))
      expected += gain * (lamp.light[channel] - 1) * psf_at(x - lamp.x, y - lamp.y);
    worst = std::max(worst, std::abs(unpack(texels[i / 3], channel) / expected - 1));
  }
  return worst;
}

void Night::save(const char* path, std::span<const uint32_t> texels) const {
  std::ofstream file(path, std::ios::binary);
  file << "P6 " << width << ' ' << height << " 255\n";
  for (int i = 0; i < width * height * 3; ++i)
    file.put(static_cast<char>(std::lround(255 * std::sqrt(std::min(unpack(texels[i / 3], i % 3), 1.F)))));
}
