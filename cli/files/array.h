// An array as a file holds it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/types.h"

namespace faltung::cli {

using Bytes = std::vector<std::byte>;

/// A numeric type in the host's byte order. Files have more of them than the language has.
struct Element {
  enum class Kind : uint8_t { Bool, Unsigned, Signed, Float, Complex };

  Kind kind = Kind::Float;
  int bytes = 4;

  bool is_floating() const { return kind == Kind::Float || kind == Kind::Complex; }
  bool operator==(const Element&) const = default;
};

Element element_of(Storage storage);
/// In the language's manner: "u32", "c64".
std::string name_of(Element element);

/// What makes an array of shape [H, W, channels] a picture.
struct Picture {
  int64_t white = 255;  ///< The count that stands for 1.
  bool alpha = false;   ///< The last channel is opacity.
};

struct FileArray {
  Element element;
  Shape shape;
  Bytes bytes;  ///< In C order.
  std::optional<Picture> picture;
};

}  // namespace faltung::cli
