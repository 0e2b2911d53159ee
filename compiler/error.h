// Failures, with the user's mistakes kept apart from our bugs.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace faltung {

/// Whose mistake an Error is. The values are the tool's exit statuses.
enum class Fault { Program = 1, Usage = 2, Device = 3 };

/// A fault in the program or its data, in how we were called, or in the device. `what()` is ready to show.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}
  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

/// A broken promise inside Faltung.
class Bug : public std::logic_error {
 public:
  explicit Bug(std::string_view what) : std::logic_error("this is a bug in Faltung: " + std::string(what)) {}
};

inline void ensure(bool promise, std::string_view otherwise) {
  if (!promise) throw Bug(otherwise);
}

/// The text of a program and the name to show for it.
struct Source {
  std::string name;
  std::string text;
};

/// The bytes [begin, end) of a Source.
struct Span {
  uint32_t begin = 0;
  uint32_t end = 0;
};

/// Counts from 1.
int line_of(const Source& source, Span span);

/// An Error that shows file, line, column, and the source line with `span` underlined.
Error error_at(const Source& source, Span span, std::string_view message, Fault fault = Fault::Program);

}  // namespace faltung
