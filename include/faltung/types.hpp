// Element types and shapes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "faltung/visibility.h"

namespace faltung {

/// What arithmetic is done in. Integers wrap on overflow.
enum class Type : uint8_t { Bool, I32, I64, F32, F64, C64, C128 };

/// What memory holds. A Bool is one byte, 0 or 1. A BF16 is the high half of an F32.
enum class Storage : uint8_t { Bool, U8, U16, I16, I32, F16, F32, F64, C64, C128, I64, I8, BF16 };

/// The texels of a storage image. Rgba8, Bgra8 and Rgb10a2 are unsigned and normalised. Sampled is no storage image
/// but a texture that is only read, of any format that gives floats.
enum class ImageFormat : uint8_t {
  R32f,
  Rgba8,
  Rgba16f,
  Rgba32f,
  R11g11b10f,
  Rgb10a2,
  Bgra8,
  R16f,
  Rg16f,
  Rg32f,
  Sampled
};

FALTUNG_API int bytes_of(Storage storage);
/// As the language spells it: "c64".
FALTUNG_API std::string_view name_of(Storage storage);
FALTUNG_API std::optional<Storage> storage_named(std::string_view name);

/// Of one texel.
FALTUNG_API int bytes_of(ImageFormat format);
/// As GLSL spells it: "rgba16f".
FALTUNG_API std::string_view name_of(ImageFormat format);
FALTUNG_API std::optional<ImageFormat> image_format_named(std::string_view name);

/// Extents, outermost first. Each is at least 1.
using Shape = std::vector<int64_t>;

FALTUNG_API int64_t element_count(const Shape& shape);
/// "[3, 4096]"
FALTUNG_API std::string to_string(const Shape& shape);

}  // namespace faltung
