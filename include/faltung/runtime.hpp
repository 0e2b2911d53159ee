// Runs compiled programs. This header and vulkan.hpp need only the runtime library, which has no compiler.
#pragma once

#include "faltung/array.hpp"
#include "faltung/error.hpp"
#include "faltung/program.hpp"

namespace faltung {

/// The program in a folder that was exported for the target "spirv". One that is damaged, cut short or newer than
/// this library is an Error.
FALTUNG_API Program load_program(const std::string& folder);

/// What a program asks of a device.
struct Needs {
  Limits limits;  ///< The least that will do. `memory_bytes` counts the caller's arrays too.
  bool storage_images = false;
  int64_t scratch_bytes = 0;  ///< Holds nothing between runs, so programs that run in turn may share it.
  int64_t setup_bytes = 0;    ///< The tables, and what setup derives from the consts.
};

FALTUNG_API Needs needs_of(const Program& program);

/// A program on a device, ready to run. Copies share it, and any number of threads may run it at once.
class FALTUNG_API Executable {
 public:
  /// Throws a device Error if the program needs more than the device allows.
  Executable(const Device& device, Program program);

  const Device& device() const;
  const Program& program() const;

  /// Runs once, and returns when the outputs are complete. Every input, const and output needs an array of its
  /// storage and shape. A param that is not given has its default. Setup is skipped if each const is the
  /// DeviceArray of the last run, unchanged.
  void run(const Arguments& arguments) const;

  /// Frees the device memory that is kept for the next run.
  void release_memory() const;

  // For the library itself.
  struct State;
  State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

}  // namespace faltung
