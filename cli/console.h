// Where the tool speaks: results to one stream, everything else to another.
#pragma once

#include <algorithm>
#include <ostream>
#include <string>

namespace faltung::cli {

struct Console {
  std::ostream& out;
  std::ostream& err;
  bool terminal = false;  ///< `err` is one.

  void note(std::string_view message) const { say("faltung: note: ", message); }
  void warn(std::string_view message) const { say("faltung: warning: ", message); }
  /// A message that points at a program's source already starts with its place.
  void error(std::string_view message) const {
    const bool placed = message.substr(0, message.find('\n')).find(": error: ") != std::string_view::npos;
    say(placed ? "" : "faltung: error: ", message);
  }

 private:
  /// A file's name or content must send a terminal nothing to obey.
  void say(std::string_view prefix, std::string_view message) const {
    std::string shown(message);
    std::ranges::replace_if(
        shown, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; }, '?');
    err << prefix << shown << '\n';
  }
};

}  // namespace faltung::cli
