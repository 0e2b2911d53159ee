// Single elements in each storage type.
#pragma once

#include "base/elements.h"
#include "program/image.h"

namespace faltung::verification {

/// Of a texel's channels, if they are whole bytes.
inline Storage channel_storage(ImageFormat format) {
  const int bits = traits_of(format).bits[0];
  return bits == 8 ? Storage::U8 : bits == 16 ? Storage::F16 : Storage::F32;
}

}  // namespace faltung::verification
