#include "program/image.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"

namespace faltung {
namespace {

// clang-format off
constexpr auto formats = std::to_array<FormatTraits>({
    // name        in WebGPU        bits              normalised extended
    {"r32f",       "r32float",      {32}},
    {"rgba8",      "rgba8unorm",    {8, 8, 8, 8},     true},
    {"rgba16f",    "rgba16float",   {16, 16, 16, 16}},
    {"rgba32f",    "rgba32float",   {32, 32, 32, 32}},
    {"r11g11b10f", "rg11b10ufloat", {11, 11, 10},     false,     true},
    {"rgb10a2",    "rgb10a2unorm",  {10, 10, 10, 2},  true,      true},
    {"bgra8",      "bgra8unorm",    {8, 8, 8, 8},     true},
    {"r16f",       "r16float",      {16},             false,     true},
    {"rg16f",      "rg16float",     {16, 16},         false,     true},
    {"rg32f",      "rg32float",     {32, 32},         false,     true},
    {"sampled",    "",              {32, 32, 32, 32}},
});
// clang-format on

std::optional<std::string> find_misfit_of_type(const Port& port, ImageFormat format, const std::string& image) {
  const int bits = traits_of(format).bits[0];
  const bool counts = bits == 8 || format == ImageFormat::Sampled;
  const bool pairs = bits >= 16 && channels_of(format) > 1;
  if (port.storage == Storage::F32 || port.storage == Storage::F16 || (counts && port.storage == Storage::U8) ||
      (pairs && port.storage == Storage::C64)) {
    return std::nullopt;
  }
  const std::string_view types = counts && pairs ? "f32, f16, u8 or c64"
                                 : counts        ? "f32, f16 or u8"
                                 : pairs         ? "f32, f16 or c64"
                                                 : "f32 or f16";
  return fmt::format("{} holds {}, not {}", image, types, name_of(port.storage));
}

}  // namespace

const FormatTraits& traits_of(ImageFormat format) { return formats.at(static_cast<size_t>(format)); }
std::string_view name_of(ImageFormat format) { return traits_of(format).name; }
int channels_of(ImageFormat format) { return 4 - static_cast<int>(std::ranges::count(traits_of(format).bits, 0)); }

int bytes_of(ImageFormat format) {
  return std::reduce(traits_of(format).bits.begin(), traits_of(format).bits.end()) / 8;
}

std::optional<ImageFormat> image_format_named(std::string_view name) {
  const auto found = std::ranges::find(formats, name, &FormatTraits::name);
  if (found == formats.end()) return std::nullopt;
  return static_cast<ImageFormat>(found - formats.begin());
}

std::string image_format_names() {
  std::string names;
  for (const FormatTraits& format : formats)
    names.append(names.empty() ? "" : &format == &formats.back() ? " or " : ", ").append(format.name);
  return names;
}

int64_t image_bytes(const Shape& shape, ImageFormat format) {
  return round_up(ImageExtent(shape).texels() * bytes_of(format), 4);
}

std::optional<std::string> find_misfit(const Port& port, ImageFormat format) {
  constexpr int64_t longest_side = 65536;
  const Shape& shape = port.shape;
  const std::string image = fmt::format("{} {} image", name_of(format)[0] == 'r' ? "an" : "a", name_of(format));
  if (auto misfit = find_misfit_of_type(port, format, image)) return misfit;
  const int channels = channels_of(format) / (port.storage == Storage::C64 ? 2 : 1);
  if (shape.size() < 2 || shape.size() > 4 || std::ranges::min(shape) < 1 ||
      (shape.size() > 2 && shape.back() > channels)) {
    return fmt::format("{}{} is [H, W], [H, W, C] or [L, H, W, C] with C {} {}, not {}", image,
                       port.storage == Storage::C64 ? " of c64" : "", channels == 1 ? "=" : "up to", channels,
                       to_string(shape));
  }
  if (std::ranges::max(shape) > longest_side)
    return fmt::format("an image has at most {} texels a side, and it is {}", longest_side, to_string(shape));
  if (format == ImageFormat::Sampled && port.role == Role::Output)
    return "a sampled image can only be read; give the output an image of its own, and name its format";
  if (format == ImageFormat::Bgra8 && port.role != Role::Output)
    return "only an output can be a bgra8 image; to read one, give it as sampled";
  return std::nullopt;
}

}  // namespace faltung
