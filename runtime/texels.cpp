#include "runtime/texels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "program/image.h"

namespace faltung {
namespace {

/// How one number is kept in so many bits.
struct Field {
  int bits;
  bool normalised;

  uint32_t mask() const { return UINT32_MAX >> (32 - bits); }

  float decode(uint32_t code) const {
    if (normalised) return static_cast<float>(code) / static_cast<float>(mask());
    if (bits == 32) return std::bit_cast<float>(code);
    return std::bit_cast<_Float16>(static_cast<uint16_t>(bits == 16 ? code : code << (15 - bits)));
  }

  uint32_t encode(float value) const {
    if (normalised) {
      const auto levels = static_cast<float>(mask());
      return std::isnan(value) ? 0 : static_cast<uint32_t>(std::rint(std::clamp(value * levels, 0.0F, levels)));
    }
    if (bits == 32) return std::bit_cast<uint32_t>(value);
    if (bits == 16) return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
    if (std::isnan(value)) return mask();
    if (value <= 0) return 0;
    if (std::isfinite(value)) {
      const float unit = std::ldexp(1.0F, std::clamp(std::ilogb(value), -14, 15) - (bits - 5));
      value = std::min(std::rint(value / unit) * unit, greatest_small_float(bits));
    }
    return Field{16, false}.encode(value) >> (15 - bits);
  }

  /// `first` counts bits. No field lies across two words.
  float get(const std::byte* data, int64_t first) const {
    uint32_t word = 0;
    std::memcpy(&word, data + first / 8, (first % 8 + bits + 7) / 8);
    return decode((word >> (first % 8)) & mask());
  }

  void put(std::byte* data, int64_t first, float value) const {
    const size_t bytes = (first % 8 + bits + 7) / 8;
    uint32_t word = 0;
    std::memcpy(&word, data + first / 8, bytes);
    word = (word & ~(mask() << (first % 8))) | (encode(value) << (first % 8));
    std::memcpy(data + first / 8, &word, bytes);
  }
};

/// Calls `visit(channel, its field, its first bit)`.
template <class Visit>
void for_each_channel(ImageFormat format, Visit visit) {
  const FormatTraits& traits = traits_of(format);
  for (int i = 0, first = 0; i < 4 && traits.bits[i] > 0; first += traits.bits[i++])
    visit(format == ImageFormat::Bgra8 && i < 3 ? 2 - i : i, Field{traits.bits[i], traits.normalised}, first);
}

int parts_of(const Port& port) { return port.storage == Storage::C64 ? 2 : 1; }
Field field_of(const Port& port) {
  return {8 * bytes_of(port.storage) / parts_of(port), port.storage == Storage::U8};
}

constexpr Texel blank{missing_channel(0), missing_channel(1), missing_channel(2), missing_channel(3)};

}  // namespace

Texel load_texel(ImageFormat format, const std::byte* place) {
  Texel texel = blank;
  for_each_channel(format, [&](int i, Field field, int first) { texel[i] = field.get(place, first); });
  return texel;
}

void store_texel(ImageFormat format, std::byte* place, const Texel& texel) {
  for_each_channel(format, [&](int i, Field field, int first) { field.put(place, first, texel[i]); });
}

std::vector<std::byte> to_texels(const Port& port, ImageFormat format, std::span<const std::byte> array) {
  const Field field = field_of(port);
  const int given = channels_of(port.shape) * parts_of(port), bytes = bytes_of(format);
  const int64_t end = ImageExtent(port.shape).texels() * bytes;
  std::vector<std::byte> texels(image_bytes(port.shape, format));
  for (int64_t place = 0, first = 0; place < end; place += bytes) {
    Texel texel = blank;
    for (int i = 0; i < given; ++i, first += field.bits) texel[i] = field.get(array.data(), first);
    store_texel(format, &texels[place], texel);
  }
  return texels;
}

void from_texels(const Port& port, ImageFormat format, std::span<const std::byte> texels,
                 std::span<std::byte> array) {
  const Field field = field_of(port);
  const int wanted = channels_of(port.shape) * parts_of(port), bytes = bytes_of(format);
  const int64_t end = ImageExtent(port.shape).texels() * bytes;
  for (int64_t place = 0, first = 0; place < end; place += bytes) {
    const Texel texel = load_texel(format, &texels[place]);
    for (int i = 0; i < wanted; ++i, first += field.bits) field.put(array.data(), first, texel[i]);
  }
}

}  // namespace faltung
