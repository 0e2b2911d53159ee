// A program's kernels on a device, and its dispatches bound to memory.
#pragma once

#include <unordered_map>

#include "program/steps.h"
#include "runtime/backend.h"

namespace faltung {

/// It allocates no buffers and never changes.
struct LoadedProgram {
  /// The driver compiles on all cores. Throws an Error if the device cannot run the program.
  LoadedProgram(Device owner, Program compiled);
  LoadedProgram(const LoadedProgram&) = delete;
  LoadedProgram& operator=(const LoadedProgram&) = delete;

  const Device device;
  const Program program;
  const std::vector<const Dispatch*> dispatches;
  std::unordered_map<const Dispatch*, size_t> places;           ///< In `dispatches`.
  std::vector<bool> waits;                                      ///< By place: whether it needs a barrier before it.
  std::vector<std::shared_ptr<const backend::Kernel>> kernels;  ///< By shader. Null if it is never dispatched.
};

using RangeOf = std::function<backend::Range(const Binding&)>;

/// It never changes, so any number of threads may launch it. The program and the memory must outlive it.
class BoundProgram {
 public:
  BoundProgram(const LoadedProgram& loaded, const RangeOf& range_of);

  const backend::Launch& operator[](const Dispatch& dispatch) const {
    return launches_[loaded_->places.at(&dispatch)];
  }

 private:
  const LoadedProgram* loaded_;
  std::vector<backend::Launch> launches_;
  std::shared_ptr<void> bindings_;
};

backend::PushBlock push_block(const Shader& shader, const ParamValues& params);

}  // namespace faltung
