// Runs compiled programs. This header and vulkan.hpp need only the runtime library, which has no compiler.
#pragma once

#include "faltung/array.hpp"
#include "faltung/error.hpp"
#include "faltung/file.h"
#include "faltung/interrupt.hpp"
#include "faltung/program.hpp"

namespace faltung {

/// The program in a folder that was exported for the target "spirv". One that is damaged, cut short or newer than
/// this library is an Error.
FALTUNG_API Program load_program(const std::string& folder);
/// The same from the folder's files, in any order. They are copied.
FALTUNG_API Program load_program(std::span<const faltung_file> files);

/// What a program asks of a device.
struct Needs {
  Limits limits;  ///< The least that will do. `memory_bytes` counts the caller's arrays too.
  bool storage_images = false;
  int64_t scratch_bytes = 0;  ///< Holds nothing between runs, so programs that run in turn may share it.
  int64_t setup_bytes = 0;    ///< The tables, and what setup derives from the consts.
};

FALTUNG_API Needs needs_of(const Program& program);

/// Where a launch does its work.
struct LaunchOptions {
  /// A CUstream or cudaStream_t, where null is the default stream. On OpenCL, an in-order cl_command_queue.
  void* stream = nullptr;
  /// Device memory at a multiple of 256 bytes, or a cl_mem. Without it a launch allocates in the stream's order.
  void* scratch = nullptr;
  int64_t scratch_bytes = 0;
};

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

  /// On CUDA or OpenCL: puts one run on the caller's stream, and does not wait for it. Every array is a DeviceView
  /// that lies as the program was compiled to find it, and must live until the kernels have run. Setup is part of
  /// every launch, unless the consts are bound. A CUDA graph may capture it, and then keeps the Executable alive.
  void launch(const Arguments& arguments, const LaunchOptions& options = {}) const;
  /// The same at the least cost: the `data` for each of the program's ports, and all the params' values or none.
  void launch(std::span<void* const> arrays, std::span<const double> params, const LaunchOptions& options) const;
  /// The scratch that a launch needs.
  int64_t scratch_bytes() const;

  /// The same program with a copy of these consts, which its runs and launches do not take again. Setup has run
  /// when this returns. A DeviceView is read after the work that is on `stream`.
  Executable bind(const Arguments& consts, void* stream = nullptr) const;

  /// For a program with extents: an ordinary one for these, given as numbers or by the shapes of arrays. It shares
  /// the kernels and any bound consts. `run` and `launch` do this themselves.
  Executable at(const Arguments& extents) const;

  /// Frees the device memory that is kept for the next run.
  void release_memory() const;

  // For the library itself.
  struct State;
  State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

}  // namespace faltung
