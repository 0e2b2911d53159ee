// Where the tool speaks: results to one stream, everything else to another.
#pragma once

#include <ostream>
#include <string_view>

namespace faltung::cli {

struct Console {
  std::ostream& out;
  std::ostream& err;
  bool terminal = false;  ///< `err` is one.

  // These send a terminal nothing to obey, whatever a file's name or content has put in the message.
  void note(std::string_view message) const;
  void warn(std::string_view message) const;
  /// A message that points at a program's source already starts with its place.
  void error(std::string_view message) const;
};

}  // namespace faltung::cli
