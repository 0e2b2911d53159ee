// How every function of the library fails.
#pragma once

#include <stdexcept>
#include <string>

#include "faltung/visibility.h"

namespace faltung {

/// Whose mistake an Error is. The values are the tool's exit statuses.
enum class Fault { Program = 1, Usage = 2, Device = 3 };

/// A fault in the program or its data, in how we were called, or in the device. `what()` is ready to show.
/// A bug in Faltung is a std::logic_error instead.
class FALTUNG_API Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}
  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

}  // namespace faltung
