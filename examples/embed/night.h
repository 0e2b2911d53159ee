// A picture whose bloom is easy to work out: a few lamps in the night.
#pragma once

#include <cstdint>
#include <span>

struct Night {
  static constexpr int taps = 65;

  /// The `taps` x `taps` points of a halo with a cross.
  static void write_psf(std::span<float> psf);
  /// As r11g11b10f.
  void write_texels(std::span<uint32_t> texels) const;
  /// The greatest relative error of a bloom in that format, against the sum of each lamp's glow.
  float error_of(std::span<const uint32_t> texels, float gain) const;
  /// As a PPM file.
  void save(const char* path, std::span<const uint32_t> texels) const;

  /// Blue has five bits after the point.
  static constexpr float tolerance = 1.01F * 0x1p-6F;

  int width;
  int height;
};
