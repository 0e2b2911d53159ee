// Which arrays can be images. docs/export.md says what their values mean.
#pragma once

#include "faltung/program.hpp"

namespace faltung {

/// In one kernel: all that Vulkan promises.
constexpr int most_images = 4;

struct FormatTraits {
  std::string_view name;
  std::string_view webgpu_name;
  /// Of red, green, blue and alpha, or 0. A float of 10 or 11 bits is a half without its sign and its last bits.
  std::array<int, 4> bits;
  bool normalised = false;  ///< A channel counts evenly spaced levels from 0 to 1, and is no float.
  bool extended = false;    ///< Vulkan stores to it only with shaderStorageImageExtendedFormats.
};

/// A sampled texture has those of rgba32f, which is what Faltung makes if it has to make one itself.
const FormatTraits& traits_of(ImageFormat format);
int channels_of(ImageFormat format);
/// "r32f, rgba8, ... or sampled"
std::string image_format_names();

/// How an array that is [H, W], [H, W, C] or [L, H, W, C] lies in an image.
struct ImageExtent {
  explicit ImageExtent(const Shape& shape)
      : layered(shape.size() > 3),
        layers(layered ? shape[0] : 1),
        height(shape.at(axes() - 2)),
        width(shape.at(axes() - 1)) {}

  /// Those that name a texel.
  size_t axes() const { return layered ? 3 : 2; }
  int64_t texels() const { return layers * height * width; }
  bool operator==(const ImageExtent&) const = default;

  bool layered;
  int64_t layers, height, width;
};

/// The array's elements in one texel. A complex one takes two of the texel's channels.
inline int channels_of(const Shape& shape) { return shape.size() > 2 ? static_cast<int>(shape.back()) : 1; }
/// Of its texels, rounded up to whole words.
int64_t image_bytes(const Shape& shape, ImageFormat format);

/// What a store leaves in a channel that the array lacks: black, and opaque.
constexpr float missing_channel(int channel) { return channel == 3 ? 1 : 0; }

/// The greatest finite float of 10 or 11 bits.
constexpr float greatest_small_float(int bits) { return bits == 11 ? 65024 : 64512; }

/// Why the array cannot be an image of that format, if it cannot.
std::optional<std::string> find_misfit(const Port& port, ImageFormat format);

}  // namespace faltung
