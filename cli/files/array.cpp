#include "cli/files/array.h"

namespace faltung::cli {

Element element_of(Storage storage) {
  using enum Element::Kind;
  const int bytes = bytes_of(storage);
  switch (storage) {
    case Storage::Bool: return {Bool, bytes};
    case Storage::U8:
    case Storage::U16: return {Unsigned, bytes};
    case Storage::I16:
    case Storage::I32: return {Signed, bytes};
    case Storage::C64:
    case Storage::C128: return {Complex, bytes};
    default: return {Float, bytes};
  }
}

std::string name_of(Element element) {
  if (element.kind == Element::Kind::Bool) return "bool";
  return " uifc"[static_cast<int>(element.kind)] + std::to_string(8 * element.bytes);
}

}  // namespace faltung::cli
