// Calls the tool inside the test's own process.
#pragma once

#include <iterator>
#include <sstream>

#include "cli/commands.h"
#include "tests/cli/decoding.h"

namespace faltung::cli {

struct Answer {
  int status = 0;
  std::string out;
  std::string err;
};

inline Answer tool(const std::string& line) {
  std::istringstream words(line);
  std::ostringstream out;
  std::ostringstream err;
  const int status = run_tool({std::istream_iterator<std::string>(words), {}}, {out, err});
  return {status, out.str(), err.str()};
}

/// Under the validation layers. Naming the device keeps the note about software out of the way.
inline Answer run(const std::string& line) { return tool("run " + line + " --validate --device 0"); }

inline void check_fails(const std::string& line, int status, const std::string& message) {
  const Answer answer = tool(line);
  CHECK(answer.status == status);
  CHECK(answer.err == "faltung: error: " + message + "\n");
  CHECK(answer.out.empty());
}

}  // namespace faltung::cli
