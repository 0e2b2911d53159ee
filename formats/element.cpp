#include "formats/element.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace faltung::formats {

constexpr std::array<std::string_view, 6> prefixes{"bool", "u", "i", "f", "c", "bf"};  // In the order of the kinds.

Element element_of(Storage storage) {
  const std::string_view name = name_of(storage);
  const auto prefix = std::ranges::find(prefixes, name.substr(0, name.find_first_of("123456789")));
  return {static_cast<Element::Kind>(prefix - prefixes.begin()), bytes_of(storage)};
}

std::string name_of(Element element) {
  const std::string prefix(prefixes[static_cast<size_t>(element.kind)]);
  return element.kind == Element::Kind::Bool ? prefix : prefix + std::to_string(8 * element.bytes);
}

double white_of(Element element, int bits) {
  if (!element.is_integer()) return 1;
  return std::exp2((bits > 0 ? bits : 8 * element.bytes) - (element.kind == Element::Kind::Signed ? 1 : 0)) - 1;
}

void swap_byte_order(ByteSpan values, Element element) {
  const int part = element.bytes / (element.kind == Element::Kind::Complex ? 2 : 1);
  for (auto at = values.begin(); part > 1 && at != values.end(); at += part) std::reverse(at, at + part);
}

uint64_t integer_in(std::string_view bytes, bool big_endian) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i)
    value = value << 8 | static_cast<uint8_t>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  return value;
}

}  // namespace faltung::formats
