// The text of a program, and the names that it declares.
#pragma once

#include <functional>

#include "faltung/types.hpp"

namespace faltung {

/// The text of a program and the name to show for it.
struct Source {
  std::string name;
  std::string text;
};

/// Gives the text of a file that a program imports, or nothing if there is none. The path leads from the program's
/// folder, with `/` between its parts, and may start with `..`.
using Imports = std::function<std::optional<std::string>(const std::string& path)>;

/// The bytes [begin, end) of a Source.
struct Span {
  uint32_t begin = 0;
  uint32_t end = 0;
};

/// What a program tells its caller about one name. All text is as the source spells it.
struct Declaration {
  enum class Kind : uint8_t { Input, Const, Param, Size, Output };

  Kind kind = Kind::Input;
  std::string name;
  /// An array's; an output's if it names one; I32 for an integer param. C128 for a complex param `z`, which a
  /// compiled program has as two real ones, `z.real` and `z.imag`.
  std::optional<Storage> storage;
  std::vector<std::string> dimensions;  ///< An input's or a const's: {"B", "N // 2 + 1"}.
  std::string default_value;            ///< A param's or a size's: "2 * N".
  std::string comment;                  ///< The comment beside it, or else the comment lines right above it.
  Span span;                            ///< Its name.
  bool any_storage = false;             ///< It is `real` or `complex`. `storage` is then what it is with no data.

  /// Its first dimension is "...", which stands for any number of axes.
  bool any_rank() const { return !dimensions.empty() && dimensions[0] == "..."; }
};

}  // namespace faltung
