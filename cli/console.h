// Where the tool speaks: results to one stream, everything else to another.
#pragma once

#include <ostream>
#include <string_view>

namespace faltung::cli {

struct Console {
  std::ostream& out;
  std::ostream& err;

  void note(std::string_view message) const { err << "faltung: note: " << message << '\n'; }
  void warn(std::string_view message) const { err << "faltung: warning: " << message << '\n'; }
};

}  // namespace faltung::cli
